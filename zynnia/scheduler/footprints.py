"""Which inputs a span of a layer's outputs needs, one axis at a time."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from zynnia.hardware.numbers import POSITION_FRACTION_BITS
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.scheduler.balance import CentreTap
from zynnia.scheduler.tasks import Rect

Bound = TypeVar("Bound", int, np.ndarray)


def unclipped(op: ops.Op, axis: int, start: Bound, stop: Bound) -> tuple[Bound, Bound]:
    match op:
        case CentreTap():
            pass
        case ops.Conv() | ops.MaxPool() | ops.AvgPool():
            stride, pad = op.window.stride[axis], op.window.pad[axis]
            return start * stride - pad, (stop - 1) * stride - pad + op.window.reach(axis)
        case ops.Resize():
            first, last = ((op.start[axis] + op.step[axis] * at) >> POSITION_FRACTION_BITS for at in (start, stop - 1))
            return first, last + 1 + op.bilinear
        case ops.Reflect():
            first, last, edge = start - op.pad[axis], stop - 1 - op.pad[axis], op.size[axis] - 1
            lowest = np.minimum(np.maximum(first, -last), 2 * edge - last)
            return lowest, np.maximum(np.minimum(last, 2 * edge - first), -first) + 1
        case ops.DepthToSpace():
            return start // op.block[axis], (stop - 1) // op.block[axis] + 1
    return start, stop


def input_spans(op: ops.Op, axis: int, spans: np.ndarray, size: int) -> np.ndarray:
    """For (start, stop) rows. None is empty: a span that lies all in the padding gets the nearest pixel."""
    start, stop = unclipped(op, axis, spans[0], spans[1])
    return np.array([np.minimum(np.maximum(start, 0), size - 1), np.minimum(np.maximum(stop, 1), size)])


def input_rect(graph: Graph, layer: Node, tensor: str, rect: Rect) -> Rect:
    rows, columns = (
        range(*input_spans(layer.op, axis, np.array([span.start, span.stop]), graph.shapes[tensor][1 + axis]).tolist())
        for axis, span in enumerate(rect)
    )
    return rows, columns


def split(span: range, parts: int) -> list[range]:
    """Nearly equal pieces."""
    parts = max(1, min(parts, len(span)))
    return [span[len(span) * part // parts : len(span) * (part + 1) // parts] for part in range(parts)]
