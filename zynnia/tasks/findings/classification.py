"""What a network that states no task gives: a class if its output is one vector, and else its outputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from zynnia.tasks.drawing import draw_caption
from zynnia.tasks.findings.base import Finding, Writer


@dataclass(eq=False)
class Classification(Finding):
    label: str
    score: float

    def record(self) -> dict[str, Any]:
        return {"label": self.label, "score": self.score}

    def caption(self) -> str:
        return f"{self.label} {self.score:.1%}"

    def draw(self, picture: Image.Image) -> None:
        draw_caption(picture, self.caption())


@dataclass(eq=False)
class RawOutputs(Finding):
    outputs: list[np.ndarray]

    ENDINGS: ClassVar = {"outputs": ".npz"}

    def record(self) -> dict[str, Any]:
        return {}

    def caption(self) -> str:
        return " and ".join("x".join(map(str, output.shape)) or "1" for output in self.outputs) + " values"

    def draw(self, picture: Image.Image) -> None:
        draw_caption(picture, self.caption())

    def writers(self, brief: bool) -> dict[str, Writer]:
        return {"outputs": lambda file: np.savez(file, *self.outputs)}
