"""Importers for convolution, linear layers and pooling."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from zynnia.hardware.commands import DILATION_BITS, KERNEL_BITS, STRIDE_BITS
from zynnia.hardware.devices import DEVICES, LANES
from zynnia.importer.builder import Builder, Value, tensor_shape
from zynnia.importer.call import Call, Importer
from zynnia.importer.refusals import DamagedError, UnsupportedError
from zynnia.ir import ops
from zynnia.ir.ops import Pair, Window
from zynnia.quantiser.float_model import run_op

LARGEST_KERNEL = 1 << KERNEL_BITS
LARGEST_PAD = 256
WEIGHT_ROWS = min(device.weight_rows for device in DEVICES.values()) - 2  # a row is a tap of 8 inputs; two hold scales
LONGEST_UNROLLED = 4096
POOL_TAPS = 1024  # a larger window pools its rows first, so that it need not fit on chip


def pair(values: object, default: int) -> Pair:
    """A one-dimensional layer is one row."""
    given = [] if values is None else np.asarray(values).tolist()
    if len(given) > 2:
        raise UnsupportedError("it has more than two spatial dimensions", "fold the third into the channels")
    y, x = (default, default, *given)[-2:]
    return y, x


def spatial(source: Value, tensor: str, builder: Builder) -> Value:
    channels, *size = builder.graph.shapes[tensor]
    return Value(tensor, (1, channels, *size[4 - len(source.shape) :]))


def explicit_pads(call: Call) -> tuple[Pair, Pair]:
    pads = call.get("pads", [])
    return pair(pads[: len(pads) // 2], 0), pair(pads[len(pads) // 2 :], 0)


def auto_pad(call: Call) -> str:
    return call.get("auto_pad", "") and call.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def halves(totals: list[int], mode: str) -> tuple[Pair, Pair]:
    before = pair([(total + (mode != "SAME_UPPER")) // 2 for total in totals], 0)
    return before, (totals[0] - before[0], totals[1] - before[1])


def read_window(call: Call, kernel: Pair, size: Pair, ceil: bool = False) -> tuple[Window, Pair, Pair]:
    """The window, the padding at the far edges, and the output's size."""
    window = Window(kernel, pair(call.get("strides"), 1), pair(call.get("dilations"), 1))
    before, after = explicit_pads(call)
    if (mode := auto_pad(call)).startswith("SAME"):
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
            raise UnsupportedError(f"its {name} is {getattr(window, name)}", f"keep it to {limit}")
    if max(window.reach(0), window.reach(1)) > 2 * LARGEST_PAD + 1:
        raise UnsupportedError(f"its kernel spans over {2 * LARGEST_PAD + 1} pixels")
    if op.weight.shape[1] * op.groups != builder.graph.shapes[source][0]:
        raise DamagedError(
            f"its weights do not match its input's {builder.graph.shapes[source][0]} channels",
            "check the input size, and that the input's first axis is the batch",
        )
    channels, taps = op.weight.shape[1], math.prod(window.kernel)
    if op.groups > 1 or channels <= LANES or -(-channels // LANES) * taps <= WEIGHT_ROWS:
        return builder.add(op, (source,), (len(op.weight), *size))
    # More weights than the engine holds for one output. The parts leave room for 16 bits.
    each, parts = max(1, WEIGHT_ROWS // 2 // taps) * LANES, list[str]()
    for picks in np.split(np.arange(channels), range(each, channels, each)):
        part = replace(op, weight=op.weight[:, picks], bias=op.bias * (not parts))
        parts.append(add_conv(builder, part, builder.gather(source, picks), size))
    return add_up(builder, parts)


def add_up(builder: Builder, parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    sums = add_up(builder, parts[::2]), add_up(builder, parts[1::2])
    return builder.add(ops.Add(), sums, builder.graph.shapes[parts[0]])


def conv_weights(call: Call) -> np.ndarray:
    weight = call.weights(1)
    call.get("kernel_shape")  # the weights' own shape says the same
    return weight.reshape(*weight.shape[:2], *pair(weight.shape[2:], 1))


def conv(builder: Builder, call: Call) -> Value:
    value, weight = call.value(), conv_weights(call)
    shape = tensor_shape(value.shape)
    window, _, size = read_window(call, weight.shape[2:], shape[1:])
    op = ops.Conv(weight, call.weights(2, np.zeros(len(weight))), window, call.get("group", 1))
    vector = builder.graph.shapes[value.tensor][1:] == (1, 1)
    if vector and shape[0] == len(weight) == 1 < math.prod(shape) <= LONGEST_UNROLLED:
        return along_channels(builder, value, op, size)
    return spatial(value, add_conv(builder, op, builder.tensor(value), size), builder)


def along_channels(builder: Builder, value: Value, op: ops.Conv, size: Pair) -> Value:
    """Channel attention slides a kernel along a vector, which the engine holds as channels: a banded matrix."""
    impulses = torch.eye(math.prod(value.shape)).view(-1, *tensor_shape(value.shape))
    matrix = run_op(replace(op, bias=0 * op.bias), [impulses], size).flatten(1).numpy()
    result = whole_map_linear(builder, value, matrix, op.bias.repeat(math.prod(size)))
    return Value(result, (1, 1, *size[4 - len(value.shape) :]))


def conv_transpose(builder: Builder, call: Call) -> Value:
    """An ordinary convolution that gives every phase of the stride, then a pixel shuffle."""
    source, weight, groups = builder.tensor(call.value()), conv_weights(call), call.get("group", 1)
    _, *size = builder.graph.shapes[source]
    window = Window(weight.shape[2:], pair(call.get("strides"), 1), pair(call.get("dilations"), 1))
    stride, extra = window.stride, pair(call.get("output_padding"), 0)
    full = [(size[axis] - 1) * stride[axis] + window.reach(axis) + extra[axis] for axis in (0, 1)]
    before, after = explicit_pads(call)
    mode, wanted = (
        auto_pad(call),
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


def whole_map_linear(builder: Builder, value: Value, matrix: np.ndarray, bias: np.ndarray) -> str:
    """A convolution whose kernel covers the tensor, in whatever order that was flattened. A large one is cut up."""
    _, height, width = shape = builder.graph.shapes[value.tensor]
    weight = np.zeros((math.prod(shape), len(bias)), np.float32)
    np.add.at(weight, value.elements.ravel(), matrix)
    kernel, parts = weight.T.reshape(-1, *shape), list[str]()
    across = min(width, LARGEST_KERNEL)
    down = min(LARGEST_KERNEL, WEIGHT_ROWS // 2 // across)
    for y, x in product(range(0, height, down), range(0, width, across)):
        tile = kernel[:, :, y : y + down, x : x + across]
        op = ops.Conv(tile, bias * (not parts), Window(tile.shape[2:]))
        parts.append(add_conv(builder, op, builder.crop(value.tensor, (y, x), (1, 1), tile.shape[2:]), (1, 1)))
    return add_up(builder, parts)


def linear(builder: Builder, call: Call) -> Value:
    value, matrix = call.value(), call.weights(1)
    bias = np.zeros(1, np.float32)
    if call.kind == "Gemm":
        call.require("transA", 0)
        matrix = (matrix.T if call.get("transB", 0) else matrix) * call.get("alpha", 1.0)
        bias = call.weights(2, bias) * call.get("beta", 1.0)
    if matrix.ndim != 2 or math.prod(bias.shape[:-1]) != 1:
        raise UnsupportedError("it has a stack of matrices, or of biases", "use one matrix and one bias for all rows")
    if value.shape[-1] != len(matrix):
        raise DamagedError(
            f"it takes {len(matrix)} values and gets {value.shape[-1]}", "use the input size that it was trained for"
        )
    shape, bias = (*value.shape[:-1], matrix.shape[1]), np.resize(bias, matrix.shape[1])
    if math.prod(value.shape) == len(matrix):
        return Value(whole_map_linear(builder, value, matrix, bias), shape)
    channels, height, width = builder.graph.shapes[value.tensor]
    channel, pixel = np.divmod(value.elements.reshape(-1, len(matrix)), height * width)
    if (pixel != pixel[:, :1]).any() or (channel != channel[0]).any():
        raise UnsupportedError("it mixes pixels, not channels", "use a convolution")
    weight = np.zeros((channels, len(bias)), np.float32)
    np.add.at(weight, channel[0], matrix)
    result = add_conv(builder, ops.Conv(weight.T[..., None, None], bias), value.tensor, (height, width))
    return builder.rearranged(result, (pixel[:, :1] + np.arange(len(bias)) * height * width).reshape(shape))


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
        raise UnsupportedError("it is dilated", "export it with dilations of 1")
    call.get("storage_order")  # only for the indices, which are refused
    counted = None
    if call.kind == "AveragePool":
        counted = ((0, height), (0, width))
        if call.get("count_include_pad", 0):
            counted = ((-window.pad[0], height + after[0]), (-window.pad[1], width + after[1]))
    return spatial(call.value(), add_pool(builder, source, window, counted, size), builder)


IMPORTERS: dict[str, Importer] = {
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    **dict.fromkeys(["Gemm", "MatMul"], linear),
    **dict.fromkeys(["MaxPool", "AveragePool"], pool),
}
