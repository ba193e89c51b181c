"""What PYNQ and plain Linux have in common: mapped registers, and an interrupt through UIO."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock

import numpy as np

from zynnia.runtime.board.kernel import DeviceFile
from zynnia.runtime.control import Buffer

REGISTER_BYTES = 0x1000
SLOWEST_HZ = 25e6  # no bitstream is built with a slower core clock
LATENESS_SECONDS = 0.5  # for a busy kernel
UNMASK = (1).to_bytes(4, "little")


@dataclass(frozen=True)
class CachedBuffer:
    address: int
    data: np.ndarray
    flush: Callable[[], None]
    invalidate: Callable[[], None]


@dataclass
class Board:
    registers: np.ndarray  # uint32, so that each access is one word on the bus
    interrupt: DeviceFile
    allocator: Callable[[int], Buffer]
    turn: Lock = field(default_factory=Lock)

    def read_register(self, offset: int) -> int:
        return int(self.registers[offset >> 2])

    def write_register(self, offset: int, value: int) -> None:
        self.registers[offset >> 2] = value

    def allocate(self, size: int) -> Buffer:
        return self.allocator(max(size, 1))

    def wait_for_interrupt(self, cycles: int) -> bool:
        self.interrupt.write(UNMASK)  # UIO masks the line each time that it fires
        return self.interrupt.read(4, cycles / SLOWEST_HZ + LATENESS_SECONDS) is not None
