"""A picture too large to hold, as bands of whole rows that come from the top down. Rows are an array's first axis."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

BAND_VALUES = 1 << 21

Size = tuple[int, int]  # width and height
Box = tuple[float, float, float, float]  # left, top, right and bottom


def band_height(values_in_a_row: float) -> int:
    return max(1, int(BAND_VALUES / values_in_a_row))


def in_bands(array: np.ndarray) -> Iterator[np.ndarray]:
    step = band_height(array[0].size)
    return (array[top : top + step] for top in range(0, len(array), step))


class Rows:
    """Any rows of a run of bands, so long as no call starts above the one before."""

    def __init__(self, bands: Iterable[np.ndarray]) -> None:
        self.bands, self.top = iter(bands), 0
        self.held: list[np.ndarray] = []

    def take(self, top: int, bottom: int) -> np.ndarray:
        while self.top + sum(map(len, self.held)) < bottom:
            self.held.append(next(self.bands))
        rows = (np.concatenate(self.held) if len(self.held) > 1 else self.held[0])[top - self.top :]
        self.held, self.top = [rows], top
        return rows[: bottom - top]


def resizing(bands: Iterable[np.ndarray], size: Size, new_size: Size) -> Iterator[tuple[np.ndarray, Size, Box]]:
    """For each band of the resized picture: the rows that a bilinear filter reads, its size, and its box in them."""
    rows, (width, height), (new_width, new_height) = Rows(bands), size, new_size
    ratio = height / new_height
    reach, step = math.ceil(ratio) + 1, band_height(max(width * ratio, new_width))
    for top in range(0, new_height, step):
        count = min(step, new_height - top)
        start, stop = top * ratio, min((top + count) * ratio, height)
        first, last = max(math.floor(start) - reach, 0), min(math.ceil(stop) + reach, height)
        yield rows.take(first, last), (new_width, count), (0, start - first, width, stop - first)
