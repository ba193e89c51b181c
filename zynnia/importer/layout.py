"""Finds how an input's axes become channels, rows and columns: NCHW, NHWC, or a flat vector that is reshaped."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import onnx

from zynnia.importer import elementwise, prequantised
from zynnia.importer.builder import tensor_shape, transposition
from zynnia.importer.call import REARRANGING, Call
from zynnia.importer.refusals import UnsupportedError
from zynnia.ir.graph import Shape

CHANNELS_FIRST = {
    "Conv",
    "ConvTranspose",
    "MaxPool",
    "AveragePool",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "BatchNormalization",
}
IN_PLACE = {*elementwise.IMPORTERS, *prequantised.IMPORTERS, "Identity", "Dropout"}
PICTURE_CHANNELS = 4


def looks_channels_last(shape: Sequence[int]) -> bool:
    """For a shape with its batch axis. Zero stands for a free dimension."""
    return len(shape) == 4 and 0 < shape[3] <= PICTURE_CHANNELS and not 0 < shape[1] <= PICTURE_CHANNELS


def first_layer_sees(
    name: str,
    shape: tuple[int, ...],
    nodes: Sequence[onnx.NodeProto],
    known: Mapping[str, np.ndarray | None],
    opset: int,
) -> np.ndarray | None:
    """The numbers of the input's elements, as they lie when they reach a layer that takes NCHW."""
    constants, numbers = dict(known), {name: np.arange(math.prod(shape), dtype=np.int32).reshape(shape)}
    for node in nodes:
        followed = [numbers[item] for item in node.input if item in numbers]
        call = Call(node, [constants.get(item) for item in node.input], opset)
        if followed and node.op_type in CHANNELS_FIRST:
            return followed[0]
        if followed and node.op_type in ("MatMul", "Gemm") and followed[0].size > followed[0].shape[-1]:
            rows = followed[0].reshape(-1, *(1, 1, *followed[0].shape)[-2:])  # a layer over the last axis
            return np.moveaxis(rows, -1, 0)[None]
        if followed and node.op_type in IN_PLACE:
            numbers[node.output[0]] = followed[0]
        elif node.input[:1] and node.input[0] in numbers and node.op_type in (*REARRANGING, "Shape"):
            results = zip(node.output, call.evaluate(followed[0]), strict=False)
            (constants if node.op_type == "Shape" else numbers).update(results)
        elif followed:
            return None
        elif all(item in constants for item in node.input):
            constants.update(zip(node.output, call.evaluate(), strict=False))
    return None


def input_layouts(
    name: str,
    shape: tuple[int, ...],
    nodes: Sequence[onnx.NodeProto],
    known: Mapping[str, np.ndarray | None],
    opset: int,
) -> list[tuple[Shape, tuple[int, ...]]]:
    """The input's tensor and the axes of its Port: the one that its first layer shows, or guesses, likeliest first."""
    with suppress(UnsupportedError):  # the import itself will report it
        seen = first_layer_sees(name, shape, nodes, known, opset)
        complete = seen is not None and seen.size == math.prod(shape)
        if seen is not None and complete and (axes := transposition(np.argsort(seen, None), tensor_shape(seen.shape))):
            return [(tensor_shape(seen.shape), axes)]
    if len(shape) != 4:
        return [(tensor_shape((1, math.prod(shape[:-2]), *shape[-2:]) if len(shape) > 4 else shape), (0, 1, 2))]
    first, last = (tensor_shape(shape), (0, 1, 2)), ((shape[3], shape[1], shape[2]), (1, 2, 0))
    turns = any(node.op_type in ("Transpose", "Reshape") for node in nodes)
    return [last, first] if turns and looks_channels_last(shape) else [first, last]
