"""The places where a network can run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from zynnia.errors import InputError
from zynnia.ir.graph import Graph
from zynnia.runtime.driver import Driver, Frame

if TYPE_CHECKING:
    from zynnia.network import Network


class Engine(Protocol):
    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame: ...


class Golden:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        from zynnia.golden.model import run_graph  # needs torch, which a board lacks

        batch = run_graph(self.graph, {name: values[None] for name, values in inputs.items()})
        return Frame({name: values[0] for name, values in batch.items()}, None)


def open_engine(on: str, network: Network) -> Engine:
    if on == "golden":
        return Golden(network.graph)
    if on == "sim":
        from zynnia.runtime.simulator.backend import Simulator

        return Driver(Simulator(network.program.device), network.graph, network.program)
    raise InputError(f"cannot run on {on!r}: choose golden or sim")
