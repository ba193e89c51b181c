"""Reads an orthomosaic as 8-bit RGBA, band by band."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio import warp
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from zynnia.errors import InputError
from zynnia.tasks.geojson import Place

COLOURS = ("red", "green", "blue")
EARTH_CENTRED = "EPSG:4978"  # metres in three dimensions, whatever a map's projection stretches
CACHE_BYTES = 128 << 20, 768 << 20  # GDAL's own choice is a share of all the machine's memory
SAMPLE_SIDE = 1024
BRIGHTEST = 99.9  # the percentile that has to fit below white

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)  # pixels are then the coordinates


@contextmanager
def open_raster(path: Path) -> Iterator[Raster]:
    try:
        with rasterio.open(path.absolute(), driver="GTiff") as dataset:
            pixel_bytes = dataset.count * np.dtype(dataset.dtypes[0]).itemsize
            row_of_blocks = dataset.block_shapes[0][0] * dataset.width * pixel_bytes
            with rasterio.Env(GDAL_CACHEMAX=int(np.clip(3 * row_of_blocks, *CACHE_BYTES))):
                yield Raster(dataset, path)
    except RasterioError as error:
        raise InputError(f"cannot read the orthomosaic {path}: {error.__cause__ or error}") from error


def colour_bands(dataset: Any) -> list[int]:
    """By name, else by stated colour, else the first three. One band serves as all three."""
    for names in (dataset.descriptions, [meaning.name for meaning in dataset.colorinterp]):
        plain = [(name or "").strip().lower() for name in names]
        if set(COLOURS) <= set(plain):
            return [plain.index(colour) + 1 for colour in COLOURS]
    return [1, 2, 3] if dataset.count >= 3 else [1, 1, 1]


class Raster:
    def __init__(self, dataset: Any, path: Path) -> None:
        self.dataset, self.size, self.colours = dataset, (dataset.width, dataset.height), colour_bands(dataset)
        self.dtype = np.dtype(dataset.dtypes[0])
        if dataset.count < 3 and (self.dtype.kind != "u" or dataset.colorinterp[0] == ColorInterp.palette):
            raise InputError(f"{path} is no photograph: it has one band of values, and not red, green and blue")
        self.white = 255 if self.dtype == np.uint8 else self._find_white()

    @property
    def georeferencing(self) -> dict[str, Any]:
        points, their_crs = self.dataset.gcps
        if points:
            return {"gcps": points, "crs": their_crs}
        return {"transform": self.dataset.transform, "crs": self.dataset.crs}

    def place(self) -> Place:
        crs, sides = self.dataset.crs, self.pixel_sides()
        code = crs.to_epsg() if crs else None
        name = None if not crs or code == 4326 else f"urn:ogc:def:crs:EPSG::{code}" if code else crs.to_wkt()
        area = float(np.linalg.norm(np.cross(*sides))) if sides is not None and np.isfinite(sides).all() else None
        return Place(self.dataset.transform[:6], name, area)

    def pixel_sides(self) -> np.ndarray | None:
        """A pixel's top and left sides as vectors in metres, at the mosaic's middle. NaN if that is off the map."""
        crs, transform = self.dataset.crs, self.dataset.transform
        if not crs or transform.is_identity:
            return None
        corners = np.add([(0, 0), (1, 0), (0, 1)], np.divide(self.size, 2))
        xs, ys = np.reshape(transform, (3, 3))[:2] @ [*corners.T, np.ones(3)]
        if crs.is_geographic or crs.is_projected:
            try:
                points = np.transpose(warp.transform(crs, EARTH_CENTRED, xs, ys, np.zeros(3)))
            except Exception:  # rasterio does not export the class of GDAL's errors
                return np.full((2, 3), np.nan)
        else:  # a site's own grid
            points = np.transpose([xs, ys, np.zeros(3)]) * crs.units_factor[1]
        return points[1:] - points[0]

    def bands(self, height: int) -> Iterator[np.ndarray]:
        """Alpha is 0 where there is no data, and 255 elsewhere."""
        for top in range(0, self.size[1], height):
            values, known = self._read(window=Window(0, top, self.size[0], min(height, self.size[1] - top)))
            if self.dtype != np.uint8:
                values = np.rint(np.where(known, values, 0).clip(0, self.white) * np.float32(255 / self.white))
            yield np.stack([*values.astype(np.uint8, copy=False), known * np.uint8(255)], -1)

    def _read(self, **part: Any) -> tuple[np.ndarray, np.ndarray]:
        """Red, green and blue, and where they hold data. A file may state that in several ways at once."""
        dataset = self.dataset
        values = dataset.read(self.colours, **part)
        known = np.isfinite(values).all(0)
        if dataset.nodata is not None:
            known &= (values != dataset.nodata).any(0)  # a deep shadow may be 0 in one band
        for band, meaning in enumerate(dataset.colorinterp, 1):
            if meaning == ColorInterp.alpha and band not in self.colours:
                known &= dataset.read(band, **part) > 0
        if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            known &= dataset.read_masks(1, **part) > 0
        return values, known

    def _find_white(self) -> float:
        """A 16-bit file may use 8, 12 or all of its bits, so the top of the range is taken from the values."""
        values, known = self._read(out_shape=tuple(min(side, SAMPLE_SIDE) for side in self.dataset.shape))
        bright = float(np.percentile(values[:, known], BRIGHTEST)) if known.any() else 0
        if self.dtype.kind == "f" and 0 < bright < 2:  # reflectance
            return min(2.0 ** math.ceil(math.log2(bright)), 1)
        return 2 ** math.ceil(math.log2(max(bright, 255) + 1)) - 1
