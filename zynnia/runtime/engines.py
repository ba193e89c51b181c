"""The places where a network can run."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

import numpy as np

from zynnia.errors import EngineError, InputError
from zynnia.ir.graph import Graph
from zynnia.runtime.control import built_device
from zynnia.runtime.driver import Driver, Frame

if TYPE_CHECKING:
    from zynnia.network import Network

PLACES = "golden (the integer model), sim (the RTL), board, or the HOST:PORT of zynnia serve"


class Engine(Protocol):
    """Takes up to `depth` frames before the first is collected, and gives them back in order."""

    depth: int

    def submit(self, inputs: Mapping[str, np.ndarray]) -> None: ...

    def collect(self) -> Frame: ...

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame: ...


def as_tensors(inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """An engine's inputs, with each picture's bytes as the quantised tensor that they stand for."""
    return {
        name: (values ^ 0x80).view(np.int8).transpose(2, 0, 1) if values.dtype == np.uint8 else values
        for name, values in inputs.items()
    }


def require_golden() -> None:
    if find_spec("torch") is None:
        raise EngineError("golden needs PyTorch, which is not installed. On a board, use --on board, without --check")


class Golden:
    depth = 1

    def __init__(self, graph: Graph) -> None:
        require_golden()
        self.graph = graph
        self.pending: deque[Mapping[str, np.ndarray]] = deque()

    def submit(self, inputs: Mapping[str, np.ndarray]) -> None:
        self.pending.append(inputs)

    def collect(self) -> Frame:
        return self.run(self.pending.popleft())

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        from zynnia.golden.model import run_graph

        batch = run_graph(self.graph, {name: values[None] for name, values in as_tensors(inputs).items()})
        return Frame({name: values[0] for name, values in batch.items()}, None)


def check_place(on: str) -> None:
    if on not in ("golden", "sim", "board") and ":" not in on:
        raise InputError(f"cannot run on {on!r}: choose {PLACES}")


def device_at(on: str) -> str | None:
    """The device that a place is built as. Golden and the simulator can be any."""
    check_place(on)
    if on == "board":
        from zynnia.runtime.board import open_board

        return built_device(open_board())
    if ":" in on:
        from zynnia.runtime.remote.client import Connection

        return Connection(on).device
    return None


def open_engine(on: str, network: Network) -> Engine:
    check_place(on)
    if on == "golden":
        return Golden(network.graph)
    if on == "sim":
        from zynnia.runtime.simulator.backend import Simulator

        return Driver(Simulator(network.program.device), network.graph, network.program)
    if on == "board":
        from zynnia.runtime.board import open_board

        board = open_board()
        return Driver(board, network.graph, network.program, board.turn)
    from zynnia.runtime.remote.client import Connection, Remote

    return Remote(Connection(on), network)
