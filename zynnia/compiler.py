"""The whole way from a model to a network: import, quantise, check, schedule."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial

import numpy as np
import onnx
import torch

from zynnia.calibration import Calibration, array_samples, hold_back, picture_paths, picture_samples
from zynnia.errors import InputError, ModelError
from zynnia.hardware.devices import find_device
from zynnia.importer import source
from zynnia.importer.onnx_graph import import_onnx
from zynnia.ir.graph import Graph
from zynnia.network import Network, picture_grid
from zynnia.pictures import Preprocess
from zynnia.quantiser.precision import Precision, output_error, quantise

MAX_ERROR = 0.1
METADATA_KEY = "zynnia"  # in an ONNX file: JSON with any of mean, std and labels


def settled_shape(value: onnx.ValueInfoProto, wanted: Sequence[int] | None) -> tuple[int, ...]:
    """The input's shape for one frame, with its free dimensions taken from the end of `wanted`."""
    declared = source.declared_shape(value)[1:]
    given = (*[0] * len(declared), *(wanted or ()))[-len(declared) :] if declared else ()
    shape = tuple(own if own > 0 else other for own, other in zip(declared, given, strict=True))
    shown = "x".join(str(own) if own > 0 else "?" for own in declared)
    if not all(size > 0 for size in shape):
        raise InputError(f"the input {value.name} is {shown}: give its size, as in --input-size 224x224")
    if wanted and shape[-len(wanted) :] != tuple(wanted):
        raise InputError(f"the input {value.name} is {shown}, not {'x'.join(map(str, wanted))}")
    return (1, *shape)


def export(module: torch.nn.Module, arrays: list[np.ndarray] | None, size: Sequence[int] | None) -> onnx.ModelProto:
    if arrays:
        return source.export_module(module, [(1, *array.shape[1:]) for array in arrays])
    size = size or getattr(module, "pretrained_cfg", {}).get("input_size")
    if size is None:
        raise InputError("a PyTorch model does not say how large its pictures are: pass input_size=(height, width)")
    first = next((layer for layer in module.modules() if isinstance(layer, torch.nn.Conv2d)), None)
    return source.export_module(module, [(1, *(first.in_channels if first else 3, *size)[-3:])])


def stated_by(model: source.Model, proto: onnx.ModelProto) -> dict[str, Sequence[float] | Sequence[str]]:
    """Preprocessing and labels that came with the model: timm's, or those that `zynnia train` wrote."""
    try:
        stored = [json.loads(entry.value) for entry in proto.metadata_props if entry.key == METADATA_KEY]
        return dict(stored[0]) if stored else getattr(model, "pretrained_cfg", {})
    except (TypeError, ValueError) as error:
        raise ModelError(f"the model's {METADATA_KEY!r} metadata is not a JSON object: {error}") from error


def by_tensor(graph: Graph, samples: list[np.ndarray]) -> dict[str, np.ndarray]:
    return {
        port.tensor: port.to_tensors(x, graph.shapes[port.tensor])
        for port, x in zip(graph.inputs, samples, strict=True)
    }


def compile(
    model: source.Model,
    calibration: Calibration,
    device: str = "xc7z020",
    precision: Precision = "auto",
    max_error: float | None = MAX_ERROR,
    *,
    input_size: Sequence[int] | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    labels: Sequence[str] | None = None,
) -> Network:
    """Compiles an ONNX file or a PyTorch module for a device.

    calibration: a folder of pictures, or a float array of samples in the model's own input layout
        (a list of arrays for several inputs).
    precision: 8, 16, or "auto" for 8 bits with 16 wherever they are needed to meet max_error.
    max_error: the most that any output may differ from the float model's, as RMS error over RMS
        value, on a quarter of the samples that is held back. None switches the check off.
    input_size: (height, width), if neither the model nor the samples give it.
    mean, std: pictures become (pixel / 255 - mean) / std.
    """
    target = find_device(device)
    if precision not in ("auto", 8, 16):
        raise InputError(f"precision is 'auto', 8 or 16, not {precision!r}")
    paths = picture_paths(calibration)
    arrays = None if paths else array_samples(calibration)
    proto = export(model, arrays, input_size) if isinstance(model, torch.nn.Module) else source.read_onnx(model)
    stated = stated_by(model, proto)
    preprocess = Preprocess(
        tuple(map(float, np.ravel(stated.get("mean", 0) if mean is None else mean))),
        tuple(map(float, np.ravel(stated.get("std", 1) if std is None else std))),
    )

    inputs, wanted = (
        source.model_inputs(proto),
        [array.shape[1:] for array in arrays] if arrays else [input_size],
    )
    if len(inputs) != len(wanted):
        raise InputError(
            f"calibration needs an array for each of the model's inputs: {', '.join(v.name for v in inputs)}"
        )
    shapes = [settled_shape(value, size) for value, size in zip(inputs, wanted, strict=True)]
    graph = import_onnx(proto, shapes)
    names = tuple(map(str, stated.get("labels", ()) if labels is None else labels))
    if names and (classes := graph.shapes[graph.outputs[0].tensor][0]) not in (1, len(names)):
        raise InputError(f"there are {len(names)} labels for the model's {classes} classes")

    samples = arrays or [picture_samples(paths or [], shapes[0], preprocess)]
    if all(np.ptp(array) == 0 or (paths and not np.ptp(array, (2, 3)).any()) for array in samples):
        raise InputError("the calibration samples are blank: use real inputs, like those that the network will meet")
    fitted, held = (samples, samples) if max_error is None else hold_back(samples)
    reference = [] if max_error is None else source.run_reference(proto, held)
    pictures = {graph.inputs[0].tensor: picture_grid(preprocess, shapes[0][1])} if paths else {}
    error_of = partial(output_error, samples=by_tensor(graph, held), reference=reference)
    quantised, error = quantise(graph, by_tensor(graph, fitted), pictures, precision, max_error, error_of)

    network = Network(quantised, target.name, preprocess, names, error)
    _ = network.program  # a layer that cannot be scheduled is refused now, not on the board
    return network
