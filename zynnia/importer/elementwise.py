"""Importers for activations and arithmetic. Each becomes a node of its own; simplify.py merges them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from onnx.helper import tensor_dtype_to_np_dtype
from torch.nn import functional

from zynnia.importer.builder import Builder, Value, tensor_shape
from zynnia.importer.call import Call, Importer, Operand, finite
from zynnia.importer.refusals import UnsupportedError
from zynnia.ir import ops
from zynnia.ir.graph import Activation

NO_BOUND = 1e30  # exporters write the largest float for a side that is open


def for_each_channel(builder: Builder, value: Value, constant: np.ndarray) -> np.ndarray:
    channels, height, width = builder.graph.shapes[value.tensor]
    constant = finite(constant)
    if math.prod(np.broadcast_shapes(value.shape, constant.shape)) == math.prod(value.shape):
        if constant.size == 1:
            return np.full(channels, constant.item(), np.float32)
        spread = np.zeros((channels, height * width), np.float32)
        spread.flat[value.elements.ravel()] = (constant + np.zeros(value.shape, np.float32)).ravel()
        if (spread == spread[:, :1]).all():
            return spread[:, 0]
    raise UnsupportedError(
        "its constant varies over the picture, not just from channel to channel", "make the constant a second input"
    )


def affine(
    builder: Builder, value: Value, scale: Any = 1.0, offset: Any = 0.0, activation: Activation | None = None
) -> Value:
    value = builder.whole(value)
    op = ops.channelwise(*(for_each_channel(builder, value, np.asarray(part)) for part in (scale, offset)))
    tensor = builder.add(op, (value.tensor,), builder.graph.shapes[value.tensor], activation)
    return replace(value, tensor=tensor, shape=np.broadcast_shapes(value.shape, np.shape(scale), np.shape(offset)))


def batch_norm(builder: Builder, call: Call) -> Value:
    call.require("training_mode", 0)
    call.require("spatial", 1)
    call.get("momentum")  # only for training
    gain, offset, mean, variance = (
        call.weights(n).reshape(-1, *[1] * (len(call.value().shape) - 2)) for n in range(1, 5)
    )
    scale = gain / np.sqrt(variance + call.get("epsilon", 1e-5))
    return affine(builder, call.value(), scale, offset - mean * scale)


def clamped(builder: Builder, value: Value, low: float, high: float) -> Value:
    low, high = (math.copysign(math.inf, bound) if abs(bound) > NO_BOUND else bound for bound in (low, high))
    return affine(builder, value, activation=Activation(min(low, high), high))


def clamp(builder: Builder, call: Call) -> Value:
    low, high = 0.0, math.inf
    if call.kind == "Clip":
        low, high = call.constant(1, "min", -math.inf).item(), call.constant(2, "max", math.inf).item()
    return clamped(builder, call.value(), low, high)


def leaky(builder: Builder, call: Call) -> Value:
    value = builder.whole(call.value())
    slope = call.weights(1) if call.kind == "PRelu" else np.asarray(call.get("alpha", 0.01))
    return affine(builder, value, activation=Activation(slopes=for_each_channel(builder, value, slope)))


def hard_sigmoid(call: Call) -> Callable[[torch.Tensor], torch.Tensor]:
    alpha, beta = call.get("alpha", 0.2), call.get("beta", 0.5)
    return lambda x: (x * alpha + beta).clamp(0, 1)


def selu(call: Call) -> Callable[[torch.Tensor], torch.Tensor]:
    alpha, gamma = call.get("alpha", 1.6732632), call.get("gamma", 1.050701)
    return lambda x: functional.elu(x, alpha) * gamma


def swish(call: Call) -> Callable[[torch.Tensor], torch.Tensor]:
    alpha = call.get("alpha", 1.0)
    return lambda x: x * torch.sigmoid(x * alpha)


def power(call: Call) -> Callable[[torch.Tensor], torch.Tensor]:
    if len(exponents := np.unique(call.weights(1))) > 1:
        raise UnsupportedError("it has more than one exponent")
    return partial(torch.pow, exponent=exponents.item())


FUNCTIONS: dict[str, Callable[[Call], Callable[[torch.Tensor], torch.Tensor]]] = {
    "Abs": lambda _: torch.abs,
    "Celu": lambda call: partial(functional.celu, alpha=call.get("alpha", 1.0)),
    "Elu": lambda call: partial(functional.elu, alpha=call.get("alpha", 1.0)),
    "Erf": lambda _: torch.erf,
    "Exp": lambda _: torch.exp,
    "Gelu": lambda call: partial(functional.gelu, approximate=call.get("approximate", "none")),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda _: functional.hardswish,
    "Mish": lambda _: functional.mish,
    "Pow": power,
    "Selu": selu,
    "Sigmoid": lambda _: torch.sigmoid,
    "Softplus": lambda _: functional.softplus,
    "Softsign": lambda _: functional.softsign,
    "Sqrt": lambda _: torch.sqrt,
    "Swish": swish,
    "Tanh": lambda _: torch.tanh,
}


def function(builder: Builder, call: Call) -> Value:
    value = builder.whole(call.value())
    op = ops.Function(FUNCTIONS[call.kind](call))
    return replace(value, tensor=builder.add(op, (value.tensor,), builder.graph.shapes[value.tensor]))


def with_constant(builder: Builder, kind: str, value: Value, constant: np.ndarray, constant_first: bool) -> Value:
    match kind:
        case "Add":
            return affine(builder, value, offset=constant)
        case "Mul":
            return affine(builder, value, constant)
        case "Sub":
            return affine(builder, value, -1.0, constant) if constant_first else affine(builder, value, 1.0, -constant)
        case "Div" if constant.all() and not constant_first:
            return affine(builder, value, 1 / constant)
        case "Max" | "Min" if constant.size == 1:
            bounds = (constant.item(), math.inf) if kind == "Max" else (-math.inf, constant.item())
            return clamped(builder, value, *bounds)
        case "Max" | "Min":
            nearer = with_constant(builder, kind, affine(builder, value, offset=-constant), np.zeros(()), False)
            return affine(builder, nearer, offset=constant)
    raise UnsupportedError("it divides by zero, or by a computed tensor", "multiply by a sigmoid or a constant")


def combine(builder: Builder, op: ops.Add | ops.Mul, a: Value, b: Value) -> Value:
    """One operand may be a single pixel or a single channel, which is spread over the other."""
    shape, shapes = np.broadcast_shapes(a.shape, b.shape), builder.graph.shapes
    a, b = (builder.whole(replace(v, shape=(1,) * (len(shape) - len(v.shape)) + v.shape)) for v in (a, b))
    if a.shape == b.shape and shapes[a.tensor] == shapes[b.tensor] and np.array_equal(a.elements, b.elements):
        return replace(a, tensor=builder.add(op, (a.tensor, b.tensor), shapes[a.tensor]))
    _, axes = builder.upright(max(a, b, key=lambda value: math.prod(value.shape)))
    turned = tuple(shape[axis] for axis in axes)
    result = tensor_shape(turned)
    tensors = [builder.tensor(builder.transposed(value, axes)) for value in (a, b)]
    spread = tuple(builder.gather(name, np.resize(np.arange(shapes[name][0]), result[0])) for name in tensors)
    return builder.transposed(Value(builder.add(op, spread, result), turned), np.argsort(axes))


def binary(builder: Builder, kind: str, a: Operand, b: Operand) -> Value:
    if isinstance(a, Value) and isinstance(b, np.ndarray):
        return with_constant(builder, kind, a, finite(b), False)
    if isinstance(a, np.ndarray) and isinstance(b, Value):
        return with_constant(builder, kind, b, finite(a), True)
    assert isinstance(a, Value) and isinstance(b, Value)
    if kind == "Div":
        raise UnsupportedError("it divides by a computed tensor", "multiply by a sigmoid or a constant")
    if kind in ("Max", "Min"):
        return binary(builder, "Add", b, binary(builder, kind, binary(builder, "Sub", a, b), np.zeros(())))
    return combine(builder, ops.Mul() if kind == "Mul" else ops.Add((1, -1 if kind == "Sub" else 1)), a, b)


def arithmetic(builder: Builder, call: Call) -> Value:
    kind = "Add" if call.kind in ("Sum", "Mean") else call.kind
    operands = call.inputs if kind in ("Sub", "Div") else sorted(call.inputs, key=lambda x: not isinstance(x, Value))
    result = reduce(partial(binary, builder, kind), operands)
    assert isinstance(result, Value)
    return affine(builder, result, 1 / len(operands)) if call.kind == "Mean" else result


def cast(builder: Builder, call: Call) -> Value:
    """Between floats it is nothing, and so it is for class numbers."""
    value, dtype = call.value(), np.dtype(tensor_dtype_to_np_dtype(call.get("to")))
    call.get("saturate")  # only for 8-bit floats
    numbers = isinstance(getattr(builder.makers.get(value.tensor), "op", None), ops.ArgMax)
    if dtype.kind != "f" and not (numbers and dtype.kind in "iu" and dtype != np.int8):
        raise UnsupportedError(f"it rounds to {dtype} between layers", "keep the tensor in float")
    return value


IMPORTERS: dict[str, Importer] = {
    "BatchNormalization": batch_norm,
    "Cast": cast,
    "Neg": lambda builder, call: affine(builder, call.value(), -1.0),
    **dict.fromkeys(["Relu", "Clip"], clamp),
    **dict.fromkeys(["LeakyRelu", "PRelu"], leaky),
    **dict.fromkeys(FUNCTIONS, function),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min"], arithmetic),
}
