"""The one driver, for the simulator and for boards."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from zynnia.errors import EngineError
from zynnia.hardware.devices import DEVICES, WORD_BYTES
from zynnia.hardware.registers import IDENTITY, Control, Region, Register, Status
from zynnia.ir.graph import Graph
from zynnia.runtime.layout import from_planes, input_bytes
from zynnia.scheduler.program import Program

FAULTS = Status.BUS_ERROR | Status.OUT_OF_RANGE | Status.BAD_COMMAND | Status.ABORTED
PATIENCE = 50  # times the estimate, before a frame counts as hung
ABORT_CYCLES = 100_000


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

    def allocate(self, size: int) -> Buffer: ...

    def wait_for_interrupt(self, cycles: int) -> bool: ...


@dataclass(frozen=True)
class Frame:
    outputs: dict[str, np.ndarray]  # integers, by tensor
    cycles: int | None


def check_engine(backend: Backend, program: Program) -> None:
    if (identity := backend.read_register(Register.IDENTITY)) != IDENTITY:
        raise EngineError(f"the engine's identity is {identity:#x}, not {IDENTITY:#x}: load this release's bitstream")
    if (config := backend.read_register(Register.CONFIG)) != program.device.signature:
        built = next((name for name, device in DEVICES.items() if device.signature == config), f"{config:#x}")
        raise EngineError(
            f"the network is for the {program.device.name} and the engine is {built}: compile with --device {built}"
        )


class Driver:
    """Holds one network in the engine's memory, and runs frames of it."""

    def __init__(self, backend: Backend, graph: Graph, program: Program) -> None:
        check_engine(backend, program)
        self.backend, self.graph, self.program = backend, graph, program
        self.commands = backend.allocate(len(program.commands))
        self.regions = {region: backend.allocate(program.region_bytes[region]) for region in Region}
        for buffer, content in (
            (self.commands, program.commands),
            (self.regions[Region.CONSTANTS], program.constants),
        ):
            buffer.data[: len(content)] = np.frombuffer(content, np.uint8)
        for buffer in (self.commands, *self.regions.values()):
            buffer.flush()

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        """One frame, from and to quantised tensors."""
        graph, program, backend = self.graph, self.program, self.backend
        source, result = self.regions[Region.INPUT], self.regions[Region.OUTPUT]
        for port, offset in zip(graph.inputs, program.input_offsets, strict=True):
            data = input_bytes(inputs[port.tensor], graph.grids[port.tensor].bits)
            source.data[offset : offset + len(data)] = data
        source.flush()
        self._start()
        self._finish()
        result.invalidate()
        outputs = {
            port.tensor: from_planes(result.data[offset:], graph.shapes[port.tensor], graph.grids[port.tensor].bits)
            for port, offset in zip(graph.outputs, program.output_offsets, strict=True)
        }
        return Frame(outputs, backend.read_register(Register.CYCLES))

    def _start(self) -> None:
        write = self.backend.write_register
        write(Register.COMMAND_BASE, self.commands.address)
        write(Register.COMMAND_WORDS, len(self.program.commands) // WORD_BYTES)
        for region, buffer in self.regions.items():
            write(Register.REGION_BASE + 4 * region, buffer.address)
            write(Register.REGION_BYTES + 4 * region, self.program.region_bytes[region])
        write(Register.CONTROL, Control.START)

    def _finish(self) -> None:
        backend, finished = self.backend, False
        try:
            finished = backend.wait_for_interrupt(PATIENCE * self.program.estimated_cycles + ABORT_CYCLES)
        finally:
            if not finished:  # on Ctrl-C too: the engine must not go on using the buffers
                backend.write_register(Register.CONTROL, Control.ABORT)
                backend.wait_for_interrupt(ABORT_CYCLES)
        status = Status(backend.read_register(Register.STATUS))
        backend.write_register(Register.CONTROL, Control.ACKNOWLEDGE)
        if not finished:
            raise EngineError("the frame did not finish in time, and was aborted")
        if faults := [str(flag.name).lower().replace("_", " ") for flag in Status if flag in status & FAULTS]:
            raise EngineError(f"the engine stopped: {', '.join(faults)}")
