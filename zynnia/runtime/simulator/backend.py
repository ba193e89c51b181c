"""The driver's back end for the simulated RTL."""

from __future__ import annotations

import ctypes
import weakref
from dataclasses import astuple, dataclass
from functools import cache

import numpy as np

from zynnia.errors import EngineError
from zynnia.hardware.devices import Device
from zynnia.hardware.registers import ALIGNMENT
from zynnia.runtime.simulator.build import simulator_library

SLICE_CYCLES = 20_000  # between chances for Ctrl-C
EVENT = np.dtype([("cycle", "u4"), ("started", "u2"), ("done", "u2")])


@dataclass(frozen=True)
class MemoryModel:
    """The defaults are the model that every published cycle count uses."""

    latency: int = 30
    bytes_per_cycle: int = 16
    stall_percent: int = 0
    seed: int = 0
    failing_burst: int = -1
    failing_write: int = -1


@dataclass(frozen=True)
class Traffic:
    """Bursts since the memory model was last set."""

    bursts: int
    writes: int
    unfinished: int


class Settings(ctypes.Structure):
    _fields_ = (("words", ctypes.c_uint32 * 4), ("failing", ctypes.c_int64 * 2))

    @classmethod
    def of(cls, memory: MemoryModel) -> Settings:
        values = astuple(memory)
        return cls(values[:4], values[4:])


@dataclass(frozen=True)
class SharedBuffer:
    """The simulator sees the host's own memory, so there is no cache to keep in step."""

    address: int
    data: np.ndarray

    def flush(self) -> None:
        pass

    def invalidate(self) -> None:
        pass


@cache
def load_library(device: Device) -> ctypes.CDLL:
    library = ctypes.CDLL(str(simulator_library(device)))
    pointer, word = ctypes.c_void_p, ctypes.c_uint32
    signatures = {
        "zy_create": (pointer, [Settings]),
        "zy_destroy": (None, [pointer]),
        "zy_reset": (None, [pointer]),
        "zy_traffic": (None, [pointer, pointer]),
        "zy_configure": (None, [pointer, Settings]),
        "zy_map": (None, [pointer, word, word, pointer]),
        "zy_violation": (ctypes.c_char_p, [pointer]),
        "zy_write": (None, [pointer, word, word]),
        "zy_read": (word, [pointer, word]),
        "zy_run": (ctypes.c_bool, [pointer, word]),
        "zy_events": (ctypes.c_size_t, [pointer, pointer, ctypes.c_size_t]),
    }
    for name, (result, arguments) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class Simulator:
    def __init__(self, device: Device, memory: MemoryModel | None = None) -> None:
        self.library = load_library(device)
        self.engine = self.library.zy_create(Settings.of(memory or MemoryModel()))
        self.buffers: list[SharedBuffer] = []
        self.next_address = 0x1000_0000
        weakref.finalize(self, self.library.zy_destroy, self.engine)

    def configure(self, memory: MemoryModel) -> None:
        self.library.zy_configure(self.engine, Settings.of(memory))

    def reset(self) -> None:
        self.library.zy_reset(self.engine)

    def run(self, cycles: int) -> bool:
        """Stops early at the interrupt, and says whether it is raised."""
        return self.library.zy_run(self.engine, cycles)

    def traffic(self) -> Traffic:
        counts = (ctypes.c_int64 * 3)()
        self.library.zy_traffic(self.engine, counts)
        return Traffic(*counts)

    def read_register(self, offset: int) -> int:
        return self.library.zy_read(self.engine, offset)

    def write_register(self, offset: int, value: int) -> None:
        self.library.zy_write(self.engine, offset, value)

    def allocate(self, size: int) -> SharedBuffer:
        # Not zeros, and with a gap after it, so that a stray access shows.
        buffer = SharedBuffer(self.next_address, np.full(size, 0xA5, np.uint8))
        self.next_address += (size // ALIGNMENT + 3) * ALIGNMENT
        self.library.zy_map(self.engine, buffer.address, size, buffer.data.ctypes.data)
        self.buffers.append(buffer)
        return buffer

    def wait_for_interrupt(self, cycles: int) -> bool:
        self.take_events()
        raised = any(self.run(SLICE_CYCLES) for _ in range(0, cycles, SLICE_CYCLES))
        if violation := self.library.zy_violation(self.engine):
            raise EngineError(f"the simulator caught a fault: {violation.decode()}")
        return raised

    def take_events(self) -> np.ndarray:
        """The cycles of the latest frame in which commands started or finished, with a bit for each unit."""
        events = np.zeros(self.library.zy_events(self.engine, None, 0), EVENT)
        self.library.zy_events(self.engine, events.ctypes.data, len(events))
        return events
