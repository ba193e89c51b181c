"""Rewrites of the float graph that save whole passes over a tensor, and their rounding."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from zynnia.importer.branches import merge_branches
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Graph, Grid, Node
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


def is_identity(node: Node) -> bool:
    """Whether it has nothing to do but its activation."""
    affine = as_affine(node)
    return affine is not None and bool((affine[0] == 1).all()) and not affine[1].any()


def absorb(graph: Graph, made: dict[str, Node], private: set[str], node: Node) -> dict[str, Node] | None:
    """The earlier nodes as they must be to do an affine node's work too, or None if they cannot."""
    before = made.get(node.inputs[0])
    if not (affine := as_affine(node)) or before is None or before.output not in private:
        return None
    (scale, offset), op, activation = affine, before.op, node.activation or Activation()
    if before.activation:
        if not is_identity(node) or activation.slopes is not None:
            return None
        low, high = np.clip([before.activation.low, before.activation.high], activation.low, activation.high).tolist()
        return {before.output: replace(before, activation=replace(before.activation, low=low, high=high))}
    if isinstance(op, ops.Conv):
        op = replace(op, weight=op.weight * scale[:, None, None, None], bias=op.bias * scale + offset)
        return {before.output: replace(before, op=op, activation=node.activation)}
    if isinstance(op, ops.Add | ops.Mul | ops.AvgPool | ops.Resize) and not ops.only_moves(op):
        fits = is_identity(node) and (activation.slopes is None or not np.ptp(activation.slopes))
        return {before.output: replace(before, activation=node.activation)} if fits else None
    if before.output in graph.grids:
        return None  # what made it is on a stated grid too, and must stay there
    if isinstance(op, ops.Concat):
        ends = np.cumsum([graph.shapes[name][0] for name in before.inputs])
        parts = [
            absorb(graph, made, private, replace(pushed_back(node, channels), inputs=(name,)))
            for name, channels in zip(before.inputs, np.split(np.arange(ends[-1]), ends[:-1]), strict=True)
        ]
        return {name: new for part in parts for name, new in (part or {}).items()} if all(parts) else None
    inputs = graph.shapes[before.inputs[0]][0]
    if isinstance(op, ops.Gather) and np.array_equal(np.sort(op.channels), np.arange(inputs)):
        channels = np.argsort(op.channels)
    elif isinstance(op, ops.DepthToSpace | ops.Resize | ops.Reflect) and ops.only_moves(op):
        channels = np.arange(inputs) % len(scale)
    elif (
        isinstance(op, ops.MaxPool)
        and (scale > 0).all()
        and (activation.slopes is None or activation.slopes.min() >= 0)
    ):
        channels = np.arange(inputs)
    else:
        return None
    return absorb(graph, made, private, replace(pushed_back(node, channels), inputs=before.inputs))


def fold_affine(graph: Graph) -> Graph:
    """Batch norm, constants, ReLU and its kin go into the layer before them."""
    private, made = graph.private_tensors(), dict[str, Node]()
    for node in graph.nodes:
        same_size = graph.shapes[node.output] == graph.shapes[node.inputs[0]]
        if same_size and (changed := absorb(graph, made, private, node)):
            if is_identity(node) and node.inputs[0] in graph.grids:
                graph.grids.setdefault(node.output, graph.grids[node.inputs[0]])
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


def tables_before_concat(graph: Graph) -> Graph:
    """The engine applies a table for free as a convolution's results go by."""
    graph = graph.with_nodes(graph.nodes)
    private, made, nodes = graph.private_tensors(), graph.makers(), []
    convs = {name for name, node in made.items() if isinstance(node.op, ops.Conv) and name in private}
    for node in graph.nodes:
        join = made.get(node.inputs[0]) if isinstance(node.op, ops.Function) and node.inputs[0] in private else None
        if join and isinstance(join.op, ops.Concat) and convs >= set(join.inputs) and node.output not in graph.grids:
            parts = tuple(graph.add_tensor(node.output, graph.shapes[name]) for name in join.inputs)
            nodes += [replace(node, inputs=(name,), output=part) for name, part in zip(join.inputs, parts, strict=True)]
            node = replace(join, inputs=parts, output=node.output)
        nodes.append(node)
    return graph.with_nodes(nodes)


def added_zeros(graph: Graph, node: Node | None) -> ops.Pair | None:
    """The rows above and the columns to the left, if the node does nothing but pad with zeros."""
    if node is None or not isinstance(node.op, ops.AvgPool) or node.op.window != ops.Window(pad=node.op.window.pad):
        return None
    added, source = node.op.window.pad, node.inputs[0]
    grown = np.subtract(graph.shapes[node.output][1:], graph.shapes[source][1:])
    same_grid = node.output in graph.grids and graph.grids[node.output].matches(graph.grids.get(source))
    return added if min(*added, *(grown - added)) >= 0 and (same_grid or not node.activation) else None


def never_negative(node: Node | None) -> bool:
    return bool(node and node.activation and node.activation.low >= 0)


def fold_padding(graph: Graph) -> Graph:
    """Zero padding becomes the own padding of a convolution, or of a max pool that it cannot win."""
    made: dict[str, Node] = {}
    for node in graph.nodes:
        before, op = made.get(node.inputs[0]), node.op
        if before and (added := added_zeros(graph, before)) and isinstance(op, ops.Conv | ops.MaxPool):
            window = replace(op.window, pad=(op.window.pad[0] + added[0], op.window.pad[1] + added[1]))
            last = (np.array(graph.shapes[node.output][1:]) - 1) * window.stride - window.pad
            touching = (last < graph.shapes[before.inputs[0]][1:]).all() and np.less(window.pad, window.kernel).all()
            if isinstance(op, ops.Conv) or (touching and never_negative(made.get(before.inputs[0]))):
                node = replace(node, op=replace(op, window=window), inputs=before.inputs)
        made[node.output] = node
    return graph.with_nodes(list(made.values()))


def fold_into_inputs(graph: Graph) -> Graph:
    """A model's own normalising or quantising of its input costs nothing as part of the input's grid."""
    ports, outputs = {port.tensor: port for port in graph.inputs}, {port.tensor for port in graph.outputs}
    private, grids, nodes = graph.private_tensors(), dict(graph.grids), []
    for node in graph.nodes:
        source, affine = node.inputs[0], as_affine(node)
        port, rounds = ports.get(source), node.output in grids
        if (
            not (port and affine and source in private and node.output not in outputs and (affine[0] > 0).all())
            or graph.shapes[node.output] != graph.shapes[source]
            or (source in grids and not port.integer if rounds else node.activation)
        ):
            nodes.append(node)
            continue
        scale, offset = (part.astype(np.float64) for part in affine)
        if source in grids and not rounds:
            step = grids[source].scale * scale
            grids[node.output] = Grid(grids[source].bits, step, (grids[source].zero - offset / step).round(3))
        gain, shift = tuple((scale * port.gain).tolist()), tuple((scale * port.offset + offset).tolist())
        del ports[source]
        ports[node.output] = replace(port, tensor=node.output, gain=gain, offset=shift)
    by_name = {port.name: port for port in ports.values()}
    return replace(graph, inputs=[by_name[port.name] for port in graph.inputs], grids=grids).with_nodes(nodes)


def simplify(graph: Graph) -> Graph:
    rewrites = (fold_into_inputs, fold_affine, merge_functions, tables_before_concat, fold_padding, merge_branches)
    for rewrite in (*rewrites, fold_affine):  # merged branches can take the batch norm that their sum could not
        graph = rewrite(graph)
    return graph
