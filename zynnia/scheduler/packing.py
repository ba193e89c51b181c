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


def pack_groups(op: ops.Conv, scaling: Scaling, width: int, wide_input: bool) -> list[Group]:
    # The array takes a 16-bit value less 128, since it needs the low byte signed.
    scales = scale_words(op.bias + 128 * wide_input * weight_sums(op), scaling)
    headers = [scales, scaling.leak.astype(np.int64).view(np.uint64)] if scaling.leaky else [scales]
    groups = []
    for start in range(0, len(op.weight), width):
        planes, weight = ungrouped(op, range(start, min(start + width, len(op.weight))))
        weight = padded(weight, width).transpose(3, 4, 1, 0, 2).reshape(-1, width, LANES)
        if weight.dtype == np.int16:
            weight = np.concatenate([weight.astype(np.int32) + 128 >> 8, weight.astype(np.int8)])
        header = np.stack([padded(words[start : start + width], width) for words in headers])
        groups.append(Group(planes, len(weight), np.concatenate([header, as_words(weight)])))
    return groups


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
