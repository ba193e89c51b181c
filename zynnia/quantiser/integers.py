"""Gives each node its integer weights and its output stage's settings."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import torch

from zynnia.hardware.numbers import BLEND_FRACTION_BITS, SUM_BITS, TABLE_SEGMENTS
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Graph, Grid, Node
from zynnia.ir.scaling import Scaling, pooling_unit, scaling_for
from zynnia.quantiser.statistics import Statistics

# The largest 16-bit weight whose two digits are both signed bytes.
WEIGHT_LIMITS = {8: 127, 16: 127 * 256 + 127}
ADD_WEIGHT = 1 << 21


def output_scaling(real: np.ndarray | float, grid: Grid, activation: Activation | None) -> Scaling:
    """For sums whose unit is `real`. A single factor is for a tensor with a single scale."""
    activation, count = activation or Activation(), np.size(real)
    slopes = 1.0 if activation.slopes is None else activation.slopes[:count]
    zero, finest = int(grid.zero[0]), grid.scale.min()
    low, high = np.rint(np.array([activation.low, activation.high]) / finest + zero).clip(*grid.limits)
    return replace(scaling_for(real / grid.scale[:count], grid.bits, zero, slopes), low=int(low), high=int(high))


def quantise_conv(op: ops.Conv, source: Grid, mean: np.ndarray, result: Grid, bits: int) -> tuple[ops.Conv, np.ndarray]:
    """The integer operator, and the real value of one unit of each output's sum."""

    def per_input(values: np.ndarray) -> np.ndarray:
        return values.reshape(op.groups, -1).repeat(len(op.weight) // op.groups, 0)

    weight = op.weight * per_input(source.scale)[..., None, None]
    magnitudes = np.abs(weight).reshape(len(weight), -1)
    # No sum can wrap, whatever the input. This is also what saves the bias of a dead channel.
    swing = 2.0**source.bits + np.abs(source.zero).max()
    worst = np.abs(op.bias) + magnitudes.sum(1) * swing
    room = 2.0 ** (SUM_BITS - 1) - 1.5 * swing * magnitudes.shape[1]
    unit = np.maximum.reduce([magnitudes.max(1) / WEIGHT_LIMITS[bits], worst / room, result.scale * 2.0**-30])
    integers = np.rint(weight / unit[:, None, None, None])
    # Rounding the weights moves the mean output by a known amount, which the bias takes back.
    drift = (integers.sum((2, 3)) - weight.sum((2, 3)) / unit[:, None]) * per_input(mean / source.scale)
    bias = op.bias / unit - (integers.sum((2, 3)) * per_input(source.zero) + drift).sum(1)
    return replace(op, weight=integers.astype(f"int{bits}"), bias=np.rint(bias).astype(np.int64)), unit


def tabulate(op: ops.Function, source: Grid, result: Grid) -> ops.Table:
    steps = source.limits[0] + np.arange(TABLE_SEGMENTS + 1) * 2.0 ** (source.bits - 8)
    values = op.apply(torch.tensor((steps - source.zero[0]) * source.scale[0])).numpy()
    knots = (values / result.scale[0] + result.zero[0]) * 2.0 ** (16 - result.bits)
    return ops.Table(np.rint(knots).clip(-(1 << 15), (1 << 15) - 1).astype(np.int16))


def quantise_node(node: Node, grids: Mapping[str, Grid], statistics: Statistics, weight_bits: int) -> Node:
    op, result, sources = node.op, grids[node.output], [grids[name] for name in node.inputs]
    steps = [grid.scale[0] * 2.0 ** (grid.bits - 16) for grid in sources]  # of the vector unit's operands
    unit: np.ndarray | float
    match op:
        case _ if ops.only_moves(op):
            return node
        case ops.Function():
            return replace(
                node,
                op=tabulate(op, sources[0], result),
                scaling=scaling_for(2.0 ** (result.bits - 24), result.bits, 0),
            )
        case ops.Conv():
            op, unit = quantise_conv(op, sources[0], statistics.mean, result, weight_bits)
        case ops.Add():
            real = np.multiply(op.weights, steps)
            unit = np.abs(real).max() / ADD_WEIGHT
            op = ops.Add((round(real[0] / unit), round(real[1] / unit)))
        case ops.Mul():
            unit = steps[0] * steps[1]
        case ops.AvgPool():
            unit = steps[0] / pooling_unit(op)
        case ops.Resize():
            unit = steps[0] / (1 << 2 * BLEND_FRACTION_BITS)
        case _:  # arg-max gives its number as a high byte
            unit = 1 / 256
    return replace(node, op=op, activation=None, scaling=output_scaling(unit, result, node.activation))


def to_integers(
    graph: Graph, grids: dict[str, Grid], statistics: Mapping[str, Statistics], wide_weights: Collection[str]
) -> Graph:
    """`wide_weights` names convolutions by their outputs."""
    nodes = [
        quantise_node(node, grids, statistics[node.inputs[0]], 16 if node.output in wide_weights else 8)
        for node in graph.nodes
    ]
    return replace(graph, nodes=nodes, grids=grids)
