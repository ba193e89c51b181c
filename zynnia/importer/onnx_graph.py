"""Walks an ONNX model, folding constants and importing the rest."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from zynnia.errors import ModelError
from zynnia.importer import elementwise, shapes, windows
from zynnia.importer.builder import Builder, UnsupportedError, Value, tensor_shape
from zynnia.importer.call import Call, Operand
from zynnia.importer.simplify import simplify
from zynnia.importer.source import model_inputs
from zynnia.ir.graph import Graph, Port

IMPORTERS = windows.IMPORTERS | elementwise.IMPORTERS | shapes.IMPORTERS
REARRANGING = {
    "DepthToSpace",
    "Flatten",
    "Gather",
    "Reshape",
    "Slice",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
}
PASSING = {"Identity", "Dropout"}
KNOWN = {*IMPORTERS, *REARRANGING, *PASSING, "Shape"}
LARGEST_SIDE = 4096
MOST_CHANNELS = 16_384
MOST_ELEMENTS = 1 << 28  # in one tensor


def evaluate(node: onnx.NodeProto, inputs: Sequence[np.ndarray | None], opset: int) -> list[np.ndarray]:
    try:
        evaluator = ReferenceEvaluator(node, opsets={"": opset})
        return list(
            map(
                np.asarray,
                evaluator.run(None, {name: x for name, x in zip(node.input, inputs, strict=True) if name}),
            )
        )
    except Exception as error:  # ONNX's operators raise whatever NumPy does
        raise UnsupportedError(f"it cannot be worked out: {str(error).splitlines()[0]}") from error


def check_size(shape: tuple[int, ...]) -> None:
    if shape[0] > MOST_CHANNELS or max(shape[1:]) > LARGEST_SIDE or math.prod(shape) > MOST_ELEMENTS:
        raise UnsupportedError(
            f"a tensor of {'x'.join(map(str, shape))} is past the limits: {MOST_CHANNELS:,} channels, "
            f"{LARGEST_SIDE:,} pixels a side and {MOST_ELEMENTS:,} values"
        )


def import_node(builder: Builder, node: onnx.NodeProto, inputs: list[Operand], opset: int) -> Sequence[Operand]:
    constants = [operand for operand in inputs if not isinstance(operand, Value)]
    if len(constants) == len(inputs):
        return evaluate(node, constants, opset)
    if node.domain not in ("", "ai.onnx") or node.op_type not in KNOWN:
        raise UnsupportedError("the engine has no such operator")
    call = Call(node, inputs, opset)
    if node.op_type in PASSING:
        return inputs[:1]
    if node.op_type == "Shape":
        return evaluate(node, [np.broadcast_to(0, call.value().shape)], opset)
    if node.op_type in REARRANGING:
        if len(constants) != len(inputs) - 1:
            raise UnsupportedError("it takes its indices from a computed tensor")
        value = call.value()
        return [builder.rearranged(value.tensor, part) for part in evaluate(node, [value.elements, *constants], opset)]
    result = IMPORTERS[node.op_type](builder, call)
    check_size(builder.graph.shapes[result.tensor])
    if call.unread:
        raise UnsupportedError(f"the engine does not have its attribute {', '.join(sorted(call.unread))}")
    return [result]


def import_onnx(model: onnx.ModelProto, input_shapes: Sequence[tuple[int, ...]]) -> Graph:
    """Imports for inputs of these shapes, each with a batch of one. A refusal names every cause at once."""
    builder, refusals = Builder(), []
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    values: dict[str, Operand] = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    values[""] = None
    for declared, shape in zip(model_inputs(model), input_shapes, strict=True):
        try:
            check_size(tensor_shape(shape))
        except UnsupportedError as reason:
            raise ModelError(f"the input {declared.name} cannot be used: {reason}") from None
        tensor = builder.graph.add_tensor(declared.name, tensor_shape(shape))
        values[declared.name] = Value(tensor, shape)
        builder.graph.inputs.append(Port(declared.name, tensor, shape))

    needed, nodes = {output.name for output in model.graph.output}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            nodes.append(node)
    lost: set[str] = set()  # what follows from a refused node, and is not just a shape
    for node in reversed(nodes):
        builder.label = node.name or node.output[0]
        try:
            if all(name in values for name in node.input):
                results = import_node(builder, node, [values[name] for name in node.input], opset)
                values |= zip(node.output, results, strict=False)
                if needed.intersection(node.output[len(results) :]):
                    raise UnsupportedError("the engine gives only its first output")
            elif lost.intersection(node.input) and node.op_type not in KNOWN:
                raise UnsupportedError("the engine has no such operator")
        except UnsupportedError as reason:
            refusals.append(f"{node.op_type} {builder.label!r}: {reason}")
            lost.update(node.output)
        if lost.intersection(node.input) and node.op_type != "Shape":
            lost.update(node.output)

    for output in () if refusals else model.graph.output:
        builder.label = output.name
        try:
            if not isinstance(value := values[output.name], Value):
                raise UnsupportedError("it is a constant")
            builder.graph.outputs.append(builder.port(output.name, value))
        except UnsupportedError as reason:
            refusals.append(f"output {output.name!r}: {reason}")
    if refusals:
        raise ModelError("\n  ".join(["the model cannot run on the engine (see docs/operators.md):", *refusals]))
    return simplify(builder.graph.with_nodes(builder.graph.nodes))
