"""Models that come quantised. Their scales become the grids of the float graph, and the quantiser keeps them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import onnx
from onnx.helper import make_node, tensor_dtype_to_np_dtype

from zynnia.importer.builder import Builder, Code, Value
from zynnia.importer.call import Call, Importer
from zynnia.importer.elementwise import affine
from zynnia.importer.refusals import DamagedError, UnsupportedError
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Grid

INTEGERS = ("int8", "uint8", "int16", "uint16")
UNARY = ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")
# Each QOperator's float operator; where its operands are, each followed by a scale and a zero point;
# where its result's scale is; and where its bias is.
QOPERATORS: dict[str, tuple[str, slice, int, int | None]] = {
    "QLinearConv": ("Conv", slice(0, 6, 3), 6, 8),
    "QLinearMatMul": ("MatMul", slice(0, 6, 3), 6, None),
    "QGemm": ("Gemm", slice(0, 6, 3), 7, 6),
    "QLinearConcat": ("Concat", slice(2, None, 3), 0, None),
    **{f"QLinear{kind}": (kind, slice(0, 6, 3), 6, None) for kind in ("Add", "Mul")},
    **{f"QLinear{kind}": (kind, slice(0, 1), 3, None) for kind in UNARY},
}


def as_qdq(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """A QOperator node as its float operator, between DequantizeLinear and QuantizeLinear."""
    if node.op_type not in QOPERATORS:
        yield node
        return
    kind, places, result, bias = QOPERATORS[node.op_type]
    settings = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
    name, output, given = node.name or node.output[0], node.output[0], [*node.input, *[""] * 9]
    axis, operands = 0 if kind == "Conv" or settings.get("transB") else -1, []
    for place in range(len(node.input))[places]:
        operands.append(f"{output}/operand{place}")
        yield make_node("DequantizeLinear", given[place : place + 3], operands[-1:], name, axis=axis)
    if bias and given[bias]:
        operands.append(f"{output}/bias")
        yield make_node("Mul", [given[1], given[4]], [f"{output}/unit"], name)
        yield make_node("DequantizeLinear", [given[bias], f"{output}/unit"], operands[-1:], name, axis=-1)
    if kind == "Gemm":
        settings["beta"] = settings.get("alpha", 1.0)
    if not settings.get("channels_last"):
        settings.pop("channels_last", None)
    yield make_node(kind, operands, [f"{output}/real" if given[result] else output], name, **settings)
    if given[result]:
        yield make_node("QuantizeLinear", [f"{output}/real", *given[result : result + 2]], [output], name)


def read_code(call: Call) -> Code:
    scale, zero = call.weights(1), call.constant(2)
    for unused in ("axis", "saturate", "precision"):  # for scales by channel and for 8-bit floats
        call.get(unused)
    call.require("block_size", 0)
    wanted = call.get("output_dtype", 0)
    if zero is None:
        zero = np.zeros((), tensor_dtype_to_np_dtype(wanted) if wanted and call.kind == "QuantizeLinear" else np.uint8)
    if np.ptp(scale) or zero.dtype.name not in INTEGERS or np.ptp(zero):
        raise UnsupportedError(
            "it does not give the whole tensor one scale of 8- or 16-bit integers", "compile the float model"
        )
    if scale.min() <= 0:
        raise DamagedError("its scale is not above zero", "compile the float model")
    return Code(float(scale.flat[0]), int(zero.flat[0]), zero.dtype.name)


def grid_for(code: Code, channels: int) -> Grid:
    info = np.iinfo(code.dtype)
    zero = code.zero - info.min - (1 << info.bits - 1)  # the engine's integers are signed
    return Grid(info.bits, np.full(channels, code.scale), np.full(channels, float(zero)))


def on_grid(builder: Builder, tensor: str, code: Code) -> str:
    """The tensor, rounded. What only moves values is done afterwards, so that it needs no pass to rescale."""
    shape, maker = builder.graph.shapes[tensor], builder.makers.get(tensor)
    grid = grid_for(code, shape[0])
    if grid.matches(builder.graph.grids.get(tensor)):
        return tensor
    if (tensor, code) not in builder.requantised:
        if maker and ops.only_moves(maker.op):
            result = builder.add(maker.op, tuple(on_grid(builder, name, code) for name in maker.inputs), shape)
        else:
            same = ops.channelwise(np.ones(shape[0], np.float32), np.zeros(shape[0], np.float32))
            result = builder.add(same, (tensor,), shape, Activation(*(edge[0] for edge in grid.span)))
        builder.graph.grids[result], builder.requantised[tensor, code] = grid, result
    return builder.requantised[tensor, code]


def as_integers(builder: Builder, value: Value) -> Value:
    """A tensor of the integers themselves, for a node that does arithmetic on them."""
    code, real = value.code, replace(value, code=None)
    return (
        real if code is None or (code.scale, code.zero) == (1, 0) else affine(builder, real, 1 / code.scale, code.zero)
    )


def quantise(builder: Builder, call: Call) -> Value:
    value, code = builder.whole(as_integers(builder, call.value())), read_code(call)
    return replace(value, tensor=on_grid(builder, value.tensor, code), code=code)


def dequantise(builder: Builder, call: Call) -> Value:
    value, code = call.value(), read_code(call)
    if value.code and (value.code.scale, value.code.zero) == (code.scale, code.zero):
        return replace(value, code=None)
    return affine(builder, as_integers(builder, value), code.scale, -code.zero * code.scale)


IMPORTERS: dict[str, Importer] = {"QuantizeLinear": quantise, "DequantizeLinear": dequantise}
