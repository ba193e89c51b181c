"""Which unit runs a layer, and exact rewrites that share the work better between the two."""

from dataclasses import dataclass, replace

import numpy as np

from zynnia.hardware.devices import Device
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node
from zynnia.ir.scaling import Scaling, scaling_for

BUSY_ARRAY = 64  # weights for each input, from which a dense layer takes about as long as conv3x3


@dataclass(frozen=True, eq=False)
class MappedScaling(Scaling):
    entries: bytes  # what the output stage turns each byte into


@dataclass(frozen=True)
class PartialAvgPool(ops.AvgPool):
    whole: ops.AvgPool  # whose weights it uses


class CentreTap(ops.Conv):
    """A 3x3 depthwise kernel that is zero but for its centre, and so needs no neighbours."""


def is_depthwise(op: ops.Op) -> bool:
    return isinstance(op, ops.Conv) and op.weight.shape[:2] == (op.groups, 1)


def fits_conv3x3(graph: Graph, layer: Node) -> bool:
    op, grid = layer.op, graph.grids[layer.inputs[0]]
    return (
        isinstance(op, ops.Conv)
        and op.weight.shape == (op.groups, 1, 3, 3)
        and op.weight.dtype == np.int8
        and max(op.window.stride) <= 2
        and op.window.dilation == (1, 1)
        and grid.bits == 8
        and len(set(grid.padding)) == 1
    )


def fits_max3x3(graph: Graph, layer: Node, device: Device) -> bool:
    op, narrow = layer.op, graph.grids[layer.output].bits == 8 and not device.compact
    return narrow and isinstance(op, ops.MaxPool) and op.window.kernel == (3, 3) and max(op.window.stride) <= 2


def fuse_tables(graph: Graph) -> Graph:
    """A table from 8 bits to 8 is a map of bytes, which the layer before it can apply on the way out."""
    private, made = graph.private_tensors(), dict[str, Node]()
    for node in graph.nodes:
        before = made.get(node.inputs[0])
        narrow = all(graph.grids[name].bits == 8 for name in (node.inputs[0], node.output))
        fusable = narrow and before and before.output in private and type(before.scaling) is Scaling
        if fusable and before and isinstance(node.op, ops.Table):
            results = (node.op.knots[:-1].astype(np.int32) + 128 >> 8).clip(-128, 127).astype(np.int8)
            scaling = MappedScaling(**vars(before.scaling), entries=np.roll(results, 128).tobytes())
            node = replace(before, output=node.output, scaling=scaling)
        made[node.output] = node
    return graph.with_nodes(list(made.values()))


def sum_rows_on_array(graph: Graph) -> Graph:
    """Behind a layer that keeps the vector unit busy, the idle array starts a wide average pool.

    It adds runs of pixels into 16 bits, exactly, and three times as fast. The pool then weighs those.
    """
    makers, nodes = graph.makers(), []
    for node in graph.nodes:
        op, source = node.op, node.inputs[0]
        (channels, height, width), maker = graph.shapes[source], makers.get(source)
        run = next((run for run in (7, 5, 9, 11, 13, 3, 4) if width % run == 0), None)
        if isinstance(op, ops.AvgPool) and run and maker and fits_conv3x3(graph, maker) and node.scaling:
            grid, window, shift = graph.grids[source], op.window, node.scaling.shift - 8
            whole_rows = window.kernel[1] == width and window.pad[1] == 0 and op.counted[1] == (0, width)
            if (
                whole_rows
                and graph.shapes[node.output][2] == 1
                and grid.bits == 8
                and height * width > 64
                and shift >= 0
            ):
                sums = graph.add_tensor(source, (channels, height, width // run), Grid(16, grid.scale, 0 * grid.zero))
                ones, runs = np.ones((channels, 1, 1, run), np.int8), ops.Window((1, run), (1, run))
                adder = ops.Conv(ones, -run * grid.padding, runs, channels)
                nodes.append(Node(node.name, adder, (source,), sums, scaling=scaling_for(np.ones(channels), 16, 0)))
                narrow = replace(window, kernel=(window.kernel[0], width // run))
                pool = PartialAvgPool(narrow, (op.counted[0], (0, width // run)), op)
                node = replace(node, op=pool, inputs=(sums,), scaling=replace(node.scaling, shift=shift))
        nodes.append(node)
    return graph.with_nodes(nodes)


def scale_on_vector_unit(graph: Graph) -> Graph:
    """A batch norm before a large dense layer runs beside it through conv3x3, and leaves it the array."""
    readers, nodes = graph.consumers(), []
    for node in graph.nodes:
        op, after = node.op, [reader.op for reader in readers[node.output]]
        load = sum(dense.weight[:, 0].size for dense in after if isinstance(dense, ops.Conv) and dense.groups == 1)
        same = graph.shapes[node.inputs[0]] == graph.shapes[node.output]
        if isinstance(op, ops.Conv) and is_depthwise(op) and op.window == ops.Window() and same and load >= BUSY_ARRAY:
            weight = np.pad(op.weight, [(0, 0), (0, 0), (1, 1), (1, 1)])
            widened = replace(node, op=CentreTap(weight, op.bias, ops.Window((3, 3), pad=(1, 1)), op.groups))
            node = widened if fits_conv3x3(graph, widened) else node
        nodes.append(node)
    return graph.with_nodes(nodes)


def balance(graph: Graph, device: Device) -> Graph:
    graph = fuse_tables(graph) if device.lookup_tables else graph
    return scale_on_vector_unit(sum_rows_on_array(graph))
