"""Importers for the nodes after the last convolution that run on the host."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from zynnia.importer.builder import Builder, Value, transposition
from zynnia.importer.call import Call, Hosted, Operand
from zynnia.importer.prequantised import read_code
from zynnia.importer.refusals import DamagedError, UnsupportedError
from zynnia.ir.graph import Port
from zynnia.ir.tail import FUNCTIONS, Step


def as_strides(elements: np.ndarray) -> dict[str, Any] | None:
    """The view that picks these elements, if one does. It saves storing them."""
    starts, sizes, strides = elements.ravel(), list[int](), list[int]()
    while len(starts) > 1:
        steps = np.diff(starts)
        size = int((steps != steps[0]).argmax()) + 1 if (steps != steps[0]).any() else len(starts)
        if len(starts) % size or (np.diff(starts.reshape(-1, size)) != steps[0]).any():
            return None
        starts, sizes, strides = starts[::size], [size, *sizes], [int(steps[0]), *strides]
    return {"start": int(starts[0]), "sizes": tuple(sizes), "strides": tuple(strides)}


class Host:
    """The tail under construction."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.steps: list[Step] = []
        self.kind = ""  # of the model's node that is being imported
        self._examples: dict[str, np.ndarray] = {}  # from which NumPy works out shapes and types

    def fetch(self, value: Value, name: str) -> Hosted:
        """Makes a tensor one of the engine's outputs."""
        graph, code = self.builder.graph, value.code
        shape = graph.shapes[value.tensor]
        axes = (0, 1, 2) if value.order is None else transposition(value.order, shape)
        port = Port(name, value.tensor, value.shape if axes else shape, axes or (0, 1, 2))
        if code:
            port = replace(port, gain=(code.scale,), offset=(-code.zero * code.scale,), dtype=code.dtype)
        same = (known for known in graph.outputs if replace(known, name=name) == port)
        if (port := next(same, port)) not in graph.outputs:
            graph.outputs.append(port)
        self._examples[port.name] = np.ones(port.shape, np.float32)
        array = Hosted(port.name, port.shape)
        return array if axes else self.pick(array, value.elements)

    def pick(self, array: Hosted, elements: np.ndarray) -> Hosted:
        if elements.size and (settings := as_strides(elements)):
            return self.add("view", array, shape=elements.shape, **settings)
        return self.add("take", array, elements, shape=elements.shape)

    def add(self, function: str, *operands: Operand | float, shape: Any = None, **settings: Any) -> Hosted:
        inputs: list[str | np.ndarray] = []
        for operand in operands:
            if isinstance(operand, Value):
                operand = self.fetch(operand, f"{operand.tensor}:engine{len(self._examples)}")
            if isinstance(operand, Hosted):
                inputs.append(operand.name)
                continue
            constant = np.asarray(operand)
            if np.isnan(constant).any():
                raise DamagedError("its constant holds NaN", "export a checkpoint from before training diverged")
            inputs.append(constant.astype(np.float32) if constant.dtype.kind == "f" else constant)
        name = f"{self.builder.label}:host{len(self._examples)}"
        try:
            with np.errstate(all="ignore"):
                examples = (self._examples[item] if isinstance(item, str) else item for item in inputs)
                example = np.asarray(FUNCTIONS[function](*examples, **settings))
        except ValueError as error:
            raise DamagedError(f"it cannot be worked out: {error}", "use the input size it was exported for") from error
        example = self._examples[name] = example if shape is None else example.reshape(shape)
        self.steps.append(Step(self.builder.label, function, tuple(inputs), settings, name, example.shape, self.kind))
        return Hosted(name, example.shape)

    def is_integer(self, operand: Operand) -> bool:
        if isinstance(operand, Value):
            return operand.code is not None
        return isinstance(operand, Hosted) and self._examples[operand.name].dtype.kind in "iu"


def softmax(host: Host, call: Call) -> Hosted:
    old = call.get("opset", call.opset) < 13  # these flatten everything from the axis on
    (axis,) = axes = call.axes(call.get("axis", 1 if old else -1))
    function = "softmax" if call.kind == "Softmax" else "log_softmax"
    return host.add(function, call.inputs[0], axis=tuple(range(axis, len(call.shape))) if old else axes)


def divide(host: Host, call: Call) -> Hosted:
    quotient = host.add("divide", *call.inputs)
    return host.add("cast", quotient, dtype="int64") if host.is_integer(call.inputs[0]) else quotient


def clip(host: Host, call: Call) -> Hosted:
    low, high = call.constant(1, "min", -math.inf), call.constant(2, "max", math.inf)
    return host.add("minimum", host.add("maximum", call.inputs[0], low), high)


def reduction(host: Host, call: Call) -> Hosted:
    settings = {"axis": call.reduced_axes(), "keepdims": bool(call.get("keepdims", 1))}
    if call.kind == "ReduceL2":
        return host.add("sqrt", host.add("sum", host.add("power", call.inputs[0], 2.0), **settings))
    return host.add(call.kind.removeprefix("Reduce").lower(), call.inputs[0], **settings)


def normalise(host: Host, call: Call) -> Hosted:
    order, x = float(call.require("p", 2, 1)), call.inputs[0]
    powers = host.add("power", host.add("abs", x), order)
    length = host.add("power", host.add("sum", powers, axis=call.axes(call.get("axis", -1)), keepdims=True), 1 / order)
    return host.add("divide", x, host.add("maximum", length, float(np.finfo(np.float32).tiny)))


def arg_max(host: Host, call: Call) -> Hosted:
    call.require("select_last_index", 0)
    (axis,) = call.axes(call.get("axis", 0))
    shape = (*call.shape[:axis], *[1] * call.get("keepdims", 1), *call.shape[axis + 1 :])
    return host.add("argmax", call.inputs[0], shape=shape, axis=axis)


def cast(host: Host, call: Call) -> Hosted:
    dtype = np.dtype(tensor_dtype_to_np_dtype(call.get("to")))
    call.get("saturate")  # only for 8-bit floats
    if dtype.kind not in "biuf":
        raise UnsupportedError(f"it converts to {dtype}")
    return host.add("cast", call.inputs[0], dtype="float32" if dtype.kind == "f" else dtype.name)


def quantise(host: Host, call: Call) -> Hosted:
    code = read_code(call)
    integers = host.add("add", host.add("rint", host.add("divide", call.inputs[0], code.scale)), float(code.zero))
    info = np.iinfo(code.dtype)
    return host.add("minimum", host.add("maximum", integers, float(info.min)), float(info.max))


def dequantise(host: Host, call: Call) -> Hosted:
    code = read_code(call)
    return host.add("multiply", host.add("subtract", call.inputs[0], float(code.zero)), code.scale)


def direct(function: str, host: Host, call: Call) -> Hosted:
    if function in ("add", "maximum", "minimum") and len(call.inputs) != 2:
        total = host.add("cast", call.inputs[0], dtype="float32")
        return reduce(partial(host.add, function), call.inputs[1:], total)
    return host.add(function, *call.inputs)


DIRECT = {
    **{"Add": "add", "Sum": "add", "Sub": "subtract", "Mul": "multiply", "Pow": "power"},
    **{"Max": "maximum", "Min": "minimum", "Neg": "negative", "Round": "rint"},
    **{kind: kind.lower() for kind in ("Abs", "Exp", "Log", "Sqrt", "Sigmoid", "Tanh", "Floor")},
    **{kind: kind.lower() for kind in ("Greater", "Less", "Where")},
}
IMPORTERS: dict[str, Callable[[Host, Call], Hosted]] = {
    **{kind: partial(direct, function) for kind, function in DIRECT.items()},
    **dict.fromkeys(["Softmax", "LogSoftmax"], softmax),
    **dict.fromkeys(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"], reduction),
    "ArgMax": arg_max,
    "Cast": cast,
    "Clip": clip,
    "Concat": lambda host, call: host.add("concatenate", *call.inputs, axis=call.axes(call.get("axis"))[0]),
    "DequantizeLinear": dequantise,
    "Div": divide,
    "LpNormalization": normalise,
    "QuantizeLinear": quantise,
    "Reciprocal": lambda host, call: host.add("divide", 1.0, call.inputs[0]),
    "Relu": lambda host, call: host.add("maximum", call.inputs[0], 0.0),
}
