"""The kinds of task that a network can state. They are records of the .zyn file: see docs/file-format.md."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from zynnia.errors import InputError
from zynnia.tasks.depth import FORMS


@dataclass(frozen=True)
class Segment:
    """Output 0 is a map of scores for each class, of one score against the background, or of class numbers."""

    tiled: bool = False  # sees pictures at their own scale, in overlapping tiles, and not whole and resized
    pixel_size: float | None = None  # the metres of ground in a pixel of its training pictures

    def __post_init__(self) -> None:
        if self.tiled not in (True, False):
            raise InputError(f"tiled is true or false, not {self.tiled!r}")
        if self.pixel_size is not None and not (self.tiled and 0 < self.pixel_size < math.inf):
            raise InputError("a pixel size is a number of metres above zero, and only a tiled network has one")


@dataclass(frozen=True)
class Detect:
    """Each output is a YOLO head: for each anchor, a box's four numbers, its objectness and a score for each class."""

    anchors: tuple[tuple[tuple[float, float], ...], ...]  # [output][anchor]: width and height, in the input's pixels
    threshold: float = 0.25  # the lowest score that counts
    overlap: float = 0.45  # the IoU above which the weaker of two boxes is dropped

    def __post_init__(self) -> None:
        anchors = tuple(tuple((float(width), float(height)) for width, height in head) for head in self.anchors)
        object.__setattr__(self, "anchors", anchors)
        if not (
            anchors and all(anchors) and all(0 < side < math.inf for head in anchors for box in head for side in box)
        ):
            raise InputError("a detector needs anchors for each output, each a width and a height above zero")
        for name in ("threshold", "overlap"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"a detector's {name} runs from 0 to 1, not {getattr(self, name)}")


@dataclass(frozen=True)
class Depth:
    """Output 0 is one map, from which `zynnia.tasks.depth` takes the distance to the camera."""

    form: str = "depth"  # or "inverse", or "log"

    def __post_init__(self) -> None:
        if self.form not in FORMS:
            raise InputError(f"a depth output's form is one of {', '.join(FORMS)}, not {self.form!r}")


Task = Segment | Detect | Depth
KINDS: dict[str, type[Task]] = {"segment": Segment, "detect": Detect, "depth": Depth}


def task_fields(task: Task | str | Mapping[str, Any]) -> dict[str, Any]:
    """As ONNX metadata states a task: {"kind": "segment", "tiled": true}."""
    if isinstance(task, Task):
        return {"kind": type(task).__name__.lower(), **asdict(task)}
    return dict(task) if isinstance(task, Mapping) else {"kind": task}


def task_from(fields: Mapping[str, Any]) -> Task | None:
    """The kind "raw" is no task: the outputs stay as they are."""
    settings = dict(fields)
    kind = str(settings.pop("kind", None)).lower()
    if kind == "raw" and not settings:
        return None
    if kind not in KINDS:
        raise InputError(f"a task is {', '.join(KINDS)} or raw, not {dict(fields)}")
    try:
        return KINDS[kind](**settings)
    except (TypeError, ValueError) as error:
        raise InputError(f"these are not the settings of the task {kind}: {settings} ({error})") from error
