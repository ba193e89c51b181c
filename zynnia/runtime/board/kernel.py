"""The system calls that the board back ends make. Tests put the simulated RTL behind this layer."""

from __future__ import annotations

import fcntl
import mmap
import os
import select
from pathlib import Path

import numpy as np

from zynnia.errors import EngineError

SYSFS, DEV = Path("/sys/class"), Path("/dev")


def find_uio(name: str) -> Path | None:
    """The UIO device of a device-tree node. Kernels differ on whether its name has the node's address."""
    for file in sorted(SYSFS.glob("uio/*/name")):
        if file.read_text().strip().partition("@")[0] == name:
            return DEV / file.parent.name
    return None


class DeviceFile:
    def __init__(self, path: Path, mode: int = os.O_RDWR) -> None:
        self.path = path
        self.file = os.fdopen(os.open(path, mode), "wb", buffering=0)

    def claim(self) -> None:
        """Until this process ends, however it ends."""
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EngineError("another process holds the engine: stop it, or share through zynnia serve") from None

    def map(self, size: int, dtype: type[np.generic]) -> np.ndarray:
        return np.frombuffer(mmap.mmap(self.file.fileno(), size), dtype)

    def write(self, content: bytes) -> None:
        self.file.write(content)

    def read(self, size: int, seconds: float) -> bytes | None:
        poll = select.poll()
        poll.register(self.file, select.POLLIN)
        return os.read(self.file.fileno(), size) if poll.poll(1000 * seconds) else None
