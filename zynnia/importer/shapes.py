"""Importers for the operators that change a tensor's shape on the engine."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from zynnia.hardware.numbers import BLEND_FRACTION_BITS
from zynnia.importer.builder import ONE, Builder, Value, check_size, tensor_shape
from zynnia.importer.call import Call, Importer, finite
from zynnia.importer.elementwise import NO_BOUND
from zynnia.importer.refusals import UnsupportedError
from zynnia.importer.windows import LARGEST_PAD, pair
from zynnia.ir import ops

HALF = Fraction(1, 2)
COORDINATE_MODES = (
    *("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn"),
    *("align_corners", "asymmetric"),
)


def concat(builder: Builder, call: Call) -> Value:
    (axis,) = call.axes(call.get("axis"))
    axes = [0, axis, *(other for other in range(1, len(call.shape)) if other != axis)]
    parts = [builder.transposed(call.value(n), axes if axis else range(1)) for n in range(len(call.inputs))]
    if not axis or any(builder.upright(part)[0] is not part for part in parts):
        raise UnsupportedError("it does not join along the channels", "join feature maps along their channels")
    joined = builder.concat([builder.tensor(part) for part in parts])
    return builder.transposed(
        Value(joined, (1, builder.graph.shapes[joined][0], *parts[0].shape[2:])), np.argsort(axes)
    )


def pad(builder: Builder, call: Call) -> Value:
    value, axes = builder.upright(call.value())
    rank, source, mode = len(value.shape), builder.tensor(value), call.require("mode", "constant", "edge", "reflect")
    edges = np.zeros((2, rank), np.int64)
    edges[:, call.constant(3, default=range(rank))] = call.constant(1, "pads").reshape(2, -1)
    edges, fill = edges[:, axes], call.constant(2, "value", 0).item()
    if value.code:
        fill = (fill - value.code.zero) * value.code.scale
    if edges[:, 0].any() or edges[:, 1:2].min(initial=0) < 0 or edges[:, 2:].max(initial=0) > LARGEST_PAD:
        raise UnsupportedError(f"it pads the batch, crops channels, or adds over {LARGEST_PAD} pixels")
    shape = tuple((value.shape + edges.sum(0)).tolist())
    (channels, *before), (wanted, *size) = builder.graph.shapes[source], tensor_shape(shape)
    start, picks = pair(edges[0, 2:], 0), np.arange(wanted) - edges[0, 1:2].sum()
    if mode == "reflect":
        if (edges >= value.shape + edges.clip(max=0).sum(0)).any():
            raise UnsupportedError("it reflects more than once", "pad by less than the input's size")
        source = builder.gather(source, ops.mirrored(picks, channels))
        source = builder.add(ops.Reflect(start, pair(before, 1)), (source,), tensor_shape(shape))
        return builder.transposed(Value(source, shape), np.argsort(axes))
    source = builder.gather(source, picks.clip(0, channels - 1))
    if mode == "edge" or (fill < -NO_BOUND and wanted == channels):  # for a max pool, to which that is the same
        source = builder.crop(source, (-start[0], -start[1]), (1, 1), pair(size, 1))
        return builder.transposed(Value(source, shape), np.argsort(axes))
    fill = finite(np.full(wanted, fill))
    if wanted != channels or fill.any():  # the engine pads with zeros, so another value is taken off and put back
        keep = ((picks >= 0) & (picks < channels)).astype(np.float32)
        source = builder.add(ops.channelwise(keep, -fill * keep), (source,), builder.graph.shapes[source])
    if start != (0, 0) or size != before:
        source = builder.add(ops.AvgPool(ops.Window(pad=start), ((0, 1), (0, 1))), (source,), tensor_shape(shape))
    if fill.any():
        source = builder.add(ops.channelwise(np.ones_like(fill), fill), (source,), tensor_shape(shape))
    return builder.transposed(Value(source, shape), np.argsort(axes))


def source_line(mode: str, inputs: int, outputs: int, scale: Fraction) -> tuple[Fraction, Fraction]:
    """Output n samples the input at start + n * step."""
    if mode == "align_corners":
        return Fraction(0), Fraction(inputs - 1, max(outputs - 1, 1))
    if mode == "asymmetric" or (mode == "pytorch_half_pixel" and outputs == 1):
        return Fraction(0), 1 / scale
    if mode == "half_pixel_symmetric":
        return HALF / scale - HALF + (inputs - outputs / scale) / 2, 1 / scale
    return HALF / scale - (0 if mode == "tf_half_pixel_for_nn" else HALF), 1 / scale


def fixed_point(start: Fraction, step: Fraction, rounding: str) -> tuple[int, int]:
    """The engine rounds down. Erring towards the side that ties go to keeps them right."""
    if rounding == "linear":
        return round(start * ONE) + (ONE >> BLEND_FRACTION_BITS + 1), round(step * ONE)
    start += {"floor": 0, "ceil": 1}.get(rounding, HALF)
    if rounding in ("floor", "round_prefer_ceil"):
        return math.ceil(start * ONE), math.ceil(step * ONE)
    return math.floor(start * ONE) - 1, math.floor(step * ONE)


def resized_shape(call: Call, old: bool) -> tuple[list[int], list[Fraction]]:
    """The output's shape, and the scale of each axis."""
    shape, axes = list(call.shape), call.get("axes", range(len(call.shape)))
    scales, sizes = [Fraction(1)] * len(shape), None if old else call.constant(3)
    policy = call.require("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    if sizes is None:
        for axis, factor in zip(axes, call.constant(1 if old else 2, "scales").tolist(), strict=True):
            shape[axis], scales[axis] = int(np.float32(shape[axis] * factor)), Fraction(factor).limit_denominator(4096)
        return shape, scales
    for axis, size in zip(axes, sizes.tolist(), strict=True):
        scales[axis] = Fraction(1 if (axis, size) == (0, call.batch) else size, shape[axis])
    common = {"not_larger": min, "not_smaller": max}.get(policy)
    for axis, scale in [(axis, common(scales[a] for a in axes) if common else scales[axis]) for axis in axes]:
        shape[axis], scales[axis] = math.floor(shape[axis] * scale + HALF), scale
    return shape, scales


def resize(builder: Builder, call: Call) -> Value:
    old = call.kind == "Upsample" or call.opset < 11
    bilinear = call.get("mode") == "bilinear" or call.require("mode", "nearest", "linear") == "linear"
    mode = "asymmetric" if old else call.require("coordinate_transformation_mode", *COORDINATE_MODES)
    rounding = "floor" if old else call.get("nearest_mode", "round_prefer_floor")
    for unused in ("cubic_coeff_a", "exclude_outside", "extrapolation_value"):  # for modes that are refused
        call.get(unused)
    value, axes = builder.upright(call.value())
    wanted, factors = resized_shape(call, old)
    shape, scales = tuple(wanted[axis] for axis in axes), [Fraction(1), *(factors[axis] for axis in axes[2:])][-2:]
    if call.get("antialias", 0) and min(scales) < 1:
        raise UnsupportedError("it shrinks with antialiasing", "use AveragePool, or export it with antialias 0")
    if shape[:2] != value.shape[:2]:
        raise UnsupportedError("it resizes the batch or the channels")
    source = builder.tensor(value)
    before, after = builder.graph.shapes[source], tensor_shape(shape)
    check_size(after)
    lines = (source_line(mode, *axis) for axis in zip(before[1:], after[1:], scales, strict=True))
    start, step = zip(*(fixed_point(*line, "linear" if bilinear else rounding) for line in lines), strict=True)
    result = Value(builder.add(ops.Resize(bilinear, start, step), (source,), after), shape)
    return builder.transposed(result, np.argsort(axes))


IMPORTERS: dict[str, Importer] = {"Concat": concat, "Pad": pad, "Resize": resize, "Upsample": resize}
