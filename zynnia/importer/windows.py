"""Importers for convolution, linear layers and pooling."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from zynnia.hardware.commands import DILATION_BITS, KERNEL_BITS, STRIDE_BITS
from zynnia.importer.builder import Builder, UnsupportedError, Value
from zynnia.importer.call import Call, Importer
from zynnia.ir import ops
from zynnia.ir.ops import Pair, Window

LARGEST_KERNEL = 1 << KERNEL_BITS
LARGEST_PAD = 256
POOL_TAPS = 1024  # a larger window pools its rows first, so that it need not fit on chip


def pair(values: object, default: int) -> Pair:
    """A one-dimensional layer is one row."""
    given = [] if values is None else np.asarray(values).tolist()
    if len(given) > 2:
        raise UnsupportedError("it has more than two spatial dimensions")
    y, x = (default, default, *given)[-2:]
    return y, x


def spatial(source: Value, tensor: str, builder: Builder) -> Value:
    channels, *size = builder.graph.shapes[tensor]
    return Value(tensor, (1, channels, *size[4 - len(source.shape) :]))


def explicit_pads(call: Call) -> tuple[Pair, Pair]:
    pads = call.get("pads", [])
    return pair(pads[: len(pads) // 2], 0), pair(pads[len(pads) // 2 :], 0)


def halves(totals: list[int], mode: str) -> tuple[Pair, Pair]:
    before = pair([(total + (mode != "SAME_UPPER")) // 2 for total in totals], 0)
    return before, (totals[0] - before[0], totals[1] - before[1])


def read_window(call: Call, kernel: Pair, size: Pair, ceil: bool = False) -> tuple[Window, Pair, Pair]:
    """The window, the padding at the far edges, and the output's size."""
    window = Window(kernel, pair(call.get("strides"), 1), pair(call.get("dilations"), 1))
    before, after = explicit_pads(call)
    if (mode := call.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")).startswith("SAME"):
        last = [(size[axis] - 1) // window.stride[axis] * window.stride[axis] for axis in (0, 1)]
        before, after = halves([max(0, last[axis] + window.reach(axis) - size[axis]) for axis in (0, 1)], mode)
    outputs = []
    for axis, stride in enumerate(window.stride):
        slack = size[axis] + before[axis] + after[axis] - window.reach(axis)
        count = (-(-slack // stride) if ceil else slack // stride) + 1
        outputs.append(count - (ceil and (count - 1) * stride >= size[axis] + before[axis]))
    if max(*before, *after) > LARGEST_PAD:
        raise UnsupportedError(f"its padding is over {LARGEST_PAD}")
    return Window(kernel, window.stride, window.dilation, before), after, pair(outputs, 1)


def add_conv(builder: Builder, op: ops.Conv, source: str, size: Pair) -> str:
    window = op.window
    limits = {
        "kernel": LARGEST_KERNEL,
        "stride": (1 << STRIDE_BITS) - 1,
        "dilation": (1 << DILATION_BITS) - 1,
    }
    for name, limit in limits.items():
        if max(getattr(window, name)) > limit:
            raise UnsupportedError(f"its {name} is {getattr(window, name)}, and the limit is {limit}")
    if max(window.reach(0), window.reach(1)) > 2 * LARGEST_PAD + 1:
        raise UnsupportedError(f"its kernel spans over {2 * LARGEST_PAD + 1} pixels")
    if op.weight.shape[1] * op.groups != builder.graph.shapes[source][0]:
        raise UnsupportedError(f"its weights do not match its input's {builder.graph.shapes[source][0]} channels")
    return builder.add(op, (source,), (len(op.weight), *size))


def conv_weights(call: Call) -> np.ndarray:
    weight = call.weights(1)
    call.get("kernel_shape")  # the weights' own shape says the same
    return weight.reshape(*weight.shape[:2], *pair(weight.shape[2:], 1))


def conv(builder: Builder, call: Call) -> Value:
    source, weight = builder.tensor(call.value()), conv_weights(call)
    window, _, size = read_window(call, weight.shape[2:], builder.graph.shapes[source][1:])
    op = ops.Conv(weight, call.weights(2, np.zeros(len(weight))), window, call.get("group", 1))
    return spatial(call.value(), add_conv(builder, op, source, size), builder)


def conv_transpose(builder: Builder, call: Call) -> Value:
    """An ordinary convolution that gives every phase of the stride, then a pixel shuffle."""
    source, weight, groups = builder.tensor(call.value()), conv_weights(call), call.get("group", 1)
    _, *size = builder.graph.shapes[source]
    window = Window(weight.shape[2:], pair(call.get("strides"), 1), pair(call.get("dilations"), 1))
    stride, extra = window.stride, pair(call.get("output_padding"), 0)
    full = [(size[axis] - 1) * stride[axis] + window.reach(axis) + extra[axis] for axis in (0, 1)]
    before, after = explicit_pads(call)
    mode, wanted = (
        call.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),
        call.get("output_shape"),
    )
    if wanted or mode.startswith("SAME"):
        wanted = pair(wanted[2 - len(call.value().shape) :], 1) if wanted else np.multiply(size, stride).tolist()
        before, after = halves([max(0, full[axis] - wanted[axis]) for axis in (0, 1)], mode)
    wanted = pair(wanted or [full[axis] - before[axis] - after[axis] for axis in (0, 1)], 1)

    # Along an axis, tap k reaches the outputs of one phase, from the input at one offset.
    taps = [np.divmod(np.arange(window.kernel[a]) * window.dilation[a] - before[a], stride[a]) for a in (0, 1)]
    pad = pair([lag.max() for lag, _ in taps], 0)
    kernel = pair([np.ptp(lag) + 1 for lag, _ in taps], 1)
    by_output = (
        weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2).reshape(-1, len(weight) // groups, *window.kernel)
    )
    phased = np.zeros((len(by_output), *stride, by_output.shape[1], *kernel), np.float32)
    for y, x in product(*map(range, window.kernel)):
        phased[:, taps[0][1][y], taps[1][1][x], :, pad[0] - taps[0][0][y], pad[1] - taps[1][0][x]] = by_output[
            ..., y, x
        ]
    channels, phases = len(by_output), math.prod(stride)
    bias = call.weights(2, np.zeros(channels)).repeat(phases)
    coarse = pair([-(-wanted[axis] // stride[axis]) for axis in (0, 1)], 1)
    op = ops.Conv(phased.reshape(-1, *phased.shape[3:]), bias, Window(kernel, pad=pad), groups)
    result = builder.gather(
        add_conv(builder, op, source, coarse), np.arange(channels * phases).reshape(channels, -1).T.ravel()
    )
    if phases > 1:
        result = builder.add(
            ops.DepthToSpace(stride), (result,), (channels, coarse[0] * stride[0], coarse[1] * stride[1])
        )
    return spatial(call.value(), builder.crop(result, (0, 0), (1, 1), wanted), builder)


def linear(builder: Builder, call: Call) -> Value:
    """A convolution whose kernel covers the whole tensor, in whatever order that was flattened."""
    value, matrix = call.value(), call.weights(1)
    bias = np.zeros(1, np.float32)
    if call.kind == "Gemm":
        call.require("transA", 0)
        matrix = (matrix.T if call.get("transB", 0) else matrix) * call.get("alpha", 1.0)
        bias = call.weights(2, bias).ravel() * call.get("beta", 1.0)
    if matrix.ndim != 2 or math.prod(value.shape) != len(matrix):
        raise UnsupportedError("it multiplies more than one vector by its matrix; use a 1x1 convolution")
    shape, outputs = builder.graph.shapes[value.tensor], matrix.shape[1]
    weight = np.zeros((math.prod(shape), outputs), np.float32)
    np.add.at(weight, value.elements.ravel(), matrix)
    op = ops.Conv(weight.T.reshape(outputs, *shape), np.resize(bias, outputs), Window(shape[1:]))
    return Value(add_conv(builder, op, value.tensor, (1, 1)), (*value.shape[:-1], outputs))


def add_pool(builder: Builder, source: str, window: Window, counted: tuple[Pair, Pair] | None, size: Pair) -> str:
    """Without a counted span, the maximum."""
    channels, height, _ = builder.graph.shapes[source]
    if math.prod(window.kernel) > POOL_TAPS and min(window.kernel) > 1:
        across = Window((1, window.kernel[1]), (1, window.stride[1]), pad=(0, window.pad[1]))
        source = add_pool(builder, source, across, counted and ((0, height), counted[1]), (height, size[1]))
        window = Window((window.kernel[0], 1), (window.stride[0], 1), pad=(window.pad[0], 0))
        counted = counted and (counted[0], (0, size[1]))
    if max(window.kernel) > POOL_TAPS:
        raise UnsupportedError(f"its window is over {POOL_TAPS} pixels long")
    return builder.add(ops.AvgPool(window, counted) if counted else ops.MaxPool(window), (source,), (channels, *size))


def pool(builder: Builder, call: Call) -> Value:
    source = builder.tensor(call.value())
    _, height, width = builder.graph.shapes[source]
    window, after, size = read_window(
        call, pair(call.get("kernel_shape"), 1), (height, width), call.get("ceil_mode", 0)
    )
    if window.dilation != (1, 1):
        raise UnsupportedError("it is dilated")
    call.get("storage_order")  # only for the indices, which are refused
    counted = None
    if call.kind == "AveragePool":
        counted = ((0, height), (0, width))
        if call.get("count_include_pad", 0):
            counted = ((-window.pad[0], height + after[0]), (-window.pad[1], width + after[1]))
    return spatial(call.value(), add_pool(builder, source, window, counted, size), builder)


def reduce(builder: Builder, call: Call) -> Value:
    """Global pooling, or a mean or maximum over rows, columns or both."""
    value = call.value()
    rank, source = len(value.shape), builder.tensor(value)
    axes, keep = set(range(2, rank)), True
    if call.kind.startswith("Reduce"):
        call.require("noop_with_empty_axes", 0)
        axes, keep = set((call.constant(1, "axes", range(rank)) % rank).tolist()), call.get("keepdims", 1)
        if min(axes) < 2:
            raise UnsupportedError("it reduces over channels, not over rows and columns")
    _, height, width = builder.graph.shapes[source]
    kernel = (height if rank - 2 in axes else 1, width if rank - 1 in axes else 1)
    counted = None if "Max" in call.kind else ((0, height), (0, width))
    result = add_pool(builder, source, Window(kernel), counted, (height // kernel[0], width // kernel[1]))
    return Value(
        result,
        tuple(1 if axis in axes else n for axis, n in enumerate(value.shape) if keep or axis not in axes),
    )


IMPORTERS: dict[str, Importer] = {
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    **dict.fromkeys(["Gemm", "MatMul"], linear),
    **dict.fromkeys(["MaxPool", "AveragePool"], pool),
    **dict.fromkeys(["GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"], reduce),
}
