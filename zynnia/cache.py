"""Keeps schedules that took long to make."""

from __future__ import annotations

import gzip
import hashlib
import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from zynnia import zyn_file
from zynnia.errors import InputError
from zynnia.files import cache_folder, replacing
from zynnia.hardware.devices import Device
from zynnia.ir.graph import Graph
from zynnia.scheduler.program import Program

WORTH_SECONDS = 0.25  # of CPU time; what is made faster is not kept
MOST_BYTES = 256 << 20
SCHEDULING_CODE = [Path(__file__).with_name(name) for name in ("hardware", "ir", "scheduler")]


def schedule_digest(graph: Graph, device: Device) -> str:
    """Of all that a schedule depends on."""
    arrays: list[np.ndarray] = []
    fields = zyn_file.encode(graph, arrays)
    forms = [(array.dtype.str, array.shape) for array in arrays]
    digest = hashlib.sha256(repr((fields, forms, device, sys.version, np.__version__)).encode())
    for array in arrays:
        digest.update(array.tobytes())
    for folder in SCHEDULING_CODE:
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def cached_schedule(graph: Graph, device: Device, make: Callable[[], Program]) -> Program:
    """A damaged or unwritable cache only costs time."""
    path = cache_folder() / "schedules" / f"{schedule_digest(graph, device)}.gz"
    with suppress(OSError, EOFError, zlib.error), path.open("rb") as file:
        if is_private(os.fstat(file.fileno())):
            with suppress(OSError):
                os.utime(path)
            return pickle.loads(gzip.decompress(file.read()))  # gzip, for its checksum
    start = time.thread_time()
    program = make()
    if time.thread_time() - start >= WORTH_SECONDS:
        with suppress(OSError, InputError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)  # it holds the user's weights
            with replacing(path) as partial:
                Path(partial.name).chmod(0o600)
                partial.write(gzip.compress(pickle.dumps(program), 0))
            drop_oldest(path.parent)
    return program


def is_private(status: os.stat_result) -> bool:
    """A pickle can run code, so root must not read one from the cache of whoever called sudo."""
    return os.name == "posix" and status.st_uid == os.geteuid() and not status.st_mode & 0o022


def drop_oldest(folder: Path) -> None:
    total = 0
    for path in sorted(folder.glob("*.gz"), key=lambda path: -path.stat().st_mtime):
        if (total := total + path.stat().st_size) > MOST_BYTES:
            path.unlink()
