"""Mosaics that carry a teacher's description of each patch through every crop and flip."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.spatial.distance import cdist
from torch import Tensor

from zynnia.training.data.examples import Example
from zynnia.training.data.mosaics import Framing, Mosaics, View

STRIDE = 16  # of the pupil's features
POINTS = 3  # along each side of a feature's cell, at which the teacher's patches are averaged
KNOWN_SHARE = 0.4  # of the views
TELLING = 0.05  # of a picture, in classes other than background


def showings(known: np.ndarray, guessed: np.ndarray, classes: int) -> list[int]:
    """From pictures' mean rows: once for being in the half most like a labelled picture, and once for telling."""
    if not len(guessed):
        return []
    distances = cdist(guessed[:, classes:], known[:, classes:], "cosine").min(1)
    return np.sum([distances <= np.median(distances), guessed[:, 0] < 1 - TELLING], 0).tolist()


class Lessons(Mosaics):
    """The target is the mask, and the teacher's rows on the pupil's grid: zero where the canvas is bare."""

    def __init__(
        self,
        known: list[Example],
        guessed: list[Example],
        lessons: dict[Example, Path],
        labels: list[str],
        framing: Framing,
    ) -> None:
        """`known` have true masks, and `guessed` the teacher's."""
        grids = [np.load(lessons[example]) for example in known + guessed]
        means = np.stack([grid.mean((0, 1), np.float32) for grid in grids])
        counts = showings(means[: len(known)], means[len(known) :], len(labels))
        shown = [example for example, count in zip(guessed, counts, strict=True) for _ in range(count)]
        repeats = max(1, round(KNOWN_SHARE / (1 - KNOWN_SHARE) * len(shown) / len(known)))
        super().__init__(known * repeats + shown, labels, True, framing)

        rows = [grid.reshape(-1, grid.shape[2]) for grid in grids]
        self.rows = torch.from_numpy(np.concatenate([np.zeros_like(rows[0][:1]), *rows]))
        starts = np.cumsum([1, *map(len, rows)])
        self.patches = {
            example: Image.fromarray(np.arange(start, end, dtype=np.int32).reshape(grid.shape[:2]))
            for example, grid, start, end in zip(known + guessed, grids, starts[:-1], starts[1:], strict=True)
        }

    def read(self, example: Example) -> View:
        view = super().read(example)
        return replace(view, patches=self.patches[example].resize(view.picture.size, Image.Resampling.NEAREST))

    def target(self, view: View) -> tuple[Tensor, Tensor]:
        side = self.framing.size
        centres = np.linspace(0, side - 1, math.ceil(side / STRIDE))
        points = (centres[:, None] + STRIDE / POINTS * (np.arange(POINTS) - POINTS // 2)).round().astype(int)
        numbers = np.asarray(view.patches).take(points, 0, mode="clip").take(points, 2, mode="clip")
        return super().target(view), self.rows[torch.from_numpy(numbers)].float().mean((1, 3)).permute(2, 0, 1)
