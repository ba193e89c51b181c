"""Importers for what takes in whole rows, columns or channels, whatever shape the model has given them."""

from __future__ import annotations

import math

import numpy as np

from zynnia.importer.builder import Builder, Value
from zynnia.importer.call import Call, Importer
from zynnia.importer.elementwise import affine
from zynnia.importer.refusals import UnsupportedError
from zynnia.importer.windows import add_conv, add_pool
from zynnia.ir import ops
from zynnia.ir.graph import Shape

MOST_CLASSES = 256


def reduction(
    builder: Builder, value: Value, axes: tuple[int, ...], keep: bool, is_max: bool = False
) -> tuple[Value, Shape, np.ndarray]:
    """The value to reduce, its tensor's shape afterwards, and the elements of that which the result has.

    A view's pixels may be its tensor's channels, so nothing is refused until the view has been arranged.
    """
    shape = builder.graph.shapes[value.tensor]
    wanted = [1 if axis in axes else size for axis, size in enumerate(value.shape) if keep or axis not in axes]
    groups = np.moveaxis(value.elements, axes, range(-len(axes), 0)).reshape(math.prod(wanted), -1)
    places = np.unravel_index(groups, shape)
    channels, height, width = (1 if (at != at[:, :1]).any() else size for at, size in zip(places, shape, strict=True))
    partial = channels * height * width != len(groups)
    if partial or (is_max and channels != shape[0]):
        if (arranged := builder.arranged(value)).tensor != value.tensor:
            return reduction(builder, arranged, axes, keep, is_max)
        if partial:
            raise UnsupportedError("it takes in only parts of rows, columns or channels", "use a pooling layer")
        raise UnsupportedError("it takes the maximum over channels", "use their mean, or a 1x1 convolution")
    firsts = np.ravel_multi_index([at[:, 0] for at in places], (channels, height, width), mode="clip")
    return value, (channels, height, width), firsts.reshape(wanted)


def reduce(builder: Builder, call: Call) -> Value:
    value, whole_map = builder.whole(call.value()), call.kind.startswith("Global")
    axes = tuple(range(2, len(value.shape))) if whole_map else call.reduced_axes()
    is_max = "Max" in call.kind
    value, reduced, elements = reduction(builder, value, axes, whole_map or call.get("keepdims", 1), is_max)
    tensor, (channels, height, width) = value.tensor, builder.graph.shapes[value.tensor]
    kernel = (height // reduced[1], width // reduced[2])
    if kernel != (1, 1):
        counted = None if is_max else ((0, height), (0, width))
        tensor = add_pool(builder, tensor, ops.Window(kernel), counted, reduced[1:])
    if channels != reduced[0]:
        mean = ops.Conv(np.full((1, channels, 1, 1), 1 / channels, np.float32), np.zeros(1, np.float32))
        tensor = add_conv(builder, mean, tensor, reduced[1:])
    result = builder.rearranged(tensor, elements)
    return affine(builder, result, math.prod(value.shape) / elements.size) if call.kind == "ReduceSum" else result


def arg_max(builder: Builder, call: Call) -> Value:
    call.require("select_last_index", 0)
    (axis,) = call.axes(call.get("axis", 0))
    value = builder.arranged(call.value())
    channels, height, width = builder.graph.shapes[value.tensor]
    numbers = np.moveaxis(value.elements, axis, -1) // (height * width)
    if value.shape[axis] != channels or (numbers != np.arange(channels)).any() or channels > MOST_CLASSES:
        raise UnsupportedError(f"it is not over channels, or they are more than {MOST_CLASSES}")
    _, reduced, elements = reduction(builder, value, (axis,), call.get("keepdims", 1))
    return builder.rearranged(builder.add(ops.ArgMax(), (value.tensor,), reduced), elements)


IMPORTERS: dict[str, Importer] = {
    "ArgMax": arg_max,
    **dict.fromkeys(["GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax", "ReduceSum"], reduce),
}
