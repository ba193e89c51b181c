"""The whole way from a model to a network: import, quantise, check, schedule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from zynnia import calibration as samples_from
from zynnia.calibration import Arrays, Calibration
from zynnia.errors import InputError, ModelError
from zynnia.hardware.devices import find_device
from zynnia.importer import metadata, sizes, source
from zynnia.importer.metadata import METADATA_KEY
from zynnia.importer.onnx_graph import import_onnx
from zynnia.importer.reference import Reference
from zynnia.inputs import check_range, picture_grid
from zynnia.ir.graph import Graph
from zynnia.network import Network
from zynnia.pictures import MODES, Preprocess
from zynnia.progress import working
from zynnia.quantiser.accuracy import Check
from zynnia.quantiser.calibrated import Calibrated
from zynnia.quantiser.precision import Precision, quantise
from zynnia.tasks.kinds import Task

__all__ = ["MAX_ERROR", "METADATA_KEY", "Imported", "compile", "import_model"]

MAX_ERROR = 0.1
NORMALISING = {"mean", "std", "scale"}

Numbers = float | Sequence[float]


@dataclass(frozen=True)
class Imported:
    """A model as a float graph, with all else that quantising it needs."""

    proto: onnx.ModelProto
    graph: Graph
    samples: list[np.ndarray]  # for each input, as the model takes them
    preprocess: Preprocess
    labels: tuple[str, ...]
    takes_pictures: bool
    task: Task | None

    def tensors(self, picks: np.ndarray | slice = slice(None)) -> dict[str, np.ndarray]:
        ports = zip(self.graph.inputs, self.samples, strict=True)
        return {port.tensor: port.to_tensors(x[picks], self.graph.shapes[port.tensor]) for port, x in ports}

    def network(self, graph: Graph, device: str, error: float | None, check: Check | None) -> Network:
        layer_errors = check.layer_errors(graph) if check else {}
        network = Network(
            graph, device, self.preprocess, self.labels, error, layer_errors, self.takes_pictures, self.task
        )
        network.program = network.schedule()  # a layer that cannot be scheduled is refused now, not on the board
        return network


def load_model(
    model: source.Model, given: list[Path] | Arrays, size: Sequence[int] | None, outputs: Sequence[str] | None
) -> tuple[onnx.ModelProto, list[tuple[int, ...]]]:
    """The ONNX model, and each input's shape for one frame."""
    sizes.check_size(size)
    if not isinstance(model, torch.nn.Module):
        proto = source.read_onnx(model)
    elif isinstance(given, dict):
        proto = source.export_module(model, [(1, *array.shape[1:]) for array in given.values()])
    else:
        proto = source.export_module(model, [sizes.module_shape(model, size)])
    proto = source.ended_at(proto, outputs) if outputs else proto
    if not (inputs := source.model_inputs(proto)):
        raise ModelError("the model has no inputs")
    names = [value.name for value in inputs]
    if not isinstance(given, dict) and len(inputs) > 1:
        raise InputError(f"calibration needs an array for each of the model's inputs: {', '.join(names)}")
    stacks = [x.shape for x in samples_from.in_input_order(given, names)] if isinstance(given, dict) else [None]
    if any(map(sizes.lacks_batch, inputs, stacks)):
        proto = source.with_batch_axis(proto)
    shapes = [
        sizes.shape_for_samples(value, stack) if stack else sizes.shape_for_pictures(value, size)
        for value, stack in zip(source.model_inputs(proto), stacks, strict=True)
    ]
    return source.without_branches(proto, shapes), shapes


def array_samples(given: Arrays, graph: Graph) -> list[np.ndarray]:
    arrays = samples_from.in_input_order(given, [port.name for port in graph.inputs])
    drawn = samples_from.even_draw(len(arrays[0]), sum(array[0].size for array in arrays))
    for port, array in zip(graph.inputs, arrays, strict=True):
        if array.dtype.kind != "f" and not port.integer:
            raise InputError(f"the input {port.name} takes floats, and its calibration samples are {array.dtype}")
    return [
        x[drawn].astype(np.float32).reshape(-1, *port.shape[1:]) for port, x in zip(graph.inputs, arrays, strict=True)
    ]


def import_model(
    model: source.Model,
    calibration: Calibration,
    input_size: Sequence[int] | None = None,
    outputs: Sequence[str] | None = None,
    checked: bool = True,
    task: Task | str | Mapping[str, Any] | None = None,
    **wishes: Any,
) -> Imported:
    """The first half of `compile`, which describes the arguments."""
    given = samples_from.read_calibration(calibration)
    proto, shapes = load_model(model, given, input_size, outputs)
    settings = metadata.stated_by(model, proto) | {name: wish for name, wish in wishes.items() if wish is not None}
    preprocess, graph = metadata.preprocess_for(settings, proto), import_onnx(proto, shapes)
    task = metadata.task_for(settings.get("task"), task, graph, settings.get("labels", ()))
    port, labels = graph.inputs[0], metadata.checked_labels(settings.get("labels", ()), graph, task)
    shape = graph.shapes[port.tensor]
    if isinstance(given, dict):
        samples = array_samples(given, graph)
    else:
        samples = [samples_from.picture_samples(given, port, shape, preprocess)]

    pixels = picture_grid(port, shape[0], preprocess)
    first, (low, high) = port.to_tensors(samples[0], shape), pixels.span
    like_pixels = first.min() >= low.min() - pixels.scale.max() and first.max() <= high.max() + pixels.scale.max()
    stated = shape[0] in MODES and not NORMALISING.isdisjoint(settings)
    imported = Imported(proto, graph, samples, preprocess, labels, bool(like_pixels or stated or not checked), task)
    tensors = imported.tensors()
    if all(map(samples_from.is_blank, tensors.values())):
        raise InputError(samples_from.BLANK)
    for each in graph.inputs:
        if each.tensor in graph.grids:
            check_range(each, tensors[each.tensor], graph.grids[each.tensor], "the range that the model states")
    if stated and checked and not like_pixels:
        check_range(port, first, pixels, "what its mean and std give a picture")
    if not isinstance(given, dict):
        graph.grids.setdefault(port.tensor, pixels)
    return imported


def compile(
    model: source.Model,
    calibration: Calibration,
    device: str = "xc7z020",
    precision: Precision = "auto",
    max_error: float | None = MAX_ERROR,
    *,
    input_size: Sequence[int] | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    scale: float | None = None,
    resize: str | None = None,
    colours: str | None = None,
    labels: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    task: Task | str | Mapping[str, Any] | None = None,
) -> Network:
    """Compiles an ONNX file or a PyTorch module for a device.

    calibration: a folder of pictures, or a float array of samples in the model's own input layout
        (a list or a dict of arrays for several inputs), or a .npy or .npz file of those.
    precision: 8, 16, or "auto" for 8 bits with 16 wherever they are needed to meet max_error.
    max_error: the most that any output may differ from the float model's, as RMS error over the
        output's spread, on a quarter of the samples that is held back. None switches the check off.
    input_size: (height, width), if neither the model nor the samples give it.
    mean, std, scale: pictures become (pixel * scale - mean) / std. The scale is 1/255 unless given.
    resize: "stretch" or "letterbox".
    colours: "rgb" or "bgr", the order in which the model takes them.
    outputs: the names of tensors at which to end the network, in place of the model's own outputs.
    task: what the outputs mean, if the model does not state it: "segment", "depth", "raw", or a Segment,
        Detect or Depth with its settings.
    """
    target = find_device(device)
    if precision not in ("auto", 8, 16):
        raise InputError(f"precision is 'auto', 8 or 16, not {precision!r}")
    if max_error is not None and not max_error > 0:
        raise InputError(f"max_error is a share above zero, such as 0.1, not {max_error}")
    wishes = {"mean": mean, "std": std, "scale": scale, "resize": resize, "colours": colours, "labels": labels}
    with working("Reading the model and the samples"):
        imported = import_model(model, calibration, input_size, outputs, max_error is not None, task, **wishes)
    with working("Calibrating"):
        calibrated, check = calibrate(imported, max_error is not None)
    with working("Quantising and checking"):
        graph, error = quantise(calibrated, precision, check, max_error or 0)
    return imported.network(graph, target.name, error, check)


def calibrate(imported: Imported, checked: bool) -> tuple[Calibrated, Check | None]:
    if not checked:
        return Calibrated(imported.graph, imported.tensors()), None
    fitted, held = samples_from.held_back(len(imported.samples[0]))
    calibrated, reference = (
        Calibrated(imported.graph, imported.tensors(fitted), thorough=True),
        Reference(imported.proto),
    )
    expected = [reference.run([x[number] for x in imported.samples]) for number in held]
    return calibrated, Check(calibrated.graph, imported.tensors(held), expected)
