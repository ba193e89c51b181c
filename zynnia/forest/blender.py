"""Has Blender render shots of a stand."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from zynnia.errors import InputError
from zynnia.forest.shots import FIELD_OF_VIEW, Shot
from zynnia.forest.stand import Stand

SCRIPT = Path(__file__).with_name("blender_scene.py")
INSTALL = "on Debian, apt install blender python3-numpy"


def find_blender(name: str) -> str:
    if (program := shutil.which(name)) is None:
        raise InputError(f"cannot find {name}. Install Blender ({INSTALL}), or name it with --blender")
    return str(Path(program).absolute())


def render(
    program: str, stand: Stand, shots: list[Shot], size: tuple[int, int], samples: int, threads: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each shot's linear RGB and its depth in metres, as soon as it is ready."""
    arrays: dict[str, Any] = {}
    for name, mesh in [("soil", stand.soil), *enumerate(stand.meshes)]:
        arrays |= {f"quads_{name}": mesh.quads, f"colours_{name}": mesh.colours}
    job = {"trees": stand.trees, "shots": shots, "size": size, "samples": samples, "field_of_view": FIELD_OF_VIEW}
    options = ["--background", "--factory-startup", "--threads", str(threads), "--python-exit-code", "1"]
    with tempfile.TemporaryDirectory(prefix="zynnia-forest-") as folder:
        np.savez(Path(folder, "meshes.npz"), **arrays)
        Path(folder, "job.json").write_text(json.dumps(job, default=asdict))
        with subprocess.Popen(
            [program, *options, "--python", SCRIPT, "--", folder],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            # Debian's Blender takes the first Python on the path for its own, even a virtual environment's.
            env=os.environ | {"PATH": os.defpath, "TMPDIR": folder},
        ) as blender:
            said: deque[str] = deque(maxlen=8)
            done = 0
            try:
                for line in blender.stdout or ():
                    said.append(line)
                    if line.startswith("zynnia rendered"):
                        pixels = np.load(frame := Path(folder, f"{done}.npy"))
                        frame.unlink()
                        done += 1
                        yield pixels[..., :3], pixels[..., 3]
            finally:
                blender.kill()
    if done < len(shots):
        raise InputError(f"Blender stopped early. It needs Cycles and NumPy ({INSTALL}). It said:\n{''.join(said)}")


def developed(linear: np.ndarray, exposure: float) -> np.ndarray:
    """8-bit pixels, as a camera with automatic exposure and soft highlights gives them."""
    exposed = linear * (exposure / (linear @ np.array((0.21, 0.72, 0.07), np.float32)).mean())
    return (255 * (1 - np.exp(-1.2 * exposed.clip(0))) ** (1 / 2.2)).round().astype(np.uint8)
