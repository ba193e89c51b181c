"""A sum of linear branches of one tensor, as RepVGG and MobileOne are trained with, is one convolution."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node


def weights_within(inner: ops.Conv, outer: ops.Conv) -> np.ndarray | None:
    """One convolution's weights in the shape of another's, if that has every tap and input that they need."""
    if inner.window.stride != outer.window.stride or inner.groups % outer.groups:
        return None
    taps = []
    for axis, size in enumerate(inner.window.kernel):
        reached = np.arange(size) * inner.window.dilation[axis] + outer.window.pad[axis] - inner.window.pad[axis]
        places, misses = np.divmod(reached, outer.window.dilation[axis])
        if misses.any() or places[0] < 0 or places[-1] >= outer.window.kernel[axis]:
            return None
        taps.append(places)
    weight, (outputs, inputs) = np.zeros_like(outer.weight), inner.weight.shape[:2]
    output, channel, y, x = np.ix_(np.arange(outputs), np.arange(inputs), taps[0], taps[1])
    first = output // (outputs // inner.groups) * inputs % outer.weight.shape[1]
    weight[output, first + channel, y, x] = inner.weight
    return weight


def summed(one: ops.Conv, other: ops.Conv) -> ops.Conv | None:
    """None if their sum would be larger than either, and so might take longer than both."""
    for inner, outer in ((one, other), (other, one)):
        if (weight := weights_within(inner, outer)) is not None:
            return replace(outer, weight=outer.weight + weight, bias=outer.bias + inner.bias)
    return None


def as_branches(graph: Graph, name: str, maker: Node | None, factor: float) -> list[tuple[str, ops.Conv]]:
    """The ways to see a multiple of a tensor as a convolution, each with the tensor that it reads."""
    ones = np.ones(graph.shapes[name][0], np.float32)
    branches = [(name, ops.channelwise(ones, 0 * ones))]
    if maker and isinstance(maker.op, ops.Conv) and not maker.activation and name not in graph.grids:
        branches.append((maker.inputs[0], maker.op))
    return [(source, replace(op, weight=op.weight * factor, bias=op.bias * factor)) for source, op in branches]


def merge_branches(graph: Graph) -> Graph:
    private, made = graph.private_tensors(), dict[str, Node]()
    for node in graph.nodes:
        if isinstance(node.op, ops.Add) and len({graph.shapes[name] for name in node.inputs}) == 1:
            sides = [
                as_branches(graph, name, made.get(name) if name in private else None, float(factor))
                for name, factor in zip(node.inputs, node.op.weights, strict=True)
            ]
            for (source, one), (other_source, other) in product(*sides):
                if source == other_source and (op := summed(one, other)):
                    node = replace(node, op=op, inputs=(source,))
        made[node.output] = node
    return graph.with_nodes(list(made.values()))
