"""The connected regions of a mask, and their outlines along the pixels' edges.

It works on runs of pixels in a row, so its memory follows the outlines' length. GDAL's tracer took up to
500 bytes a corner, since a closed forest is one polygon.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components


@dataclass(frozen=True)
class Region:
    number: int  # of its class
    pixels: int
    rings: Iterator[np.ndarray]  # closed, as x and y: the outer one, anticlockwise on a screen, and then the holes


def find_runs(bands: Iterable[np.ndarray], classes: int) -> Iterator[np.ndarray]:
    """For each band, its runs of any class but 0, as rows of: y, class, left x, right x."""
    top = 0
    for band in bands:
        padded = np.pad(band, ((0, 0), (1, 1)))
        y, x = np.nonzero(padded[:, 1:] != padded[:, :-1])
        numbers = padded[y, x + 1]
        (starts,) = np.nonzero((numbers > 0) & (numbers < classes))
        yield np.stack([top + y[starts], numbers[starts], x[starts], x[starts + 1]], 1).astype(np.int32)
        top += len(band)


def ends_in_order(runs: np.ndarray, lines: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The sides, sorted by where one of their ends lies. Side 2n is run n's left and 2n + 1 its right.

    `lines` says for a left and a right side whether that is the lower end. Also gives the places in the
    order where two ends meet, which is where two pixels touch at a corner.
    """
    height, width = int(runs[-1, 0]) + 2, int(runs[:, 3].max()) + 1
    places = (runs[:, 1:2].astype(np.int64) * height + runs[:, :1] + lines) * width + runs[:, 2:]
    order = np.argsort((2 * places + (1, 0)).ravel()).astype(np.int32)  # right first keeps such pixels apart
    places = places.ravel()[order]
    return order, np.flatnonzero(places[1:] == places[:-1])


def link_sides(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side's successor on its outline, and each run's region.

    An outline goes down left sides and up right ones. Along any line between two rows, its level
    stretches do not overlap, so the nth side to arrive there leads to the nth side to leave.
    """
    (arriving, _), (leaving, _) = ends = ends_in_order(runs, (1, 0)), ends_in_order(runs, (0, 1))
    links = coo_matrix((np.ones(len(arriving), bool), (arriving // 2, leaving // 2)), (len(runs),) * 2)
    _, regions = connected_components(links, directed=False)
    for order, meetings in ends:  # a ring may touch another but not itself, so a region's own corners are joined
        own = meetings[regions[order[meetings] // 2] == regions[order[meetings + 1] // 2]]
        order[own], order[own + 1] = order[own + 1], order[own]
    successors = np.empty_like(arriving)
    successors[arriving] = leaving
    return successors, regions


def find_regions(bands: Iterable[np.ndarray], classes: int) -> Iterator[Region]:
    """Pixels that touch only at a corner are not connected."""
    if not len(runs := np.concatenate([*find_runs(bands, classes)])):
        return
    successors, regions = link_sides(runs)
    following, fields, visited = successors.data, runs.ravel().data, bytearray(len(successors))

    def ring_from(side: int) -> np.ndarray:
        points, x = array("i"), fields[side // 2 * 4 + 2 + side % 2]
        while not visited[side]:
            visited[side] = True
            y, side = fields[side // 2 * 4] + 1 - side % 2, following[side]
            if (next_x := fields[side // 2 * 4 + 2 + side % 2]) != x:
                points.extend((x, y, x := next_x, y))
        return np.reshape(points + points[:2], (-1, 2))

    by_region, counts = np.argsort(regions, kind="stable"), np.bincount(regions)
    areas = np.bincount(regions, runs[:, 3] - runs[:, 2])
    for stop, count, area in zip(np.cumsum(counts), counts, areas, strict=True):
        members = by_region[stop - count : stop].data  # from the top down, so that the outer ring comes first
        rings = (ring_from(2 * run) for run in members if not visited[2 * run])
        yield Region(int(runs[members[0], 1]), int(area), rings)
