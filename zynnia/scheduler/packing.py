"""A layer's constants, as the bytes that the array, conv3x3 and the table take."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from zynnia.hardware.commands import SCALE
from zynnia.hardware.devices import LANES
from zynnia.ir import ops
from zynnia.ir.scaling import Scaling
from zynnia.scheduler.lower import planes_for


@dataclass(frozen=True)
class Group:
    """As many outputs as the array makes at once."""

    planes: range  # the input planes that have weights, counting eight channels as one
    steps: int  # for each digit of the input
    rows: np.ndarray  # of the weight buffer: scales, leaks if any, then weights


def padded(values: np.ndarray, length: int) -> np.ndarray:
    return np.pad(values, [(0, length - len(values))] + [(0, 0)] * (values.ndim - 1))


def scale_words(bias: np.ndarray, scaling: Scaling) -> np.ndarray:
    words, position = np.zeros(len(bias), np.uint64), 0
    values = {"bias": bias, "shift": scaling.shift, "multiplier": scaling.multiplier}
    for name, width in SCALE.fields.items():
        words |= (values[name].astype(np.int64) & (1 << width) - 1).astype(np.uint64) << np.uint64(position)
        position += width
    return words


def as_words(lanes: np.ndarray) -> np.ndarray:
    """Eight bytes on the last axis become one word."""
    return np.ascontiguousarray(lanes, np.int8).view(np.uint64)[..., 0]


def weight_sums(op: ops.Conv) -> np.ndarray:
    return op.weight.sum((1, 2, 3), dtype=np.int64)


def ungrouped(op: ops.Conv, outputs: range) -> tuple[range, np.ndarray]:
    """Some outputs' weights over just the input planes that they use."""
    inputs = op.weight.shape[1]
    starts = np.array(outputs) // (len(op.weight) // op.groups) * inputs
    first = int(starts[0]) // LANES
    weight = np.zeros(
        (len(outputs), (planes_for(starts[-1] + inputs) - first) * LANES, *op.window.kernel), op.weight.dtype
    )
    for row, start in enumerate(starts - first * LANES):
        weight[row, start : start + inputs] = op.weight[outputs[row]]
    weight = weight.reshape(len(outputs), -1, LANES, *op.window.kernel)
    used = np.flatnonzero(weight.any((0, 2, 3, 4))).tolist() or [0]
    return range(first + used[0], first + used[-1] + 1), weight[:, used[0] : used[-1] + 1]


def digits(steps: np.ndarray) -> np.ndarray:
    """16-bit weights take all their steps twice: high digits, then low ones, both signed."""
    return (
        steps if steps.dtype == np.int8 else np.concatenate([steps.astype(np.int32) + 128 >> 8, steps.astype(np.int8)])
    )


def headers(op: ops.Conv, scaling: Scaling, wide_input: bool) -> np.ndarray:
    """For each output its scale, and its leak if there are any."""
    # The array takes a 16-bit value less 128, since it needs the low byte signed.
    scales = scale_words(op.bias + 128 * wide_input * weight_sums(op), scaling)
    return np.stack([scales, scaling.leak.astype(np.int64).view(np.uint64)] if scaling.leaky else [scales], 1)


def pack_groups(op: ops.Conv, scaling: Scaling, width: int, wide_input: bool) -> list[Group]:
    header, groups = headers(op, scaling, wide_input), []
    for start in range(0, len(op.weight), width):
        planes, weight = ungrouped(op, range(start, min(start + width, len(op.weight))))
        steps = as_words(digits(padded(weight, width).transpose(3, 4, 1, 0, 2).reshape(-1, width, LANES)))
        groups.append(
            Group(planes, len(steps), np.concatenate([padded(header[start : start + width], width).T, steps]))
        )
    return groups


def pack_diagonals(op: ops.Conv, scaling: Scaling, width: int, wide_input: bool, stacked: int) -> list[Group]:
    """Depthwise: a group is one plane, and its eights of outputs are `stacked` rows under one tall kernel."""
    planes, words, stride = planes_for(len(op.weight)), width // LANES, op.window.stride[0]
    taps = padded(op.weight[:, 0], planes * LANES).reshape(planes, LANES, *op.window.kernel).transpose(2, 3, 0, 1)
    tall = np.zeros((len(taps) + (stacked - 1) * stride, taps.shape[1], planes, words, LANES), taps.dtype)
    for row in range(stacked):
        tall[row * stride : row * stride + len(taps), :, :, row] = taps
    steps = as_words(digits(tall.reshape(-1, planes, words, LANES)))
    rows = padded(steps, -(-len(steps) // 8) * 8).transpose(1, 0, 2).reshape(planes, -1, width)
    header = padded(headers(op, scaling, wide_input), planes * LANES).reshape(planes, LANES, -1).transpose(0, 2, 1)
    rows = np.concatenate([np.tile(header, words), rows], 1)
    return [Group(range(plane, plane + 1), len(steps), rows[plane]) for plane in range(planes)]


def pack_depthwise(op: ops.Conv, scaling: Scaling) -> np.ndarray:
    """A row for each plane: leaks if any, scales, nine taps and a spare word."""
    channels = planes_for(len(op.weight)) * LANES
    # conv3x3 takes each value plus 128.
    columns = [scale_words(op.bias - 128 * weight_sums(op), scaling)]
    if scaling.leaky:
        columns.insert(0, scaling.leak.astype(np.int64).view(np.uint64))
    taps = np.pad(padded(op.weight.reshape(-1, 9), channels), [(0, 0), (0, 1)])
    weights = as_words(taps.reshape(-1, LANES, 10).transpose(0, 2, 1))
    return np.concatenate([*(padded(words, channels).reshape(-1, LANES) for words in columns), weights], 1)


def pack_table(op: ops.Table) -> np.ndarray:
    knots = op.knots.astype(np.int64)
    return ((np.diff(knots) & 0x1FFFF) << 16 | knots[:-1] & 0xFFFF).astype(np.uint64)
