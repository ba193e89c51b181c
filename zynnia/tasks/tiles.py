"""Segments a picture of any size in overlapping tiles, holding one row of them at a time."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from zynnia.tasks.bands import Rows, Size, in_bands, resizing
from zynnia.tasks.segment import choose_classes, no_data, resize_map

MOST_SCALE = 8
OVERLAP = 1 / 4  # the least share of a tile that its neighbour also covers
IGNORED = 1 / 8  # the share of that overlap, at a tile's edge, where it has no say: the network saw padding there

Scorer = Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]]  # from RGB tiles to (classes, height, width) each
Progress = Callable[[int, int], None]  # tiles done, and their total


@dataclass(frozen=True, eq=False)
class Span:
    """Where a tile lies along one axis, and its say at each pixel. The says of all tiles add up to one."""

    start: int
    weights: np.ndarray

    @property
    def stop(self) -> int:
        return self.start + len(self.weights)


def spans(length: int, tile: int) -> list[Span]:
    """The fewest tiles that overlap enough, spread evenly from edge to edge."""
    if length <= tile:
        return [Span(0, np.ones(length, np.float32))]
    overlap = int(tile * OVERLAP)
    margin = int(overlap * IGNORED)
    starts = np.linspace(0, length - tile, math.ceil((length - overlap) / (tile - overlap))).round().astype(int)
    rise = ((np.arange(tile) + 0.5 - margin) / max(overlap - 2 * margin, 1)).clip(0, 1)
    says = np.ones((len(starts), tile))
    says[1:] *= rise
    says[:-1] *= rise[::-1]
    covered = starts[:, None] + np.arange(tile)
    says /= np.bincount(covered.ravel(), says.ravel())[covered]
    return [Span(start, say.astype(np.float32)) for start, say in zip(starts.tolist(), says, strict=True)]


def scaled(size: Size, across: float, down: float) -> Size:
    return max(1, round(size[0] * across)), max(1, round(size[1] * down))


def filled(rgba: np.ndarray, tile: Size) -> np.ndarray:
    """A whole RGB tile with no false edges: holes take the mean colour, and a small picture is mirrored."""
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    known = alpha > alpha.max() // 2  # resizing leaves little of the colour in a pixel that is mostly hole
    if not known.all():
        rgb = np.where(known[..., None], rgb, rgb[known].mean(0).round().astype(np.uint8))
    return np.pad(rgb, ((0, tile[1] - rgb.shape[0]), (0, tile[0] - rgb.shape[1]), (0, 0)), "symmetric")


@dataclass
class Tiler:
    """Takes a picture as RGBA bands, whose alpha is 0 where there is no data and 255 elsewhere."""

    score: Scorer
    tile: Size
    classes: int
    progress: Progress
    tiles_run: int = 0  # those with no data are passed over

    def mask_bands(self, bands: Iterable[np.ndarray], size: Size, seen_size: Size) -> Iterator[np.ndarray]:
        """The mask at the picture's own size. The network sees the picture resized to `seen_size`."""
        holes: deque[np.ndarray] = deque()  # of the rows that have been read and are not yet in the mask

        def noting_holes() -> Iterator[np.ndarray]:
            for band in bands:
                holes.extend(np.packbits(band[..., 3] == 0, 1))
                yield band

        seen = (
            np.asarray(Image.fromarray(rows).resize(band_size, Image.Resampling.BILINEAR, box))
            for rows, band_size, box in resizing(noting_holes(), size, seen_size)
        )
        scores = self.score_bands(noting_holes() if size == seen_size else seen, seen_size)
        for rows, band_size, box in resizing(scores, seen_size, size):
            mask = choose_classes(rows.swapaxes(0, 1), band_size, box)
            missing = np.unpackbits(np.stack([holes.popleft() for _ in mask]), 1, size[0]).view(bool)
            np.putmask(mask, missing, no_data(self.classes))
            yield mask

    def score_bands(self, bands: Iterable[np.ndarray], size: Size) -> Iterator[np.ndarray]:
        """Blended scores as (rows, classes, width), each row as soon as no later tile reaches it."""
        across, down = (spans(length, tile) for length, tile in zip(size, self.tile, strict=True))
        rows, sums = Rows(bands), np.zeros((len(down[0].weights), self.classes, size[0]), np.float32)
        done, total = 0, len(across) * len(down)
        self.progress(done, total)
        for row, next_start in zip(down, [*(span.start for span in down[1:]), size[1]], strict=True):
            rgba = rows.take(row.start, row.stop)
            columns = [span for span in across if rgba[:, span.start : span.stop, 3].any()]
            self.progress(done := done + len(across) - len(columns), total)
            self.tiles_run += len(columns)
            tiles = (filled(rgba[:, span.start : span.stop], self.tile) for span in columns)
            for scores, column in zip(self.score(tiles), columns, strict=True):
                if scores.shape[:0:-1] != self.tile:
                    scores = np.stack([resize_map(plane, self.tile) for plane in scores])
                weights = np.outer(row.weights, column.weights)
                weighted = scores[:, : len(row.weights), : len(column.weights)] * weights
                sums[..., column.start : column.stop] += weighted.swapaxes(0, 1)
                self.progress(done := done + 1, total)
            finished = next_start - row.start
            yield from (band.copy() for band in in_bands(sums[:finished]))
            sums[:-finished] = sums[finished:]
            sums[-finished:] = 0
