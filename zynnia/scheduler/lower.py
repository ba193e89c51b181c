"""Exact rewrites that leave only what the engine does: whole planes of eight channels.

Afterwards a Concat lays its inputs' planes end to end, and a Gather is a run of whole planes.
Both then vanish into addressing.
"""

from dataclasses import replace

import numpy as np

from zynnia.hardware.devices import LANES
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.ir.scaling import scaling_for

COPY = ops.Resize(False, (0, 0), (ops.ONE, ops.ONE))


def planes_for(channels: int) -> int:
    return -(-channels // LANES)


def is_plane_run(op: ops.Gather) -> bool:
    return op.channels[0] % LANES == 0 and bool((np.diff(op.channels) == 1).all())


def padded_order(sizes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """For parts padded to whole planes: the channel in each lane, and the lane of each channel."""
    lanes, places, start, lane = [], [], 0, 0
    for size in sizes:
        places.append(lane + np.arange(size))
        lanes.append(start + np.arange(planes_for(size) * LANES).clip(max=size - 1))
        start, lane = start + size, lane + planes_for(size) * LANES
    return np.concatenate(lanes), np.concatenate(places)


def pad_to_planes(graph: Graph) -> Graph:
    """Gives each part of a Concat, and each phase of a DepthToSpace, planes of its own."""
    nodes = []
    for node in graph.nodes:
        source, (channels, *size) = node.inputs[0], graph.shapes[node.output]
        parts = [graph.shapes[name][0] for name in node.inputs]
        if isinstance(node.op, ops.Concat) and any(part % LANES for part in parts[:-1]):
            lanes, places = padded_order(parts)
            padded = graph.add_tensor(node.output, (len(lanes), size[0], size[1]), graph.grids[node.output].take(lanes))
            nodes += [
                replace(node, output=padded),
                Node(node.name, ops.Gather(places), (padded,), node.output),
            ]
        elif isinstance(node.op, ops.DepthToSpace) and channels % LANES:
            lanes, _ = padded_order([channels] * (parts[0] // channels))
            shape = (len(lanes), *graph.shapes[source][1:])
            padded = graph.add_tensor(source, shape, graph.grids[source].take(lanes))
            nodes += [Node(node.name, ops.Gather(lanes), (source,), padded), replace(node, inputs=(padded,))]
        else:
            nodes.append(node)
    return graph.with_nodes(nodes)


def merged(graph: Graph, before: Node, node: Node, private: bool) -> Node:
    """The node, reading what the one before it reads if it can do that one's work too."""
    match before.op, node.op:
        case ops.Gather() as first, ops.Gather() as second:
            return replace(node, op=ops.Gather(first.channels[second.channels]), inputs=before.inputs)
        case ops.Gather() as pick, ops.Conv(groups=1) as conv:
            if not is_plane_run(pick) and len(np.unique(pick.channels)) == len(pick.channels):
                inputs = graph.shapes[before.inputs[0]][0]
                weight = np.zeros((len(conv.weight), inputs, *conv.window.kernel), conv.weight.dtype)
                weight[:, pick.channels] = conv.weight
                return replace(node, op=replace(conv, weight=weight), inputs=before.inputs)
        case ops.Conv(groups=1) as conv, ops.Gather() as pick if private and before.scaling:
            picked = replace(conv, weight=conv.weight[pick.channels], bias=conv.bias[pick.channels])
            return replace(before, op=picked, output=node.output, scaling=before.scaling.take(pick.channels))
    return node


def fold_gathers(graph: Graph) -> Graph:
    """Moves channel picking into the weights of a convolution on either side, where there is one."""
    private, made = graph.private_tensors(), dict[str, Node]()
    for node in graph.nodes:
        before = made.get(node.inputs[0])
        made[node.output] = merged(graph, before, node, before.output in private) if before else node
    return graph.with_nodes(list(made.values()))


def select_by_convolution(graph: Graph) -> Graph:
    """What is left of channel picking becomes a 1x1 convolution with a single 1 for each output."""
    nodes = []
    for node in graph.nodes:
        if isinstance(node.op, ops.Gather) and not is_plane_run(node.op):
            outputs = len(node.op.channels)
            weight = np.zeros((outputs, graph.shapes[node.inputs[0]][0], 1, 1), np.int8)
            weight[np.arange(outputs), node.op.channels] = 1
            scaling = scaling_for(np.ones(outputs), graph.grids[node.output].bits, 0)
            node = replace(node, op=ops.Conv(weight, np.zeros(outputs, np.int64)), scaling=scaling)
        nodes.append(node)
    return graph.with_nodes(nodes)


def copy_unplaceable(graph: Graph) -> Graph:
    """A tensor can be made inside one Concat. An input, a slice or a second use needs a copy."""
    placed = {port.tensor for port in graph.inputs}
    placed |= {node.output for node in graph.nodes if isinstance(node.op, ops.Gather)}
    nodes = []

    def copy_of(name: str, label: str) -> str:
        copy = graph.add_tensor(name, graph.shapes[name], graph.grids[name])
        nodes.append(Node(label, COPY, (name,), copy))
        return copy

    from_input = {port.tensor for port in graph.inputs}
    for node in graph.nodes:
        if isinstance(node.op, ops.Gather) and node.inputs[0] in from_input:
            from_input.add(node.output)
        if isinstance(node.op, ops.Concat):
            parts = []
            for name in node.inputs:
                parts.append(copy_of(name, node.name) if name in placed else name)
                placed.add(name)
            node = replace(node, inputs=tuple(parts))
        nodes.append(node)
    outputs = [
        replace(port, tensor=copy_of(port.tensor, port.name)) if port.tensor in from_input else port
        for port in graph.outputs
    ]
    return replace(graph, outputs=outputs).with_nodes(nodes)


def fold_stems(graph: Graph) -> Graph:
    """Reads the pixels of one stride as a single wider pixel, which fills more of the array's lanes.

    Packed pixels lie the same way in memory either way.
    """
    stems = {port.tensor for port in graph.inputs} & graph.private_tensors()
    nodes = []
    for node in graph.nodes:
        source, op = node.inputs[0], node.op
        if source in stems and isinstance(op, ops.Conv) and op.groups == 1 and graph.grids[source].bits == 8:
            channels, height, width = graph.shapes[source]
            window, fold = op.window, op.window.stride[1]
            if fold > 1 and channels * fold <= LANES and width % fold == 0 and window.dilation[1] == 1:
                lead = -window.pad[1] % fold
                taps = -(-(lead + window.kernel[1]) // fold)
                weight = np.pad(op.weight, [(0, 0)] * 3 + [(lead, taps * fold - lead - window.kernel[1])])
                weight = weight.reshape(*weight.shape[:3], taps, fold).transpose(0, 4, 1, 2, 3)
                pad = (window.pad[0], (window.pad[1] + lead) // fold)
                window = ops.Window((window.kernel[0], taps), (window.stride[0], 1), window.dilation, pad)
                node = replace(node, op=ops.Conv(weight.reshape(len(weight), -1, *window.kernel), op.bias, window))
                graph.shapes[source] = (channels * fold, height, width // fold)
                graph.grids[source] = graph.grids[source].take(np.tile(np.arange(channels), fold))
        nodes.append(node)
    return graph.with_nodes(nodes)


def lower(graph: Graph) -> Graph:
    graph = graph.with_nodes(graph.nodes)
    for rewrite in (pad_to_planes, fold_gathers, select_by_convolution, copy_unplaceable, fold_stems):
        graph = rewrite(graph)
    return graph
