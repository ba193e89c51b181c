"""Importers for the operators that change a tensor's shape on the engine."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from zynnia.hardware.numbers import BLEND_FRACTION_BITS
from zynnia.importer.builder import ONE, Builder, UnsupportedError, Value, tensor_shape
from zynnia.importer.call import Call, Importer
from zynnia.importer.windows import LARGEST_PAD, pair
from zynnia.ir import ops

MOST_CLASSES = 256
HALF = Fraction(1, 2)


def concat(builder: Builder, call: Call) -> Value:
    first = call.value()
    if call.get("axis") % len(first.shape) != 1:
        raise UnsupportedError("it joins along rows or columns, not along channels")
    parts = tuple(builder.tensor(operand) for operand in call.inputs)
    shape = (1, sum(builder.graph.shapes[part][0] for part in parts), *first.shape[2:])
    return Value(builder.add(ops.Concat(), parts, tensor_shape(shape)), shape)


def pad(builder: Builder, call: Call) -> Value:
    value = call.value()
    rank, source, mode = len(value.shape), builder.tensor(value), call.require("mode", "constant", "edge")
    edges = np.zeros((2, rank), np.int64)
    edges[:, call.constant(3, default=range(rank))] = call.constant(1, "pads").reshape(2, -1)
    if call.constant(2, "value", 0).any() and mode == "constant":
        raise UnsupportedError("it pads with a value other than zero")
    if edges[:, 0].any() or edges[:, 1].min() < 0 or edges[:, 2:].max(initial=0) > LARGEST_PAD:
        raise UnsupportedError(f"it pads the batch, crops channels, or adds over {LARGEST_PAD} pixels")
    shape = tuple((value.shape + edges.sum(0)).tolist())
    (channels, *before), size, start = (
        builder.graph.shapes[source],
        tensor_shape(shape)[1:],
        pair(edges[0, 2:], 0),
    )
    picks = np.arange(shape[1]) - edges[0, 1]
    source = builder.gather(source, picks.clip(0, channels - 1))
    if mode == "edge":
        return Value(builder.crop(source, (-start[0], -start[1]), (1, 1), size), shape)
    if shape[1] != channels:
        keep = ((picks >= 0) & (picks < channels)).astype(np.float32)
        source = builder.add(ops.channelwise(keep, 0 * keep), (source,), builder.graph.shapes[source])
    if start != (0, 0) or list(size) != before:
        source = builder.add(ops.AvgPool(ops.Window(pad=start), ((0, 1), (0, 1))), (source,), (shape[1], *size))
    return Value(source, shape)


def source_line(mode: str, inputs: int, outputs: int, scale: Fraction) -> tuple[Fraction, Fraction]:
    """Output n samples the input at start + n * step."""
    if mode == "align_corners":
        return Fraction(0), Fraction(inputs - 1, max(outputs - 1, 1))
    if mode == "asymmetric" or (mode == "pytorch_half_pixel" and outputs == 1):
        return Fraction(0), 1 / scale
    return HALF / scale - (0 if mode == "tf_half_pixel_for_nn" else HALF), 1 / scale


def fixed_point(start: Fraction, step: Fraction, rounding: str) -> tuple[int, int]:
    """The engine rounds down. Erring towards the side that ties go to keeps them right."""
    if rounding == "linear":
        return round(start * ONE) + (ONE >> BLEND_FRACTION_BITS + 1), round(step * ONE)
    start += {"floor": 0, "ceil": 1}.get(rounding, HALF)
    if rounding in ("floor", "round_prefer_ceil"):
        return math.ceil(start * ONE), math.ceil(step * ONE)
    return math.floor(start * ONE) - 1, math.floor(step * ONE)


def resize(builder: Builder, call: Call) -> Value:
    value, old = call.value(), call.kind == "Upsample" or call.opset < 11
    source, bilinear = (
        builder.tensor(value),
        call.require("mode", "nearest", "linear", "bilinear") != "nearest",
    )
    modes = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn")
    mode = "asymmetric" if old else call.require("coordinate_transformation_mode", *modes)
    rounding = "floor" if old else call.get("nearest_mode", "round_prefer_floor")
    call.require("antialias", 0)
    call.require("keep_aspect_ratio_policy", "stretch")
    for unused in ("cubic_coeff_a", "exclude_outside", "extrapolation_value"):  # for modes that are refused
        call.get(unused)

    shape, axes = list(value.shape), call.get("axes", range(len(value.shape)))
    scales, sizes = [Fraction(1)] * len(shape), None if old else call.constant(3)
    for place, axis in enumerate(axes):
        if sizes is None:
            factor = float(call.constant(1 if old else 2, "scales")[place])
            shape[axis], scales[axis] = (
                int(np.float32(shape[axis] * factor)),
                Fraction(factor).limit_denominator(4096),
            )
        else:
            shape[axis], scales[axis] = int(sizes[place]), Fraction(int(sizes[place]), shape[axis])
    if shape[:2] != list(value.shape[:2]):
        raise UnsupportedError("it resizes the batch or the channels")
    before, after = builder.graph.shapes[source], tensor_shape(tuple(shape))
    lines = (
        source_line(mode, *axis) for axis in zip(before[1:], after[1:], [Fraction(1), *scales[2:]][-2:], strict=True)
    )
    start, step = zip(*(fixed_point(*line, "linear" if bilinear else rounding) for line in lines), strict=True)
    return Value(builder.add(ops.Resize(bilinear, start, step), (source,), after), tuple(shape))


def arg_max(builder: Builder, call: Call) -> Value:
    value = call.value()
    call.require("select_last_index", 0)
    if call.get("axis", 0) % len(value.shape) != 1 or value.shape[1] > MOST_CLASSES:
        raise UnsupportedError(f"it is not over channels, or they are more than {MOST_CLASSES}")
    result = builder.add(ops.ArgMax(), (builder.tensor(value),), (1, *tensor_shape(value.shape)[1:]))
    return Value(result, (1, *[1] * call.get("keepdims", 1), *value.shape[2:]))


IMPORTERS: dict[str, Importer] = {
    "Concat": concat,
    "Pad": pad,
    "Resize": resize,
    "Upsample": resize,
    "ArgMax": arg_max,
}
