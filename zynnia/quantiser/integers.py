"""Gives each node its integer weights and its output stage's settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from zynnia.hardware.numbers import BLEND_FRACTION_BITS, HEADROOM_BITS, SUM_BITS
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Grid, Node
from zynnia.ir.scaling import Scaling, pooling_unit, scaling_for
from zynnia.quantiser.feedback import Moments, feedback_factors, round_with_feedback
from zynnia.quantiser.tables import tabulate

# The largest 16-bit weight whose two digits are both signed bytes.
WEIGHT_LIMITS = {8: 127, 16: 127 * 256 + 127}
LARGEST_NUDGE = 16  # bits; the room kept in a sum takes this much
ADD_WEIGHT = 1 << 21


def output_scaling(real: np.ndarray | float, grid: Grid, activation: Activation | None) -> Scaling:
    """For sums whose unit is `real`. A single factor is for a tensor with a single scale."""
    activation, count = activation or Activation(), np.size(real)
    slopes = 1.0 if activation.slopes is None else activation.slopes[:count]
    zero, finest = int(grid.zero[0]), grid.scale.min()
    low, high = np.rint(np.array([activation.low, activation.high]) / finest + zero).clip(*grid.limits)
    return replace(scaling_for(real / grid.scale[:count], grid.bits, zero, slopes), low=int(low), high=int(high))


def per_input(op: ops.Conv, values: np.ndarray) -> np.ndarray:
    """A value for each input channel, laid out as the weights' first two axes are."""
    return values.reshape(op.groups, -1).repeat(len(op.weight) // op.groups, 0)


def stated_steps(magnitudes: np.ndarray) -> np.ndarray | None:
    """For weights that were quantised before, a count of steps to each output's largest that keeps them exact."""
    shares = magnitudes / magnitudes.max(1, keepdims=True).clip(np.finfo(np.float64).tiny)
    steps, unsettled = np.zeros(len(shares)), np.arange(len(shares))

    def whole(values: np.ndarray) -> np.ndarray:
        return (np.abs(values - np.rint(values)) < 1e-3).all(1)

    for count in (*range(127, 63, -1), *range(128, 256)):  # a smaller count has a multiple among these
        likely = unsettled[whole(shares[unsettled, :16] * count)]
        steps[likely[whole(shares[likely] * count)]] = count
        if not len(unsettled := np.flatnonzero(steps == 0)):
            return steps
    return None


@dataclass(frozen=True)
class Weighing:
    """How to round a convolution's weights."""

    mean: np.ndarray  # of each input channel
    bits: int = 8
    widest_stated: int = 0  # weights that the model gives as integers stay exact, if they fit in this many bits
    moments: Moments | None = None


def quantise_conv(op: ops.Conv, source: Grid, result: Grid, weighing: Weighing) -> tuple[ops.Conv, np.ndarray]:
    """The integer operator, and the real value of one unit of each output's sum."""
    bits, widest_stated, moments = weighing.bits, weighing.widest_stated, weighing.moments
    weight = op.weight * per_input(op, source.scale)[..., None, None]
    magnitudes = np.abs(weight).reshape(len(weight), -1)
    steps: np.ndarray | int = WEIGHT_LIMITS[bits]
    if widest_stated and bits == 8 and (stated := stated_steps(magnitudes)) is not None:
        fits = (stated <= 127) | ((stated == 128) & (weight.max((1, 2, 3)) < magnitudes.max(1)))
        bits, moments = 8 if fits.all() else widest_stated, None
        steps = np.where(fits | (bits == 16), stated, steps)
    # No sum can wrap, whatever the input. This is also what saves the bias of a dead channel.
    swing = 2.0**source.bits + np.abs(source.zero).max()
    worst = np.abs(op.bias) + magnitudes.sum(1) * swing
    room = 2.0 ** (SUM_BITS - 1) - 4 * swing * magnitudes.shape[1] - 2.0**LARGEST_NUDGE
    unit = np.maximum.reduce([magnitudes.max(1) / steps, worst / room, result.scale * 2.0**-30])
    integers = np.rint(weight / unit[:, None, None, None])
    if moments and bits == 8:
        factors = feedback_factors(moments, source.scale)
        integers = round_with_feedback(weight / unit[:, None, None, None], op.groups, factors, WEIGHT_LIMITS[8])
    # Rounding the weights moves the mean output by a known amount, which the bias takes back.
    drift = (integers.sum((2, 3)) - weight.sum((2, 3)) / unit[:, None]) * per_input(op, weighing.mean / source.scale)
    bias = op.bias / unit - (integers.sum((2, 3)) * per_input(op, source.zero) + drift).sum(1)
    return replace(op, weight=integers.astype(f"int{bits}"), bias=np.rint(bias).astype(np.int64)), unit


def quantise_node(node: Node, grids: Mapping[str, Grid], weighing: Weighing) -> Node:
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
            op, unit = quantise_conv(op, sources[0], result, weighing)
            # The output stage's shift rounds down, by half its step on average.
            shift = output_scaling(unit, result, node.activation).shift.astype(np.int64)
            op = replace(op, bias=op.bias + (1 << (shift - HEADROOM_BITS).clip(0, LARGEST_NUDGE) >> 1))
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
