"""What a back end supplies, and the register sequences that need no network."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from zynnia.errors import EngineError
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.registers import IDENTITY, Control, Register, Status

ABORT_CYCLES = 100_000
ABORT_TRIES = 4


class Buffer(Protocol):
    """Memory that the engine can reach, at an address that is a multiple of 128."""

    @property
    def address(self) -> int: ...

    @property
    def data(self) -> np.ndarray: ...

    def flush(self) -> None: ...

    def invalidate(self) -> None: ...


class Backend(Protocol):
    def read_register(self, offset: int) -> int: ...

    def write_register(self, offset: int, value: int) -> None: ...

    def allocate(self, size: int) -> Buffer:
        """Raises MemoryError when there is too little. The memory is freed with the last reference to it."""

    def wait_for_interrupt(self, cycles: int) -> bool: ...


def built_device(backend: Backend) -> str:
    """The device that the engine was built as."""
    if (identity := backend.read_register(Register.IDENTITY)) != IDENTITY:
        raise EngineError(f"the engine's identity is {identity:#x}, not {IDENTITY:#x}: load this release's bitstream")
    config = backend.read_register(Register.CONFIG)
    for name, device in DEVICES.items():
        if device.signature == config:
            return name
    raise EngineError(f"the engine's parameters ({config:#x}) match no known device: load this release's bitstream")


def drain(backend: Backend) -> bool:
    """Stops the engine, which finishes what it owes the bus and then resets its units. True once it has."""
    for _ in range(ABORT_TRIES):  # an abort that falls between two queued frames stops neither
        backend.write_register(Register.CONTROL, Control.ABORT | Control.ACKNOWLEDGE)
        if not backend.read_register(Register.STATUS) & (Status.BUSY | Status.QUEUED):
            backend.write_register(Register.CONTROL, Control.ACKNOWLEDGE)
            return True
        backend.wait_for_interrupt(ABORT_CYCLES)
    return False
