"""The float reference that every compile is measured against."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime
import torch

from zynnia.errors import ModelError
from zynnia.importer.prequantised import as_qdq
from zynnia.importer.source import declared_shape, exported_batch, input_dtype, model_inputs, opset_of

SATURATING = {"QLinearConv", "QLinearMatMul", "QGemm"}
SCALES_BY_AXIS = 13  # the opset from which DequantizeLinear has them


def in_known_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnxruntime is often an opset or two behind ONNX."""
    schemas = onnxruntime.capi.onnxruntime_pybind11_state.get_all_opkernel_def()
    newest = max(kernel.version_range[0] for kernel in schemas if not kernel.domain)
    return onnx.version_converter.convert_version(model, newest) if opset_of(model) > newest else model


def in_float(model: onnx.ModelProto) -> onnx.ModelProto:
    """Keeps away from onnxruntime's int8 kernels, which saturate differently from one CPU to the next."""
    if opset_of(model) < SCALES_BY_AXIS or SATURATING.isdisjoint(node.op_type for node in model.graph.node):
        return model
    lowered = copy.deepcopy(model)
    del lowered.graph.node[:]
    for node in model.graph.node:
        lowered.graph.node.extend(as_qdq(node) if node.op_type in SATURATING else [node])
    for node in lowered.graph.node:
        node.ClearField("name")  # they must be unique
    return lowered


class Reference:
    """The model as onnxruntime runs it."""

    def __init__(self, model: onnx.ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self.inputs, self.batch = model_inputs(model), exported_batch(model)
        with reference_errors():
            runnable = in_float(in_known_opset(model)).SerializeToString()
            self._session = onnxruntime.InferenceSession(runnable, options, ["CPUExecutionProvider"])

    def run(self, frame: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The outputs for one frame, whose inputs have no batch axis."""
        feeds = {}
        for value, x in zip(self.inputs, frame, strict=True):
            dtype = input_dtype(value)
            x = x if dtype.kind == "f" else np.rint(x).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            feeds[value.name] = np.repeat(x[None], max(1, declared_shape(value)[0]), 0).astype(dtype)
        with reference_errors():
            outputs = self._session.run(None, feeds)
        return [y[: len(y) // self.batch] if y.ndim and len(y) % self.batch == 0 else y for y in outputs]


@contextmanager
def reference_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's exceptions share no other base
        raise ModelError(f"onnxruntime cannot run the model, so there is nothing to check against: {error}") from error
