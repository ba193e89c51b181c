"""Importers for activations and arithmetic. Each becomes a node of its own; simplify.py merges them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from zynnia.importer.builder import Builder, UnsupportedError, Value, tensor_shape
from zynnia.importer.call import Call, Importer, finite
from zynnia.ir import ops
from zynnia.ir.graph import Activation


def whole(builder: Builder, value: Value) -> Value:
    """The value as some order of all of a tensor, which a function of one element can leave as it is."""
    if math.prod(value.shape) == math.prod(builder.graph.shapes[value.tensor]):
        return value
    return Value(builder.tensor(value), value.shape)


def for_each_channel(builder: Builder, value: Value, constant: np.ndarray) -> np.ndarray:
    channels, height, width = builder.graph.shapes[value.tensor]
    constant = finite(constant)
    if math.prod(np.broadcast_shapes(value.shape, constant.shape)) == math.prod(value.shape):
        if constant.size == 1:
            return np.full(channels, constant.item(), np.float32)
        spread = np.empty((channels, height * width), np.float32)
        spread.flat[value.elements.ravel()] = (constant + np.zeros(value.shape, np.float32)).ravel()
        if (spread == spread[:, :1]).all():
            return spread[:, 0]
    raise UnsupportedError("its constant varies over the picture, not just from channel to channel")


def affine(
    builder: Builder, value: Value, scale: Any = 1.0, offset: Any = 0.0, activation: Activation | None = None
) -> Value:
    value = whole(builder, value)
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


def clamp(builder: Builder, call: Call) -> Value:
    low, high = 0.0, math.inf
    if call.kind == "Clip":
        low, high = call.constant(1, "min", -math.inf).item(), call.constant(2, "max", math.inf).item()
    return affine(builder, call.value(), activation=Activation(min(low, high), high))


def leaky(builder: Builder, call: Call) -> Value:
    value = whole(builder, call.value())
    slope = call.weights(1) if call.kind == "PRelu" else np.asarray(call.get("alpha", 0.01))
    return affine(builder, value, activation=Activation(slopes=for_each_channel(builder, value, slope)))


def hard_sigmoid(call: Call) -> Callable[[torch.Tensor], torch.Tensor]:
    alpha, beta = call.get("alpha", 0.2), call.get("beta", 0.5)
    return lambda x: (x * alpha + beta).clamp(0, 1)


FUNCTIONS: dict[str, Callable[[Call], Callable[[torch.Tensor], torch.Tensor]]] = {
    "Abs": lambda _: torch.abs,
    "Elu": lambda call: partial(functional.elu, alpha=call.get("alpha", 1.0)),
    "Erf": lambda _: torch.erf,
    "Exp": lambda _: torch.exp,
    "Gelu": lambda call: partial(functional.gelu, approximate=call.get("approximate", "none")),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda _: functional.hardswish,
    "Mish": lambda _: functional.mish,
    "Sigmoid": lambda _: torch.sigmoid,
    "Softplus": lambda _: functional.softplus,
    "Softsign": lambda _: functional.softsign,
    "Tanh": lambda _: torch.tanh,
}


def function(builder: Builder, call: Call) -> Value:
    value = whole(builder, call.value())
    op = ops.Function(FUNCTIONS[call.kind](call))
    return replace(value, tensor=builder.add(op, (value.tensor,), builder.graph.shapes[value.tensor]))


def with_constant(builder: Builder, call: Call, position: int) -> Value:
    value, constant = call.value(1 - position), call.weights(position)
    match call.kind, position:
        case "Add", _:
            return affine(builder, value, offset=constant)
        case "Mul", _:
            return affine(builder, value, constant)
        case "Sub", 0:
            return affine(builder, value, -1.0, constant)
        case "Sub", 1:
            return affine(builder, value, offset=-constant)
        case "Div", 1 if constant.all():
            return affine(builder, value, 1 / constant)
    raise UnsupportedError("it divides by zero, or by a computed tensor")


def arithmetic(builder: Builder, call: Call) -> Value:
    for position, operand in enumerate(call.inputs):
        if not isinstance(operand, Value):
            return with_constant(builder, call, position)
    if call.kind == "Div":
        raise UnsupportedError("it divides by a computed tensor")
    op = ops.Mul() if call.kind == "Mul" else ops.Add((1, -1 if call.kind == "Sub" else 1))
    a, b, shapes = whole(builder, call.value(0)), whole(builder, call.value(1)), builder.graph.shapes
    if a.shape == b.shape and shapes[a.tensor] == shapes[b.tensor] and np.array_equal(a.order, b.order):  # type: ignore[arg-type]
        return replace(a, tensor=builder.add(op, (a.tensor, b.tensor), shapes[a.tensor]))
    shape = np.broadcast_shapes(a.shape, b.shape)
    tensors = [builder.tensor(replace(v, shape=(1,) * (len(shape) - len(v.shape)) + v.shape)) for v in (a, b)]
    spread = tuple(builder.gather(name, np.resize(np.arange(shapes[name][0]), shape[1])) for name in tensors)
    return Value(builder.add(op, spread, tensor_shape(shape)), shape)


IMPORTERS: dict[str, Importer] = {
    "BatchNormalization": batch_norm,
    "Neg": lambda builder, call: affine(builder, call.value(), -1.0),
    **dict.fromkeys(["Relu", "Clip"], clamp),
    **dict.fromkeys(["LeakyRelu", "PRelu"], leaky),
    **dict.fromkeys(FUNCTIONS, function),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div"], arithmetic),
}
