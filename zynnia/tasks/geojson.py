"""The outlines of a mask's regions, as GeoJSON."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from zynnia.tasks.bands import Size

MOST_RUNS = 8_000_000  # a busier mask is traced on a coarser grid, to bound the memory
POINTS_AT_ONCE = 10_000

compact = partial(json.dumps, separators=(",", ":"))


@dataclass(frozen=True)
class Place:
    """Where a mask lies. By default, its coordinates are its pixels."""

    transform: tuple[float, ...] = (1, 0, 0, 0, 1, 0)  # two rows, which give x and y from a column, a row and 1
    crs: str | None = None  # None for GeoJSON's own, longitude and latitude, and for none
    pixel_area: float | None = None  # in square metres


def thinned(bands: Iterable[np.ndarray], step: int) -> Iterator[np.ndarray]:
    top = 0
    for band in bands:
        yield band[-top % step :: step, ::step]
        top += len(band)


def opened(members: dict[str, Any], name: str) -> str:
    """An object's text, up to the value of one more member."""
    return f'{compact(members)[:-1]},"{name}":'


def outline_text(
    bands: Callable[[], Iterable[np.ndarray]], size: Size, labels: Sequence[str], place: Place
) -> Iterator[str]:
    """In pieces, since one polygon may have millions of points. One feature a line."""
    from zynnia.tasks.regions import find_regions, find_runs  # SciPy

    step = math.ceil(sum(map(len, find_runs(bands(), len(labels)))) / MOST_RUNS) or 1
    matrix = np.reshape(place.transform, (2, 3)).T
    cell = np.linalg.det(matrix[:2])
    digits = 3 - math.floor(math.log10(abs(cell)) / 2)  # to a thousandth of a pixel
    crs = {"crs": {"type": "name", "properties": {"name": place.crs}}} if place.crs else {}  # GDAL and QGIS read it
    yield opened({"type": "FeatureCollection", **crs, "pixel_step": step}, "features") + "["
    for index, region in enumerate(find_regions(thinned(bands(), step), len(labels))):
        pixels = region.pixels * step**2
        properties = {"label": labels[region.number], "class": region.number, "pixels": pixels}
        properties |= {"area_m2": round(pixels * place.pixel_area, 4)} if place.pixel_area else {}
        yield "," * bool(index) + "\n" + opened({"type": "Feature", "properties": properties}, "geometry")
        yield opened({"type": "Polygon"}, "coordinates") + "["
        for hole, ring in enumerate(region.rings):
            points = np.minimum(ring[:: -1 if cell > 0 else 1] * step, size)  # GeoJSON's outer rings run anticlockwise
            for start in range(0, len(points), POINTS_AT_ONCE):
                placed = points[start : start + POINTS_AT_ONCE] @ matrix[:2] + matrix[2]
                yield ("," if start else ",[" if hole else "[") + compact(placed.round(digits).tolist())[1:-1]
            yield "]"
        yield "]}}"
    yield "\n]}\n"


def write_outlines(
    file: BinaryIO, bands: Callable[[], Iterable[np.ndarray]], size: Size, labels: Sequence[str], place: Place
) -> None:
    file.writelines(text.encode() for text in outline_text(bands, size, labels, place))
