"""Boxes from a YOLO network's raw predictions.

Each output is (1, anchors * (5 + classes), rows, columns). For each anchor its channels are logits
of the centre, the size, objectness and the classes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from zynnia.tasks.kinds import Detect

MOST_CANDIDATES = 5000  # the best; suppression takes time as their square


@dataclass(frozen=True)
class Boxes:
    """The best first."""

    xyxy: np.ndarray
    scores: np.ndarray
    classes: np.ndarray


def corners(squashed: Any, cells: Any, strides: Any, anchors: Any) -> tuple[Any, Any]:
    """Top left and bottom right, from the sigmoids of four channels. For arrays, and for tensors in training.

    A centre can lie half a cell outside its own, and a side can be up to four times its anchor's.
    """
    centres, sides = (2 * squashed[..., :2] - 0.5 + cells) * strides, (2 * squashed[..., 2:4]) ** 2 * anchors
    return centres - sides / 2, centres + sides / 2


def overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1)
    return shared / np.maximum(areas - shared, 1e-9)


def suppress(xyxy: np.ndarray, scores: np.ndarray, classes: np.ndarray, overlap: float) -> list[int]:
    """The boxes that no better one of their class overlaps by more than this."""
    left, kept = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES], []
    while len(left):
        best, left = left[0], left[1:]
        kept.append(best)
        left = left[(classes[left] != classes[best]) | (overlaps(xyxy[best], xyxy[left]) <= overlap)]
    return kept


def detect(outputs: Sequence[np.ndarray], task: Detect, input_size: tuple[int, int]) -> Boxes:
    """In the pixels of an input of this height and width."""
    found = []
    for output, anchors in zip(outputs, task.anchors, strict=True):
        grid = output.shape[-2:]
        squashed = expit(output.reshape(len(anchors), -1, *grid).transpose(0, 2, 3, 1))
        scores = squashed[..., 4] * squashed[..., 5:].max(-1)
        anchor, row, column = places = np.nonzero(scores >= task.threshold)
        cells, strides = np.stack([column, row], 1), np.divide(input_size, grid)[::-1]
        xyxy = np.hstack(corners(squashed[places], cells, strides, np.array(anchors)[anchor]))
        found.append((xyxy.clip(0, input_size[::-1] * 2), scores[places], squashed[places][:, 5:].argmax(1)))
    xyxy, scores, classes = map(np.concatenate, zip(*found, strict=True))
    kept = suppress(xyxy, scores, classes, task.overlap)
    return Boxes(xyxy[kept], scores[kept], classes[kept])
