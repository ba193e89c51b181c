"""Walks an ONNX model: folds constants, and gives every other node to the engine or the host."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx

from zynnia.errors import ModelError
from zynnia.importer import host, placement, prequantised
from zynnia.importer.builder import MOST_ELEMENTS, Builder, Code, Value, check_size
from zynnia.importer.call import REARRANGING, Call, Hosted, Operand, is_computed
from zynnia.importer.layout import input_layouts
from zynnia.importer.refusals import GENERAL_REMEDY, REMEDIES, DamagedError, UnsupportedError
from zynnia.importer.simplify import simplify
from zynnia.importer.source import STANDARD, exported_batch, input_dtype, model_inputs, opset_of
from zynnia.ir.graph import Graph, Port
from zynnia.ir.tail import Tail

PASSING = {"Identity", "Dropout"}
KNOWN = {*placement.ENGINE, *host.IMPORTERS, *REARRANGING, *PASSING, "Shape"}
KEEPING_CODES = {"MaxPool", "Pad", "Resize"}  # they do to a quantised model's integers what they do to real values


def needed_nodes(model: onnx.ModelProto) -> tuple[list[onnx.NodeProto], set[str]]:
    """Those that lead to an output, and the names that they read."""
    needed, nodes = {output.name for output in model.graph.output}, []
    for node in reversed([part for given in model.graph.node for part in prequantised.as_qdq(given)]):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1], needed


def label_of(node: onnx.NodeProto) -> str:
    """PyTorch numbers its nodes, but names weights after the layers that their author knows."""
    layers = [name.removesuffix(".weight") for name in node.input if name.endswith(".weight")]
    numbered = node.name.startswith("node_") and node.op_type in ("Conv", "ConvTranspose", "Gemm")
    return layers[0] if layers and numbered else node.name or node.output[0]


def is_known(node: onnx.NodeProto) -> bool:
    standard = node.domain in STANDARD or (node.domain == "com.microsoft" and node.op_type in prequantised.IMPORTERS)
    return standard and node.op_type in KNOWN


class Walk:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model, self.builder, self.batch = model, Builder(), exported_batch(model)
        self.host = host.Host(self.builder)
        self.opset = opset_of(model)
        self.nodes, self.needed = needed_nodes(model)
        self.constants: dict[str, np.ndarray | None] = {"": None}
        self.constants |= {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.values: dict[str, Operand] = dict(self.constants)
        self.lost: set[str] = set()  # what follows from a refused node whose output has no known shape
        self.refusals: list[str] = []
        self.guessed = False  # an input's layout

    def add_input(self, declared: onnx.ValueInfoProto, shape: tuple[int, ...], guess: int) -> None:
        graph, dtype = self.builder.graph, input_dtype(declared)
        try:
            if dtype.kind != "f" and dtype.name not in prequantised.INTEGERS:
                raise UnsupportedError(f"it holds {dtype}", "give the model floats, or integers of 8 or 16 bits")
            if math.prod(shape) > MOST_ELEMENTS:
                check_size((1, 1, math.prod(shape)))
            layouts = input_layouts(declared.name, shape, self.nodes, self.constants, self.opset)
            (layout, axes), self.guessed = layouts[guess], self.guessed or len(layouts) > 1
            check_size(layout)
        except UnsupportedError as reason:
            raise ModelError(f"the input {declared.name} cannot be used: {reason}. Remedy: {reason.remedy}.") from None
        port = Port(declared.name, graph.add_tensor(declared.name, layout), shape, axes, dtype=dtype.name)
        graph.inputs.append(port)
        value = self.builder.rearranged(port.tensor, port.from_tensor(Value("", layout).elements))
        self.values[port.name] = value = replace(value, code=Code(1.0, 0, port.dtype) if port.integer else None)
        if value.code:
            graph.grids[port.tensor] = prequantised.grid_for(value.code, layout[0])

    def add_node(self, node: onnx.NodeProto, later: set[str]) -> None:
        self.builder.label, self.host.kind = label_of(node), node.op_type
        if not all(name in self.values for name in node.input):
            if self.lost.intersection(node.input) and node.op_type != "Shape":
                self.lost.update(node.output)
                if not is_known(node):
                    self.refuse(node, UnsupportedError("the engine has no such operator"), later)
            return
        call = Call(node, [self.values[name] for name in node.input], self.opset, self.batch)
        try:
            results = self.results(call, later)
            if call.unread:
                unread = ", ".join(sorted(call.unread))
                raise UnsupportedError(f"the engine does not have its attribute {unread}", "export it without that")
            if self.needed.intersection(node.output[len(results) :]):
                raise UnsupportedError("the engine gives only its first output", "leave its other outputs unused")
            self.values |= zip(node.output, results, strict=False)
        except UnsupportedError as reason:
            self.refuse(node, reason, later)
            if any(map(is_computed, call.inputs)):
                self.stand_in(call)

    def results(self, call: Call, later: set[str]) -> Sequence[Operand]:
        first = call.inputs[0] if call.inputs else None
        if not any(map(is_computed, call.inputs)) and not call.kind.startswith(("Random", "Bernoulli")):
            return call.evaluate()
        if not is_known(call.node):
            raise UnsupportedError("the engine has no such operator")
        if call.kind in PASSING:
            if call.constant(2, default=False):
                raise DamagedError("it is in training mode", "call eval() on the model before exporting it")
            call.unread.clear()
            return [first]
        if call.kind == "Shape":
            return call.evaluate(np.broadcast_to(0, call.shape))
        if call.kind in REARRANGING and isinstance(first, Value):
            return [self.builder.viewed(first, part) for part in call.evaluate(first.elements)]
        if call.kind in REARRANGING:
            parts = call.evaluate(Value("", call.shape).elements)
            assert isinstance(first, Hosted)
            return [self.host.pick(first, part) for part in parts]
        return [self.compute(call, later)]

    def compute(self, call: Call, later: set[str]) -> Value | Hosted:
        host_can = call.kind in host.IMPORTERS and placement.in_tail(later)
        hosted = any(isinstance(operand, Hosted) for operand in call.inputs)
        if call.kind in placement.ENGINE and not hosted:
            try:
                if not host_can or not placement.prefers_host(self.builder, call, later):
                    return self.on_engine(call)
            except UnsupportedError as reason:
                if not host_can or isinstance(reason, DamagedError):
                    raise
        if not host_can:
            raise UnsupportedError("only the host has this operator, and layers for the engine come after it")
        return host.IMPORTERS[call.kind](self.host, call)

    def on_engine(self, call: Call) -> Value:
        given = call.inputs
        if call.kind == "Div" and any(isinstance(x, Value) and x.code for x in given):
            raise UnsupportedError("it divides integers", "convert them to float first")
        if call.kind not in (*KEEPING_CODES, *prequantised.IMPORTERS):
            call.inputs = [prequantised.as_integers(self.builder, x) if isinstance(x, Value) else x for x in given]
        try:
            result = placement.ENGINE[call.kind](self.builder, call)
        except ValueError as error:  # NumPy's, for shapes that do not fit
            raise DamagedError(f"its inputs do not fit: {error}", "use the input size it was exported for") from error
        return replace(result, code=call.value().code) if call.kind in KEEPING_CODES else result

    def refuse(self, node: onnx.NodeProto, reason: UnsupportedError, later: set[str]) -> None:
        remedy = reason.remedy or REMEDIES.get(node.op_type, GENERAL_REMEDY)
        computed = ",".join(name for name in node.input if name in self.lost or is_computed(self.values.get(name)))
        if placement.in_tail(later) and not isinstance(reason, DamagedError):
            ending = f"end the network before it (--outputs {computed}) and do the rest yourself"
            remedy = ending if remedy == GENERAL_REMEDY else f"{remedy}; or {ending}"
        elif node.op_type in host.IMPORTERS and node.op_type not in placement.ENGINE:
            remedy = f"end the network before it (--outputs {computed}), or {remedy}"
        self.refusals.append(f"{node.op_type} {self.builder.label!r}: {reason}. Remedy: {remedy}.")

    def stand_in(self, call: Call) -> None:
        """Goes on past a refused node where ONNX can tell the shapes of its outputs."""
        node, types, data = call.node, {}, {}
        for name, operand in zip(node.input, call.inputs, strict=True):
            if isinstance(operand, np.ndarray):
                data[name] = onnx.numpy_helper.from_array(operand)
            kind = data[name].data_type if name in data else onnx.TensorProto.FLOAT
            types[name] = onnx.helper.make_tensor_type_proto(kind, getattr(operand, "shape", ()))
        with suppress(onnx.defs.SchemaError, onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            schema = onnx.defs.get_schema(node.op_type, self.opset, node.domain)
            for name, found in onnx.shape_inference.infer_node_outputs(schema, node, types, data).items():
                shape = tuple(dim.dim_value for dim in found.tensor_type.shape.dim)
                if shape and 0 < math.prod(shape) <= MOST_ELEMENTS // 16:
                    self.values[name] = self.builder.stand_in(shape)
        self.lost.update(name for name in node.output if name not in self.values)

    def add_outputs(self) -> None:
        graph, arrays = self.builder.graph, {}
        for name in (output.name for output in self.model.graph.output):
            value, self.builder.label, self.host.kind = self.values[name], name, "Reshape"
            if isinstance(value, Value):
                value = self.host.fetch(value, name)
            arrays[name] = (value if isinstance(value, Hosted) else self.host.add("cast", value, dtype="float32")).name
        if not graph.outputs:
            raise ModelError("none of the model's outputs depends on its inputs")
        if self.host.steps or list(arrays) != [port.name for port in graph.outputs]:
            graph.tail = Tail(tuple(self.host.steps), arrays)


def walk_through(model: onnx.ModelProto, input_shapes: Sequence[tuple[int, ...]], guess: int) -> Walk:
    walk = Walk(model)
    for declared, shape in zip(model_inputs(model), input_shapes, strict=True):
        walk.add_input(declared, shape, guess)
    for node, later in zip(walk.nodes, placement.later_operators(walk.nodes), strict=True):
        walk.add_node(node, later)
    return walk


def import_onnx(model: onnx.ModelProto, input_shapes: Sequence[tuple[int, ...]]) -> Graph:
    """Imports for inputs of these shapes, each with a batch of one. A refusal names every cause at once."""
    walk = walk_through(model, input_shapes, 0)
    if walk.refusals and walk.guessed:
        with suppress(ModelError):
            walk = min(walk, walk_through(model, input_shapes, -1), key=lambda tried: len(tried.refusals))
    if walk.refusals:
        raise ModelError("\n  ".join(["the model cannot run on the engine (see docs/operators.md):", *walk.refusals]))
    walk.add_outputs()
    return simplify(walk.builder.graph.with_nodes(walk.builder.graph.nodes))
