"""Preprocessing, labels and task: the user's, else those that came with the model."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from zynnia.errors import InputError, ModelError
from zynnia.importer.source import Model, input_dtype, model_inputs
from zynnia.ir.graph import Graph
from zynnia.pictures import Preprocess
from zynnia.tasks.kinds import Depth, Segment, Task, task_fields, task_from
from zynnia.tasks.layouts import count_classes, evident_task

METADATA_KEY = "zynnia"  # in an ONNX file: JSON with any of the settings
SETTINGS = ("mean", "std", "scale", "resize", "colours", "labels", "task")


def stated_by(model: Model, proto: onnx.ModelProto) -> dict[str, Any]:
    """timm's settings, or those that `zynnia train` wrote."""
    try:
        stored = [json.loads(entry.value) for entry in proto.metadata_props if entry.key == METADATA_KEY]
        stated = dict(stored[0]) if stored else getattr(model, "pretrained_cfg", {})
    except (TypeError, ValueError) as error:
        raise ModelError(f"the model's {METADATA_KEY!r} metadata is not a JSON object: {error}") from error
    return {name: stated[name] for name in SETTINGS if stated.get(name) is not None}


def preprocess_for(settings: Mapping[str, Any], proto: onnx.ModelProto) -> Preprocess:
    """The model takes (pixel * scale - mean) / std. A model of 8-bit integers takes the pixels themselves."""
    dtype = input_dtype(model_inputs(proto)[0])
    try:
        scale = float(settings.get("scale", 1 if dtype.kind in "iu" else 1 / 255))
        mean = np.array(settings.get("mean", 128 * (dtype == np.int8)), np.float64).ravel()
        std = np.array(settings.get("std", 1), np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"mean, std and scale are numbers: {error}") from error
    if not scale > 0:
        raise InputError(f"scale must be above zero, not {scale}")
    mean, std = mean / (255 * scale), std / (255 * scale)
    if max(np.abs(mean).max(initial=0), std.max(initial=0) / 8 * ("std" in settings)) > 1 + 1e-6:
        raise InputError(
            f"mean and std are too large for pixels that run from 0 to {255 * scale:.3g}. "
            "If they are meant for 0 to 255, add --scale 1."
        )
    resize, colours = str(settings.get("resize", "stretch")), str(settings.get("colours", "rgb"))
    return Preprocess(tuple(mean.tolist()), tuple(std.tolist()), resize.lower(), colours.lower())


def task_for(stated: Any, wish: Any, graph: Graph, labels: Sequence[str]) -> Task | None:
    """The user's settings go on top of the model's own, unless they are for another kind of task."""
    own, wished = (task_fields(task) if task else {} for task in (stated, wish))
    fields = own | wished if wished.get("kind") in (None, own.get("kind")) else wished
    return task_from(fields) if fields else evident_task(graph, labels)


def checked_labels(labels: Sequence[object], graph: Graph, task: Task | None) -> tuple[str, ...]:
    """One for each class. With no task, only a classifier's classes can be counted."""
    classes, *size = graph.shapes[graph.outputs[0].tensor]
    counted = len(graph.outputs) == 1 and size == [1, 1] and classes != 1
    if task:
        classes, counted = count_classes(graph, task), not isinstance(task, Depth)
    if isinstance(task, Segment) and len(labels) == classes - 1 == 1:
        labels = ["background", *labels]
    if len(labels) and counted and classes != len(labels):
        raise InputError(f"there are {len(labels)} labels for the model's {classes} classes")
    return tuple(map(str, labels))
