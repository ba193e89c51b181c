"""From a segmenter's output to a mask."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from zynnia.tasks.bands import Box, Size, in_bands
from zynnia.tasks.layouts import map_layout

if TYPE_CHECKING:
    from zynnia.network import Network

PROBABILITY_SLACK = 0.05  # a quantised sigmoid's range may be a little wider than 0 to 1


def mask_type(classes: int) -> np.dtype:
    return np.min_scalar_type(classes)


def no_data(classes: int) -> int:
    return int(np.iinfo(mask_type(classes)).max)


class ClassScores:
    """Reads a segmenter's outputs as a map of scores for each class, whichever form they have."""

    def __init__(self, network: Network) -> None:
        layout, graph = map_layout(network.graph), network.graph
        assert layout
        self.layout, self.classes = layout, layout.classes
        extremes = [
            {p.tensor: np.full(graph.shapes[p.tensor], graph.grids[p.tensor].limits[end]) for p in graph.outputs}
            for end in (0, 1)
        ]
        reach = max(np.abs(network.dequantise(tensors)[0] - 0.5).max() for tensors in extremes)
        self.even_odds = 0.5 if reach <= 0.5 + PROBABILITY_SLACK else 0.0  # of a lone probability, or a lone logit

    def __call__(self, outputs: list[np.ndarray]) -> np.ndarray:
        maps = self.layout.maps(outputs[0])
        if self.layout.chosen_among:
            return np.rint(maps) == np.arange(self.classes).reshape(-1, 1, 1)
        return np.concatenate([np.full_like(maps, self.even_odds), maps]) if len(maps) == 1 else maps


def resize_map(values: np.ndarray, size: Size, box: Box | None = None) -> np.ndarray:
    picture = Image.fromarray(np.ascontiguousarray(values, np.float32))
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR, box))


def choose_classes(scores: np.ndarray, size: Size, box: Box) -> np.ndarray:
    """The best class at each pixel, once the box in each map has been resized. Only one large map is held at a time."""
    best = resize_map(scores[0], size, box)
    mask = np.zeros(best.shape, mask_type(len(scores)))
    for number in range(1, len(scores)):
        resized = resize_map(scores[number], size, box)
        np.putmask(mask, resized > best, number)
        best = np.maximum(best, resized)
    return mask


def count_pixels(mask: np.ndarray, classes: int) -> np.ndarray:
    return np.sum([np.bincount(band.ravel(), minlength=classes)[:classes] for band in in_bands(mask)], 0)
