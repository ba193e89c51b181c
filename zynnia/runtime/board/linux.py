"""Plain Linux: registers and interrupt from UIO, memory from u-dma-buf. constraints/linux/ has the overlay."""

from __future__ import annotations

import os
import weakref
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from zynnia.errors import EngineError
from zynnia.hardware.registers import ALIGNMENT
from zynnia.runtime.board import kernel
from zynnia.runtime.board.backend import REGISTER_BYTES, Board, CachedBuffer

NAME = "zynnia"  # of the UIO node
POOL = "zynnia-memory"
TO_DEVICE, FROM_DEVICE = 1, 2


def sync_command(offset: int, size: int, direction: int) -> bytes:
    """u-dma-buf takes a range and a direction in one write."""
    return b"0x%08X%08X" % (offset, size | direction << 2 | 1)


class Pool:
    """Shares out the one u-dma-buf, in whole cache lines, so that no buffer's flush touches another's."""

    def __init__(self) -> None:
        folder = kernel.SYSFS / "u-dma-buf" / POOL
        if not folder.is_dir():
            raise EngineError(f"{folder} is missing: load the u-dma-buf module, and see dmesg for why it failed")
        self.address, self.size = (int((folder / name).read_text(), 0) for name in ("phys_addr", "size"))
        self.data = kernel.DeviceFile(kernel.DEV / POOL).map(self.size, np.uint8)
        self.for_device = kernel.DeviceFile(folder / "sync_for_device", os.O_WRONLY)
        self.for_cpu = kernel.DeviceFile(folder / "sync_for_cpu", os.O_WRONLY)
        self.taken: dict[int, int] = {}  # each start's end
        self.lock = Lock()

    def allocate(self, size: int) -> CachedBuffer:
        size += -size % ALIGNMENT
        with self.lock:
            start = self._first_gap(size)
            self.taken[start] = start + size
        buffer = CachedBuffer(
            self.address + start,
            self.data[start : start + size],
            partial(self.for_device.write, sync_command(start, size, TO_DEVICE)),
            partial(self.for_cpu.write, sync_command(start, size, FROM_DEVICE)),
        )
        weakref.finalize(buffer, self.taken.pop, start)
        buffer.data[:] = 0  # the network that was here may have been another user's
        return buffer

    def _first_gap(self, size: int) -> int:
        start = 0
        for begin, end in [*sorted(self.taken.copy().items()), (self.size, self.size)]:
            if begin - start >= size:
                return start
            start = end
        raise MemoryError(f"the {self.size / 2**20:.2f} MB pool has too little free; its size is in the overlay")


def connect(uio: Path) -> Board:
    device = kernel.DeviceFile(uio)
    device.claim()
    return Board(device.map(REGISTER_BYTES, np.uint32), device, Pool().allocate)
