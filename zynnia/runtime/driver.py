"""The one driver, for the simulator and for boards."""

from __future__ import annotations

import math
import weakref
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock

import numpy as np

from zynnia.errors import EngineError, InputError
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import Control, Region, Register, Status
from zynnia.ir.graph import Graph
from zynnia.runtime.control import ABORT_CYCLES, Backend, Buffer, built_device, drain
from zynnia.runtime.layout import from_planes, input_bytes
from zynnia.scheduler.program import Program
from zynnia.scheduler.storage import pixel_bytes

__all__ = ["Backend", "Buffer", "Driver", "Frame", "OutOfMemoryError"]

PATIENCE = 50  # times the estimate, before a frame counts as hung
WAKES = 4  # an earlier frame's interrupt can end a wait too
TURN_SECONDS = 60
# Plain integers: on a Cortex-A9, enum arithmetic would cost more than the register access.
FAULTS = int(Status.BUS_ERROR | Status.OUT_OF_RANGE | Status.BAD_COMMAND | Status.ABORTED)
CONTROL, STATUS, FRAMES, CYCLES = map(int, (Register.CONTROL, Register.STATUS, Register.FRAMES, Register.CYCLES))
COMMAND_BASE = int(Register.COMMAND_BASE)
START, QUEUE, ACKNOWLEDGE = map(int, (Control.START, Control.QUEUE, Control.ACKNOWLEDGE))
CURRENT_BASES = (Register.REGION_BASE + 4 * Region.INPUT, Register.REGION_BASE + 4 * Region.OUTPUT)
NEXT_BASES = (int(Register.NEXT_INPUT_BASE), int(Register.NEXT_OUTPUT_BASE))

HUNG = "the memory bus does not answer, so restart the board"
# Engines that would not stop. Their memory is never freed, and their registers refuse writes with a bus error.
STRANDED: list[tuple[Backend, list[Buffer]]] = []


class OutOfMemoryError(EngineError):
    """The board has too little contiguous memory for the network."""


@dataclass(frozen=True)
class Frame:
    outputs: dict[str, np.ndarray]  # integers, by tensor
    cycles: int | None


@dataclass
class Slot:
    """The memory of one frame in flight."""

    source: Buffer
    result: Buffer
    finished_at: int = 0  # the value that FRAMES will have then


def abandon(backend: Backend, pending: deque[Slot], buffers: list[Buffer], turn: Lock) -> None:
    """Drops the frames in flight, so that the engine does not go on using their memory."""
    if pending:
        if not drain(backend):
            STRANDED.append((backend, buffers))
        pending.clear()
        turn.release()


class Driver:
    """Holds one network in the engine's memory, and runs frames of it.

    Each input is a quantised tensor, or a picture's own bytes: uint8, height x width x channels.
    Drivers that share an engine between threads share a `turn`.
    """

    depth = 2  # one frame runs while the next waits in the engine's queue

    def __init__(self, backend: Backend, graph: Graph, program: Program, turn: Lock | None = None) -> None:
        if (built := built_device(backend)) != program.device.name:
            raise EngineError(
                f"the network is for the {program.device.name} and the engine is {built}: "
                f"compile with --device {built}, or add that option to zynnia run"
            )
        self.backend, self.graph, self.program, self.turn = backend, graph, program, turn or Lock()
        self.buffers = self._allocate()
        self.commands, *regions, spare_source, spare_result = self.buffers
        self.regions = dict(zip(Region, regions, strict=True))
        self.slots = (Slot(self.regions[Region.INPUT], self.regions[Region.OUTPUT]), Slot(spare_source, spare_result))
        self.commands.data[: len(program.commands)] = np.frombuffer(program.commands, np.uint8)
        self.regions[Region.CONSTANTS].data[: len(program.constants)] = np.frombuffer(program.constants, np.uint8)
        for buffer in self.buffers:  # all of them: a dirty line, evicted later, would overwrite the engine's work
            buffer.flush()
        self.pending: deque[Slot] = deque()
        self.configured = False
        weakref.finalize(self, abandon, backend, self.pending, self.buffers, self.turn)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        """One frame. Any that an interrupted caller left in flight are dropped."""
        abandon(self.backend, self.pending, self.buffers, self.turn)
        self.submit(inputs)
        return self.collect()

    def submit(self, inputs: Mapping[str, np.ndarray]) -> None:
        """Starts a frame, or queues it behind the one that is running."""
        if len(self.pending) == self.depth:
            raise EngineError(f"{self.depth} frames are in flight already: collect one first")
        if STRANDED and any(backend is self.backend for backend, _ in STRANDED):
            raise EngineError(HUNG)
        slot = self.slots[bool(self.pending) and self.pending[0] is self.slots[0]]
        for port, offset in zip(self.graph.inputs, self.program.input_offsets, strict=True):
            self._place(port.tensor, inputs[port.tensor], slot.source.data[offset:])
        slot.source.flush()
        if self.pending:
            slot.finished_at = self.pending[0].finished_at + 1 & 0xFFFF_FFFF
            self.pending.append(slot)
            self._launch(slot, NEXT_BASES, QUEUE)
        elif self.turn.acquire(timeout=TURN_SECONDS):
            self.pending.append(slot)
            self._start(slot)
        else:
            raise EngineError("another network's frames are in flight, and were never collected")

    def collect(self) -> Frame:
        """The oldest frame in flight. If it failed, the frame behind it still runs."""
        slot, graph = self.pending[0], self.graph
        try:
            failure = self._wait(slot)
            if not self._is_configured():  # whatever the wait saw, since a reset clears FRAMES too
                failure = "the engine was reset during the frame"
            if failure and not drain(self.backend):
                raise EngineError(f"{failure}; {HUNG}")
        except BaseException:  # Ctrl-C too
            abandon(self.backend, self.pending, self.buffers, self.turn)
            raise
        cycles = self.backend.read_register(CYCLES)
        self.pending.popleft()
        if not self.pending:
            self.turn.release()
        if failure:
            if self.pending:
                self._start(self.pending[0])
            raise EngineError(failure)
        slot.result.invalidate()
        data = slot.result.data
        outputs = {
            port.tensor: from_planes(data[offset:], graph.shapes[port.tensor], graph.grids[port.tensor].bits)
            for port, offset in zip(graph.outputs, self.program.output_offsets, strict=True)
        }
        return Frame(outputs, cycles)

    def _allocate(self) -> list[Buffer]:
        regions = (*Region, Region.INPUT, Region.OUTPUT)
        sizes = [len(self.program.commands), *(self.program.region_bytes[region] for region in regions)]
        try:
            return [self.backend.allocate(size) for size in sizes]
        except MemoryError as error:
            shortage = f"the network needs {sum(sizes) / 2**20:.2f} MB of contiguous memory: {error}"
        raise OutOfMemoryError(shortage)  # outside the handler, whose traceback holds the buffers got so far

    def _place(self, name: str, values: np.ndarray, data: np.ndarray) -> None:
        channels, height, width = shape = self.graph.shapes[name]
        bits, is_picture = self.graph.grids[name].bits, values.dtype == np.uint8
        packed = bits == 8 and pixel_bytes(shape, bits) == channels
        if values.shape != ((height, width, channels) if is_picture and packed else shape) or is_picture > packed:
            raise InputError(f"{name} takes integers of shape {shape}, not {values.dtype} of shape {values.shape}")
        if packed and values.itemsize == 1:
            pixels = data[: math.prod(shape)].reshape(height, width, channels)
            if is_picture:
                pixels[...] = values
            else:
                np.bitwise_xor(values.transpose(1, 2, 0).view(np.uint8), 0x80, out=pixels)
        else:
            content = input_bytes(values, bits)
            data[: len(content)] = content

    def _is_configured(self) -> bool:
        """Not after a reset, or another network's frames."""
        return self.configured and self.backend.read_register(COMMAND_BASE) == self.commands.address

    def _start(self, slot: Slot) -> None:
        """Unlike a queued start, this clears the faults of an earlier frame."""
        read, write = self.backend.read_register, self.backend.write_register
        if not self._is_configured():
            write(COMMAND_BASE, self.commands.address)
            write(Register.COMMAND_WORDS, len(self.program.commands) // WORD_BYTES)
            for region, buffer in self.regions.items():
                write(Register.REGION_BASE + 4 * region, buffer.address)
                write(Register.REGION_BYTES + 4 * region, self.program.region_bytes[region])
            self.configured = True
        slot.finished_at = read(FRAMES) + 1 & 0xFFFF_FFFF
        self._launch(slot, CURRENT_BASES, START)

    def _launch(self, slot: Slot, bases: tuple[int, int], control: int) -> None:
        write = self.backend.write_register
        write(bases[0], slot.source.address)
        write(bases[1], slot.result.address)
        write(CONTROL, control)

    def _wait(self, slot: Slot) -> str | None:
        """Returns what went wrong, if anything did."""
        backend = self.backend
        for _ in range(WAKES):
            # In this order: an end after the acknowledgement raises the interrupt again, and a fault
            # that was there before a count that lacks this frame is this frame's.
            backend.write_register(CONTROL, ACKNOWLEDGE)
            status = backend.read_register(STATUS)
            if backend.read_register(FRAMES) - slot.finished_at & 0xFFFF_FFFF < self.depth:
                return None
            if status & FAULTS:
                faults = [str(flag.name).lower().replace("_", " ") for flag in Status if flag & status & FAULTS]
                return f"the engine stopped: {', '.join(faults)}"
            if not backend.wait_for_interrupt(PATIENCE * self.program.estimated_cycles + ABORT_CYCLES):
                break
        if backend.read_register(STATUS) & Status.DONE:
            return "the frame ended but its interrupt never came: check the device tree"
        return "the frame did not finish in time, and was aborted"
