"""How a model's outputs are laid out, and whether they suit its task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zynnia.errors import ModelError
from zynnia.ir import ops
from zynnia.ir.graph import Graph
from zynnia.pictures import MODES
from zynnia.tasks.kinds import Depth, Detect, Segment, Task

BOX_FIELDS = 5  # before an anchor's class scores


def output_shapes(graph: Graph) -> list[tuple[int, ...]]:
    blank = {port.tensor: np.zeros(graph.shapes[port.tensor], np.float32) for port in graph.outputs}
    return [output.shape for output in graph.model_outputs(blank)]


def input_shape(graph: Graph) -> tuple[int, int, int]:
    return graph.shapes[graph.inputs[0].tensor]


def classes_of_arg_max(graph: Graph) -> int | None:
    """How many classes the model chooses among, if it ends by choosing."""
    if graph.tail:
        shapes = {port.name: port.shape for port in graph.outputs} | {s.output: s.shape for s in graph.tail.steps}
        for step in graph.tail.steps:
            if step.function == "argmax" and isinstance(scores := step.inputs[0], str):
                return int(np.prod(shapes[scores]) // np.prod(step.shape))
    choices = [graph.shapes[node.inputs[0]][0] for node in graph.nodes if isinstance(node.op, ops.ArgMax)]
    return choices[-1] if choices else None


@dataclass(frozen=True)
class MapLayout:
    """Output 0 as maps of height x width."""

    channels: int
    height: int
    width: int
    channels_last: bool
    chosen_among: int | None  # if the one map holds class numbers

    @property
    def classes(self) -> int:
        """One map of scores tells a class from the background."""
        return self.chosen_among or max(2, self.channels)

    def maps(self, output: np.ndarray) -> np.ndarray:
        if self.channels_last:
            return output.reshape(self.height, self.width, self.channels).transpose(2, 0, 1)
        return output.reshape(self.channels, self.height, self.width)


def map_layout(graph: Graph) -> MapLayout | None:
    shape = output_shapes(graph)[0]
    if len(shape) not in (3, 4) or shape[0] != 1:
        return None
    first, second, third = (1, *shape[1:])[-3:]
    engine_gives = [(graph.shapes[port.tensor], port.axes) for port in graph.outputs]
    last = third == 1 or any(
        sizes[1:] == (first, second) and (axes == (1, 2, 0) or sizes[1:] != (second, third))
        for sizes, axes in engine_gives
    )
    channels, height, width = (third, first, second) if last else (first, second, third)
    if min(height, width) < 2:
        return None
    return MapLayout(channels, height, width, last, classes_of_arg_max(graph) if channels == 1 else None)


def evident_task(graph: Graph, labels: Sequence[str]) -> Task | None:
    """A lone map of class numbers, or with a label for each of its channels, can only be a segmenter's."""
    if not takes_a_picture(graph) or len(graph.output_names) > 1 or not (layout := map_layout(graph)):
        return None
    named = len(labels) == layout.classes
    return Segment() if named or (layout.chosen_among and not labels) else None


def takes_a_picture(graph: Graph) -> bool:
    return len(graph.inputs) == 1 and input_shape(graph)[0] in MODES


def count_classes(graph: Graph, task: Task) -> int:
    """Refuses outputs that the task cannot read."""
    kind, shapes = type(task).__name__.lower(), output_shapes(graph)
    if not takes_a_picture(graph):
        raise ModelError(f"the task {kind} needs a model whose one input is a picture")
    if isinstance(task, Segment) and task.tiled and input_shape(graph)[0] == 4:
        raise ModelError("a tiled network takes RGB or grey, and this model takes four channels")
    if isinstance(task, Detect):
        fields = {
            shape[1] / len(anchors) if len(shape) == 4 else 0
            for shape, anchors in zip(shapes, task.anchors, strict=False)
        }
        if len(shapes) == len(task.anchors) and len(fields) == 1 and max(fields) % 1 == 0 and max(fields) > BOX_FIELDS:
            return int(max(fields)) - BOX_FIELDS
        counts = " and ".join(str(len(anchors)) for anchors in task.anchors)
        wanted = f"an output (1, anchors x (5 + classes), height, width) for each set of anchors ({counts})"
    elif (layout := map_layout(graph)) and (layout.channels == 1 or isinstance(task, Segment)):
        return layout.classes if isinstance(task, Segment) else 0
    else:
        wanted = f"a first output (1, {1 if isinstance(task, Depth) else 'classes'}, height, width)"
    raise ModelError(f"the task {kind} needs {wanted}, and the model gives {', '.join(map(str, shapes))}")
