"""A graph as plain objects, which the peers' environment can unpickle without Zynnia."""

from types import SimpleNamespace

import numpy as np

from zynnia.hardware import numbers
from zynnia.ir.graph import Graph, Node
from zynnia.ir.ops import AvgPool, Resize, only_moves


def sampling(op: Resize, source: tuple[int, ...], result: tuple[int, ...]) -> str | None:
    """Which usual way of resizing puts the samples where this one does."""
    size, count = np.array(source), np.array(result)
    start, step = np.ldexp([op.start, op.step], -numbers.POSITION_FRACTION_BITS)
    ratio = size / count
    usual = {
        "asymmetric": (0, ratio),
        "half_pixel": (ratio / 2 - op.bilinear / 2, ratio),
        "align_corners": ((not op.bilinear) / 2, (size - 1) / (count - 1).clip(1)),
    }
    for name, (first, spacing) in usual.items():
        if np.allclose(start, first, atol=1e-3) and np.allclose(step, spacing, atol=1e-5):
            return name
    return None


def layer(graph: Graph, node: Node) -> SimpleNamespace:
    fields = dict(vars(node.op))
    if window := fields.pop("window", None):
        fields |= vars(window)
    if isinstance(node.op, Resize):
        fields["sampling"] = sampling(node.op, graph.shapes[node.inputs[0]][1:], graph.shapes[node.output][1:])
    if scaling := node.scaling:
        shift = scaling.shift.astype(int) + numbers.PRODUCT_SHIFT - numbers.HEADROOM_BITS
        fields["factor"] = np.ldexp(scaling.multiplier, -shift)
    return SimpleNamespace(
        kind=type(node.op).__name__,
        inputs=node.inputs,
        output=node.output,
        slope=float(scaling.leak.sum() / scaling.multiplier.sum()) if scaling and scaling.leaky else None,
        rectified=bool(scaling and scaling.low >= scaling.zero),
        **fields,
    )


def describe(graph: Graph) -> SimpleNamespace:
    """Each tensor gets one scale and zero point, the mean of its channels': neither peer takes more."""
    tensors = {
        name: SimpleNamespace(shape=graph.shapes[name], scale=float(grid.scale.mean()), zero=int(grid.padding.mean()))
        for name, grid in graph.grids.items()
    }
    # TFLite wants one grid on both sides of these, and Vela would pay for a concatenation that rescales.
    for node in graph.nodes:
        if only_moves(node.op) or isinstance(node.op, AvgPool | Resize):
            joined = {(tensors[name].scale, tensors[name].zero) for name in (*node.inputs, node.output)}
            for tensor in tensors.values():
                if (tensor.scale, tensor.zero) in joined:
                    tensor.scale, tensor.zero = max(joined)
    return SimpleNamespace(
        layers=[layer(graph, node) for node in graph.nodes],
        tensors=tensors,
        inputs=[port.tensor for port in graph.inputs],
        outputs=[port.tensor for port in graph.outputs],
    )
