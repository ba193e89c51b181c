"""Rewrites of the float graph that save whole passes over a tensor, and their rounding."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from zynnia.ir import ops
from zynnia.ir.graph import Activation, Graph, Node
from zynnia.quantiser.float_model import activate

Function = Callable[[Tensor], Tensor]


def as_affine(node: Node) -> tuple[np.ndarray, np.ndarray] | None:
    """The scale and offset of each channel, if that is all the operator does."""
    op = node.op
    if isinstance(op, ops.Conv) and op.weight.shape == (op.groups, 1, 1, 1) and op.window == ops.Window():
        return op.weight.ravel(), op.bias
    return None


def pushed_back(node: Node, channels: np.ndarray) -> Node:
    """An affine node with its channels picked."""
    assert isinstance(node.op, ops.Conv)
    scale, offset = node.op.weight.ravel(), node.op.bias
    activation = node.activation
    if activation and activation.slopes is not None:
        activation = replace(activation, slopes=activation.slopes[channels])
    return replace(node, op=ops.channelwise(scale[channels], offset[channels]), activation=activation)


def absorb(graph: Graph, made: dict[str, Node], private: set[str], node: Node) -> dict[str, Node] | None:
    """The earlier nodes as they must be to do an affine node's work too, or None if they cannot."""
    before = made.get(node.inputs[0])
    if not (affine := as_affine(node)) or before is None or before.output not in private or before.activation:
        return None
    (scale, offset), op = affine, before.op
    if isinstance(op, ops.Conv):
        op = replace(op, weight=op.weight * scale[:, None, None, None], bias=op.bias * scale + offset)
        return {before.output: replace(before, op=op, activation=node.activation)}
    slopes = node.activation.slopes if node.activation else None
    if isinstance(op, ops.Add | ops.Mul) and (scale == 1).all() and not offset.any():
        return (
            {before.output: replace(before, activation=node.activation)}
            if slopes is None or not np.ptp(slopes)
            else None
        )
    inputs = graph.shapes[before.inputs[0]][0]
    if isinstance(op, ops.Gather) and np.array_equal(np.sort(op.channels), np.arange(inputs)):
        channels = np.argsort(op.channels)
    elif isinstance(op, ops.DepthToSpace | ops.Resize) and ops.only_moves(op):
        channels = np.arange(inputs) % len(scale)
    else:
        return None
    return absorb(graph, made, private, replace(pushed_back(node, channels), inputs=before.inputs))


def fold_affine(graph: Graph) -> Graph:
    """Batch norm, constants, ReLU and its kin go into the layer before them."""
    private, made = graph.private_tensors(), dict[str, Node]()
    for node in graph.nodes:
        same_size = graph.shapes[node.output] == graph.shapes[node.inputs[0]]
        if same_size and (changed := absorb(graph, made, private, node)):
            made |= changed
            node = replace(made.pop(node.inputs[0]), output=node.output)
        made[node.output] = node
    return graph.with_nodes(list(made.values()))


def scalar_function(graph: Graph, node: Node) -> Callable[..., Tensor] | None:
    """What the node does to its inputs, if that is the same for every element."""
    op, activation, affine = node.op, node.activation or Activation(), as_affine(node)
    if any(graph.shapes[name] != graph.shapes[node.output] for name in node.inputs):
        return None
    if activation.slopes is not None:
        if np.ptp(activation.slopes):
            return None
        activation = replace(activation, slopes=activation.slopes[:1])
    match op:
        case ops.Function():
            return op.apply
        case ops.Add():
            return lambda a, b: activate(a * op.weights[0] + b * op.weights[1], activation)
        case ops.Mul():
            return lambda a, b: activate(a * b, activation)
        case ops.Conv() if affine and not np.ptp(affine, axis=1).any():
            return lambda x: activate(x * float(affine[0][0]) + float(affine[1][0]), activation)
    return None


def composed(outer: Callable[..., Tensor], inner: list[Function], x: Tensor) -> Tensor:
    return outer(*(function(x) for function in inner))


def merge_functions(graph: Graph) -> Graph:
    """Whatever is one function of one tensor, such as x * sigmoid(x), becomes one table."""
    derived: dict[str, tuple[str, Function, bool]] = {}  # its source, the function, and whether it needs a table
    nodes = []
    for node in graph.nodes:
        parts = [derived.get(name, (name, lambda x: x, False)) for name in node.inputs]
        if (outer := scalar_function(graph, node)) and len({source for source, _, _ in parts}) == 1:
            tabled = not isinstance(node.op, ops.Conv) or parts[0][2]
            source, function = parts[0][0], partial(composed, outer, [inner for _, inner, _ in parts])
            derived[node.output] = (source, function, tabled)
            if tabled:
                node = Node(node.name, ops.Function(function), (source,), node.output)
        nodes.append(node)
    return graph.with_nodes(nodes)


def fold_padding(graph: Graph) -> Graph:
    """Zero padding before a convolution becomes the convolution's own."""
    made: dict[str, Node] = {}
    for node in graph.nodes:
        before, op = made.get(node.inputs[0]), node.op
        if before and isinstance(op, ops.Conv) and isinstance(before.op, ops.AvgPool):
            added = before.op.window.pad
            grown = np.subtract(graph.shapes[before.output][1:], graph.shapes[before.inputs[0]][1:])
            if before.op.window == ops.Window(pad=added) and min(*added, *(grown - added)) >= 0:
                window = replace(op.window, pad=(op.window.pad[0] + added[0], op.window.pad[1] + added[1]))
                node = replace(node, op=replace(op, window=window), inputs=before.inputs)
        made[node.output] = node
    return graph.with_nodes(list(made.values()))


def simplify(graph: Graph) -> Graph:
    for rewrite in (fold_affine, merge_functions, fold_padding):
        graph = rewrite(graph)
    return graph
