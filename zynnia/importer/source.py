"""Gets the ONNX model from whatever the user gave, and runs it as the float reference."""

from __future__ import annotations

import copy
import difflib
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
import onnx_ir
import onnxscript.optimizer
import torch
from google.protobuf.message import DecodeError
from onnx import external_data_helper

from zynnia.errors import InputError, ModelError

Model = str | PathLike[str] | onnx.ModelProto | torch.nn.Module

STANDARD = ("", "ai.onnx")
NEWEST_IR = 10  # later ones add only types that the engine lacks, and onnxruntime lags behind them
OTHER_FORMATS = {
    **dict.fromkeys(
        [".pt", ".pth", ".ckpt", ".safetensors"], "load it in Python and pass the module to zynnia.compile"
    ),
    **dict.fromkeys([".tflite", ".h5", ".keras"], "convert it with tf2onnx"),
    ".zyn": "it is compiled already",
}


@contextmanager
def quiet_exporter() -> Iterator[None]:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)


def export_module(module: torch.nn.Module, shapes: Sequence[tuple[int, ...]]) -> onnx.ModelProto:
    """Exports a copy, so that the user's module keeps its mode and its device."""
    frozen = copy.deepcopy(module).cpu().float().eval()
    try:
        with quiet_exporter():
            program = torch.onnx.export(frozen, tuple(torch.zeros(shape) for shape in shapes), verbose=False)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise ModelError(f"PyTorch cannot export the model for inputs of {list(shapes)}: {cause}") from error
    assert program is not None
    return program.model_proto


def read_onnx(source: str | PathLike[str] | onnx.ModelProto) -> onnx.ModelProto:
    if not isinstance(source, str | PathLike | onnx.ModelProto):
        raise ModelError(f"a model is an ONNX file or a torch.nn.Module, not {type(source).__name__}")
    name = "the model" if isinstance(source, onnx.ModelProto) else str(source)
    if Path(name).suffix.lower() in OTHER_FORMATS:
        raise ModelError(f"{name} is not an ONNX file: {OTHER_FORMATS[Path(name).suffix.lower()]}")
    try:
        model = copy.deepcopy(source) if isinstance(source, onnx.ModelProto) else load_with_weights(Path(source))
        if not model.graph.output:
            raise ValueError("it is empty, or has no outputs")
        return onnx.inliner.inline_local_functions(checked(model)) if model.functions else checked(model)
    except (OSError, ValueError, RuntimeError, DecodeError, onnx.checker.ValidationError) as error:
        cause = "it is cut short, damaged or another kind of file" if isinstance(error, DecodeError) else error
        raise ModelError(f"cannot read {name} as ONNX: {cause}") from error


def load_with_weights(path: Path) -> onnx.ModelProto:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    stored = (tensor for tensor in model.graph.initializer if external_data_helper.uses_external_data(tensor))
    for name in sorted({external_data_helper.ExternalDataInfo(tensor).location for tensor in stored}):
        if not (path.parent / name).is_file():
            raise ValueError(f"its weights are in the external data file {name}, which is not beside it")
    onnx.load_external_data_for_model(model, str(path.parent))
    return model


def checked(model: onnx.ModelProto) -> onnx.ModelProto:
    """Puts right what onnxruntime forgives and ONNX's checker does not, and then checks."""
    if not is_sorted(model.graph):
        sortable = onnx_ir.from_proto(model)
        sortable.graph.sort()
        model = onnx_ir.to_proto(sortable)
    model.graph.name = model.graph.name or "model"
    model.ir_version = min(max(model.ir_version, 4), NEWEST_IR)  # from 4, weights need not be inputs
    for output in model.graph.output:  # sizes are worked out afresh
        output.type.tensor_type.shape.SetInParent()
    onnx.checker.check_model(model)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def is_sorted(graph: onnx.GraphProto) -> bool:
    made = {name: place for place, node in enumerate(graph.node) for name in node.output if name}
    return all(made.get(name, -1) < place for place, node in enumerate(graph.node) for name in node.input)


def ended_at(model: onnx.ModelProto, names: Sequence[str]) -> onnx.ModelProto:
    """The model with these tensors as its outputs."""
    made = [name for node in model.graph.node for name in node.output]
    for name in names:
        if name not in made:
            close = ", ".join(difflib.get_close_matches(name, made, cutoff=0.3))
            raise InputError(f"the model has no tensor {name!r}. The nearest names are: {close}")
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(names))
    pruned = onnx_ir.from_proto(model)
    onnxscript.optimizer.remove_unused_nodes(pruned)
    return onnx_ir.to_proto(pruned)


def with_batch_axis(model: onnx.ModelProto) -> onnx.ModelProto:
    """For a model whose inputs have none, so that all of an input is one frame."""
    graph, wrapped = model.graph, []
    names = {value.name: f"{value.name}/unbatched" for value in model_inputs(model)}
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    for value in model_inputs(model):
        value.type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension(dim_value=1))
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(0), f"{value.name}/first"))
        wrapped.append(onnx.helper.make_node("Gather", [value.name, f"{value.name}/first"], [names[value.name]]))
    for node in wrapped:
        graph.node.insert(0, node)
    return model


def without_branches(model: onnx.ModelProto, shapes: Sequence[tuple[int, ...]]) -> onnx.ModelProto:
    """Exporters guard a squeeze with an If, which is settled once the sizes are."""
    if all(node.op_type != "If" for node in model.graph.node):
        return model
    for value, shape in zip(model_inputs(model), shapes, strict=True):
        for dim, size in zip(value.type.tensor_type.shape.dim, (exported_batch(model), *shape[1:]), strict=True):
            dim.dim_value = size
    return onnxscript.optimizer.optimize(onnx.shape_inference.infer_shapes(model))


def model_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in constants]


def declared_shape(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """Zero stands for a free dimension."""
    return tuple(max(0, dim.dim_value) for dim in value.type.tensor_type.shape.dim)


def input_dtype(value: onnx.ValueInfoProto) -> np.dtype:
    if not value.type.tensor_type.elem_type:
        raise ModelError(f"the input {value.name} is not a tensor")
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))


def exported_batch(model: onnx.ModelProto) -> int:
    return max([1, *(size for value in model_inputs(model) for size in declared_shape(value)[:1])])


def opset_of(model: onnx.ModelProto) -> int:
    return max((entry.version for entry in model.opset_import if entry.domain in STANDARD), default=1)
