"""Gets the ONNX model from whatever the user gave, and runs it as the float reference."""

from __future__ import annotations

import copy
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike

import numpy as np
import onnx
import onnxruntime
import torch
from google.protobuf.message import DecodeError

from zynnia.errors import ModelError

Model = str | PathLike[str] | onnx.ModelProto | torch.nn.Module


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
    try:
        model = source if isinstance(source, onnx.ModelProto) else onnx.load(source, format="protobuf")
        onnx.checker.check_model(model)
    except (OSError, ValueError, DecodeError, onnx.checker.ValidationError) as error:
        name = "the model" if isinstance(source, onnx.ModelProto) else source
        raise ModelError(f"cannot read {name} as ONNX: {error}") from error
    return model


def model_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in constants]


def declared_shape(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    """Zero or less stands for a free dimension."""
    return tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)


def run_reference(model: onnx.ModelProto, samples: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each output for every sample, from onnxruntime."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = model_inputs(model)

    def feed(value: onnx.ValueInfoProto, sample: np.ndarray) -> np.ndarray:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        return np.repeat(sample[None], max(1, declared_shape(value)[0]), 0).astype(dtype)

    results = [
        session.run(None, {value.name: feed(value, sample) for value, sample in zip(inputs, frame, strict=True)})
        for frame in zip(*samples, strict=True)
    ]
    return [np.stack([output[0] for output in outputs]) for outputs in zip(*results, strict=True)]
