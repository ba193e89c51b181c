"""Boxes round things."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from zynnia.tasks.drawing import class_colour, draw_box, draw_legend
from zynnia.tasks.findings.base import OVERLAY, Finding


@dataclass(frozen=True)
class Box:
    label: str
    score: float
    xyxy: list[float]  # left, top, right and bottom, in the picture's pixels


def to_picture(xyxy: np.ndarray, placement: tuple[int, int, int, int], size: tuple[int, int]) -> np.ndarray:
    """Boxes in the network's input, moved into the picture that was placed there, and cut at its edges."""
    corner, far_corner = np.reshape(placement, (2, 2))
    shares = (xyxy.reshape(-1, 2, 2) - corner) / (far_corner - corner)
    return (shares.clip(0, 1) * size).reshape(-1, 4).round(2)


@dataclass(eq=False)
class Detection(Finding):
    boxes: list[Box]  # the surest first
    labels: tuple[str, ...]

    ENDINGS: ClassVar = {"overlay": OVERLAY}

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(box.label for box in self.boxes)
        return {label: found[label] for label in self.labels}

    def record(self) -> dict[str, Any]:
        return {"boxes": [asdict(box) for box in self.boxes], "counts": self.counts}

    def caption(self) -> str:
        return ", ".join(f"{count} {label}" for label, count in self.counts.items() if count) or "nothing found"

    def draw(self, picture: Image.Image) -> None:
        """The legend names the colours, so that names do not hide a crowd of small boxes."""
        colours = {label: class_colour(number) for number, label in enumerate(self.labels)}
        for box in reversed(self.boxes):
            draw_box(picture, box.xyxy, f"{box.score:.0%}", colours[box.label])
        draw_legend(picture, [(f"{count} {label}", colours[label]) for label, count in self.counts.items() if count])
