"""The topmost tree clusters in a depth map that looks straight down."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from zynnia.errors import InputError
from zynnia.tasks.segment import resize_map

BLUR = 0.004  # the Gaussian's deviation, as a share of the picture's width
SMALLEST = 0.002  # a cluster's least share of the picture
BINS = 256
RANK_COLOURS = [(255, 64, 64), (255, 176, 0), (0, 200, 255), (200, 96, 255), (255, 128, 200), (64, 96, 255)]


@dataclass(frozen=True)
class Cluster:
    rank: int  # 1 is the highest, which is the nearest
    centre: tuple[float, float]  # x and y of its centroid, in pixels
    area: int  # in pixels
    depth: float  # of its top, in the depth map's unit


@dataclass(frozen=True)
class Clusters:
    ranks: np.ndarray  # for each pixel its cluster's rank, or 0
    clusters: list[Cluster]  # highest first

    def mask(self, rank: int) -> np.ndarray:
        return self.ranks == rank

    def picture(self) -> Image.Image:
        """A colour for each cluster, on black."""
        colours = np.array([(0, 0, 0), *np.resize(RANK_COLOURS, (len(self.clusters), 3))], np.uint8)
        return Image.fromarray(colours[self.ranks])

    def overlay(self, picture: Image.Image) -> Image.Image:
        """The RGB picture, of the same size, with its clusters tinted."""
        return Image.composite(self.picture(), picture, Image.fromarray((self.ranks > 0) * np.uint8(110)))


def otsu(values: np.ndarray) -> float:
    """The cut that leaves the most variance between the two sides."""
    counts, edges = np.histogram(values.astype(np.float64), BINS)
    share, moment = np.cumsum(counts) / values.size, np.cumsum(counts * np.arange(BINS)) / values.size
    between = (moment[-1] * share - moment) ** 2 / (share * (1 - share)).clip(1e-12)
    return float(edges[between.argmax() + 1] if between.any() else edges[-1])


def layer(depth: np.ndarray) -> float:
    """The top layer is the nearest third of the way from the treetops to the ground."""
    near, far = np.percentile(depth, [1, 99])
    return float(near + (far - near) / 3)


THRESHOLDS: dict[str, Callable[[np.ndarray], float]] = {"layer": layer, "otsu": otsu}


def find_clusters(depth: np.ndarray, size: tuple[int, int], threshold: str = "layer") -> Clusters:
    """Clusters in a picture of this (width, height), from its depth map of any size."""
    if threshold not in THRESHOLDS:
        raise InputError(f"the threshold is {' or '.join(THRESHOLDS)}, not {threshold!r}")
    # Blurring before the resize gives the same for a fraction of the work.
    smooth = ndimage.gaussian_filter(depth.astype(np.float32), BLUR * depth.shape[1])
    large = resize_map(smooth, size)
    labels, _ = ndimage.label(large <= THRESHOLDS[threshold](smooth))
    found = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[rows, columns] == label
        if (area := int(inside.sum())) >= SMALLEST * labels.size:
            x, y = (
                float(inside.sum(axis) @ np.arange(span.start, span.stop) / area)
                for axis, span in enumerate((columns, rows))
            )
            found.append((float(large[rows, columns][inside].min()), label, (x, y), area))
    found.sort()
    ranks = np.zeros(labels.max() + 1, np.uint16)
    ranks[[label for _, label, _, _ in found]] = range(1, len(found) + 1)
    clusters = [Cluster(rank, centre, area, top) for rank, (top, _, centre, area) in enumerate(found, 1)]
    return Clusters(ranks[labels], clusters)
