"""A float graph with what calibration learnt about it, from which quantised graphs are made."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser.feedback import measure_moments
from zynnia.quantiser.grids import choose_grids, families, is_plain
from zynnia.quantiser.integers import Weighing, quantise_node
from zynnia.quantiser.ranges import choose_ranges
from zynnia.quantiser.statistics import measure
from zynnia.quantiser.streams import stream_gains, with_gains
from zynnia.quantiser.tables import as_gated


class Rounding(NamedTuple):
    """Something that can have 16 bits: a tensor with its family, or the weights or table that make a tensor."""

    tensor: str
    weights: bool = False


def normalise_pictures(graph: Graph) -> Graph:
    """Only a convolution can take a zero point for each channel, so any other reader gets one in front."""
    graph = graph.with_nodes(graph.nodes)
    for name in (port.tensor for port in graph.inputs):
        if (grid := graph.grids.get(name)) is None or is_plain(grid):
            continue
        can_pad = np.abs(grid.padding - grid.zero).max() <= 0.5
        if direct := [n for n in graph.nodes if name in n.inputs and not (can_pad and isinstance(n.op, ops.Conv))]:
            ones, plain = np.ones(len(grid.scale), np.float32), graph.add_tensor(name, graph.shapes[name])
            moved = {n: replace(n, inputs=tuple(plain if x == name else x for x in n.inputs)) for n in direct}
            front = Node(name, ops.channelwise(ones, 0 * ones), (name,), plain)
            graph = graph.with_nodes([front, *(moved.get(node, node) for node in graph.nodes)])
    return graph


class Calibrated:
    def __init__(self, graph: Graph, samples: Mapping[str, np.ndarray], thorough: bool = False) -> None:
        """`thorough` takes a second pass over the samples, to round weights better."""
        graph = normalise_pictures(graph)
        statistics = measure(graph, samples)
        gains = stream_gains(graph, choose_ranges(graph, statistics))
        self.graph, self.samples, self.families = with_gains(graph, gains), samples, families(graph)
        self.statistics = {name: seen.times(gains.get(name, 1.0)) for name, seen in statistics.items()}
        self.moments = measure_moments(self.graph, samples) if thorough else {}
        self._convs: dict[Hashable, Node] = {}  # most are the same from one widening to the next

    def quantised(self, wide: Collection[Rounding] = (), widest_stated: int = 8) -> Graph:
        """With 16 bits for `wide`, and up to `widest_stated` for weights that the model gives as integers."""
        graph = self.graph
        tensors = {name for item in wide if not item.weights for name in self.families[item.tensor]}
        tables = (node for node in graph.nodes if isinstance(node.op, ops.Function))
        tabled = {name for node in tables for name in self.families[node.inputs[0]]}
        grids = choose_grids(graph, choose_ranges(graph, self.statistics, tensors, tabled), tensors)
        stated = graph.grids.keys() & {node.output for node in graph.nodes}
        result, nodes = replace(graph, shapes=dict(graph.shapes), grids=grids), []
        for node in graph.nodes:
            fine, mean = Rounding(node.output, weights=True) in wide, self.statistics[node.inputs[0]].mean
            weighing = Weighing(mean, 16 if fine else 8, widest_stated * bool(stated), self.moments.get(node.output))
            if not isinstance(node.op, ops.Conv):
                nodes += [quantise_node(part, grids, weighing) for part in (as_gated(result, node) if fine else [node])]
                continue
            ends = (grids[name] for name in (*node.inputs, node.output))
            key = (node, fine, widest_stated, *((grid.scale.tobytes(), grid.zero.tobytes()) for grid in ends))
            if key not in self._convs:
                self._convs[key] = quantise_node(node, grids, weighing)
            nodes.append(self._convs[key])
        return replace(result, nodes=nodes)
