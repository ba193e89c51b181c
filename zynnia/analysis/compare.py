"""Checks an engine against golden, and finds the first layer at which they part."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from zynnia.errors import EngineError
from zynnia.golden.model import trace
from zynnia.ir.graph import Graph, Port
from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Engine, as_tensors

Tensors = Mapping[str, np.ndarray]


def first_difference(graph: Graph, inputs: Tensors, results: Tensors) -> str | None:
    """Among the tensors in `results`, in running order."""
    layers = {node.output: node.name for node in graph.nodes}
    for name, batch in trace(graph, {name: values[None] for name, values in inputs.items()}):
        if name in results and len(wrong := np.argwhere(results[name] != batch[0])):
            at = tuple(wrong[0])
            return (
                f"layer {layers.get(name, name)!r}, channel {at[0]}, row {at[1]}, column {at[2]}: the engine gave "
                f"{results[name][at]} and golden {batch[0][at]} ({len(wrong):,} of {batch.size:,} values differ)"
            )
    return None


def check_against_golden(
    graph: Graph, inputs: Tensors, results: Tensors, engine_for: Callable[[Graph], Engine]
) -> None:
    """If the results are wrong, runs again with every layer as an output, to name the first wrong one."""
    if at_output := first_difference(graph, inputs, results):
        exposed = replace(
            graph, outputs=[Port(node.name, node.output, graph.shapes[node.output]) for node in graph.nodes]
        )
        earliest = first_difference(exposed, inputs, engine_for(exposed).run(inputs).outputs)
        raise EngineError(f"the engine differs from golden, first at {earliest or at_output}")


class CheckedEngine:
    """An engine whose every frame is compared with golden."""

    depth = 1  # tracing a difference needs the engine to itself

    def __init__(self, graph: Graph, engine_for: Callable[[Graph], Engine]) -> None:
        self.graph, self.engine_for, self.engine = graph, engine_for, engine_for(graph)
        self.pending: deque[Tensors] = deque()

    def submit(self, inputs: Tensors) -> None:
        self.pending.append(inputs)

    def collect(self) -> Frame:
        return self.run(self.pending.popleft())

    def run(self, inputs: Tensors) -> Frame:
        frame = self.engine.run(inputs)
        check_against_golden(self.graph, as_tensors(inputs), frame.outputs, self.engine_for)
        return frame
