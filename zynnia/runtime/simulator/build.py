"""Builds a device's simulator once, into the user's cache."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console

from zynnia.errors import EngineError
from zynnia.hardware.devices import Device
from zynnia.hardware.verilog import TOP, modules, package_text

HARNESS = [Path(__file__).with_name(name) for name in ("harness.vlt", "harness.cpp", "memory_model.h")]
OPTIONS = [
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "-Wno-fatal", "--top-module", TOP),
    *("--x-assign", "fast", "--x-initial", "unique", "--unroll-count", "256", "--expand-limit", "256"),
    *(
        "-CFLAGS",
        "-fPIC -fvisibility-inlines-hidden -fno-semantic-interposition",
        "-LDFLAGS",
        "-shared -static-libstdc++",
    ),
    *("-MAKEFLAGS", "OPT_FAST=-O2", "-o", "engine.so"),
]


def tool_path() -> str:
    """Python's own environment first, so that its tools are found without activating it."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])


def compile_library(device: Device, library: Path) -> None:
    verilator = shutil.which("verilator", path=tool_path())
    if verilator is None:
        raise EngineError(
            "the simulator needs Verilator 5.036 or later, a C++ compiler and make: `make setup` gets them"
        )
    # Copies, in the system's temporary folder: Verilator's makefiles cannot take a space in a path.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "zy_pkg.sv").write_text(package_text(device))
        copies = [Path(shutil.copy(path, folder)).name for path in (*HARNESS, *modules())]
        sources = [name for name in copies if not name.endswith(".h")]
        command = [verilator, *OPTIONS, sources[0], "zy_pkg.sv", *sources[1:]]
        result = subprocess.run(
            command, cwd=folder, env={**os.environ, "PATH": tool_path()}, capture_output=True, text=True
        )
        if result.returncode:
            raise EngineError(f"the simulator did not build:\n{result.stderr[-3000:]}")
        partial = library.with_suffix(".part")
        shutil.copy(folder / "obj_dir" / "engine.so", partial)
        partial.replace(library)


def simulator_library(device: Device) -> Path:
    digest = hashlib.sha256(repr((OPTIONS, package_text(device), os.uname().machine)).encode())
    for path in (*HARNESS, *modules()):
        digest.update(path.read_bytes())
    library = user_cache_path("zynnia", ensure_exists=True) / f"{device.name}-{digest.hexdigest()[:16]}.so"
    with FileLock(library.with_suffix(".lock")):
        if not library.exists():
            with Console(stderr=True).status(f"Building the {device.name} simulator, once"):
                compile_library(device, library)
    return library
