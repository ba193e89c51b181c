"""Equalises the channels of residual streams.

An Add or an average needs one scale for all channels, so grids.py cannot. But they treat each
channel on its own, so the convolutions that feed a stream can shrink a channel if those that read
it grow it back. The float graph still gives the same outputs.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser.grids import EQUALISING, NARROWEST, joined_tensors
from zynnia.quantiser.integers import per_input
from zynnia.quantiser.ranges import Range


def carried(graph: Graph, node: Node) -> tuple[str, ...]:
    """The inputs whose channels the node passes on, each scaled alike."""
    if isinstance(node.op, ops.Mul):  # the other is a gate
        return (max(node.inputs, key=lambda name: math.prod(graph.shapes[name])),)
    return node.inputs if isinstance(node.op, ops.Add | ops.AvgPool | ops.MaxPool | ops.Resize) else ()


def can_rescale(graph: Graph, stream: frozenset[str], makers: list[Node], readers: list[Node]) -> bool:
    ends = {*graph.grids, *(port.tensor for port in (*graph.inputs, *graph.outputs))}
    clamps = [node.activation for node in makers if node.activation]
    return (
        stream.isdisjoint(ends)
        and any(not isinstance(node.op, ops.Conv) and not ops.only_moves(node.op) for node in makers)
        and all(isinstance(node.op, ops.Conv) or carried(graph, node) for node in makers)
        and all(clamp.low in (0, -math.inf) and clamp.high == math.inf for clamp in clamps)
        and all(
            isinstance(node.op, ops.Conv) or sum(name in stream for name in node.inputs) == len(carried(graph, node))
            for node in readers
        )
        and all(isinstance(node.op, ops.Conv) or node.output in stream for node in readers)
    )


def stream_gains(graph: Graph, ranges: Mapping[str, Range]) -> dict[str, np.ndarray]:
    """What to multiply each channel by, for every tensor of a stream."""
    makers, readers, gains = graph.makers(), graph.consumers(), dict[str, np.ndarray]()
    for stream in dict.fromkeys(joined_tensors(graph, lambda node: carried(graph, node)).values()):
        made, read = [makers[name] for name in stream if name in makers], [n for name in stream for n in readers[name]]
        if can_rescale(graph, stream, made, read):
            sizes = [np.maximum(-ranges[name][0], ranges[name][1]) for name in stream]
            share = np.max([size / (size.max() or 1) for size in sizes], 0).clip(NARROWEST)
            gains |= dict.fromkeys(stream, share ** -EQUALISING["dense"])
    return gains


def with_gains(graph: Graph, gains: Mapping[str, np.ndarray]) -> Graph:
    nodes = []
    for node in graph.nodes:
        if isinstance(op := node.op, ops.Conv) and not gains.keys().isdisjoint([node.output, *node.inputs]):
            before, after = (gains.get(name, np.ones(graph.shapes[name][0])) for name in (*node.inputs, node.output))
            factors = (after[:, None] / per_input(op, before)).astype(np.float32)
            node = replace(node, op=replace(op, weight=op.weight * factors[..., None, None], bias=op.bias * after))
        nodes.append(node)
    return graph.with_nodes(nodes)
