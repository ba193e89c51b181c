"""Functions as tables of 256 segments.

That is exact for 8 bits. With 16, a wide range makes the segments too coarse for channels that
stay near zero, so a function such as hard-swish can become x times a table of f(x) / x.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from zynnia.hardware.numbers import TABLE_SEGMENTS
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node

NEAR_ZERO = 1e-6
STEEPEST_GATE = 4.0


def values_at(op: ops.Function, points: np.ndarray) -> np.ndarray:
    """Zero wherever the function is not defined."""
    return np.nan_to_num(op.apply(torch.from_numpy(points)).numpy(), posinf=0, neginf=0)


def knot_points(source: Grid) -> np.ndarray:
    steps = source.limits[0] + np.arange(TABLE_SEGMENTS + 1) * 2.0 ** (source.bits - 8)
    return (steps - source.zero[0]) * source.scale[0]


def tabulate(op: ops.Function, source: Grid, result: Grid) -> ops.Table:
    knots = (values_at(op, knot_points(source)) / result.scale[0] + result.zero[0]) * 2.0 ** (16 - result.bits)
    return ops.Table(np.rint(knots).clip(-(1 << 15), (1 << 15) - 1).astype(np.int16))


def gate_of(op: ops.Function) -> ops.Function | None:
    """f(x) / x, if that is as tame as the gate of a swish."""

    def gate(x: torch.Tensor) -> torch.Tensor:
        x = torch.where(x.abs() < NEAR_ZERO, NEAR_ZERO, x)
        return op.apply(x) / x

    left, right, *far = values_at(ops.Function(gate), np.array([-NEAR_ZERO, NEAR_ZERO, -100, 100]))
    tame = abs(left - right) < 1e-3 and max(abs(right), abs(far[1])) <= STEEPEST_GATE and abs(far[0]) < NEAR_ZERO
    return ops.Function(gate) if tame and abs(far[1]) > 1 / STEEPEST_GATE**2 else None


def interpolation_noise(op: ops.Function, source: Grid, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The mean squared error of the table, around where each channel's values lie."""
    knots = knot_points(source)
    points = (mean[:, None] + np.sqrt(variance)[:, None] * np.linspace(-1.7, 1.7, 32)).clip(knots[0], knots[-1])
    return np.square(np.interp(points, knots, values_at(op, knots)) - values_at(op, points)).mean(1)


def as_gated(graph: Graph, node: Node) -> list[Node]:
    """The node as a gate and a product. The graph must have its grids, and gains the gate's tensor."""
    source, channels = graph.grids[node.inputs[0]], graph.shapes[node.output][0]
    if not isinstance(node.op, ops.Function) or source.bits == 8 or not (gate := gate_of(node.op)):
        return [node]
    step = max(np.abs(values_at(gate, knot_points(source))).max(), NEAR_ZERO) / (2**15 - 1)
    grid = Grid(16, np.full(channels, step), np.zeros(channels))
    name = graph.add_tensor(node.output, graph.shapes[node.output], grid)
    return [replace(node, op=gate, output=name), replace(node, op=ops.Mul(), inputs=(node.inputs[0], name))]
