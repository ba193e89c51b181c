"""Segments an orthomosaic."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np
from PIL import Image

from zynnia.errors import InputError
from zynnia.tasks.bands import band_height
from zynnia.tasks.findings.base import LONGEST_OVERLAY_SIDE, Writer
from zynnia.tasks.findings.segmentation import TiledSegmentation
from zynnia.tasks.geo import MASK_ENDING
from zynnia.tasks.geo.masks import MaskFile
from zynnia.tasks.geo.raster import open_raster
from zynnia.tasks.geojson import Place, write_outlines
from zynnia.tasks.tiles import MOST_SCALE, Tiler, scaled

CLOSE_ENOUGH = 0.1  # resizing by less would only blur


@dataclass(eq=False)
class MosaicSegmentation(TiledSegmentation):
    """Its `picture` and `mask` are reduced to the overlay's size. The rest comes from the whole mask."""

    mask_file: MaskFile
    place: Place

    ENDINGS: ClassVar = TiledSegmentation.ENDINGS | {"mask": MASK_ENDING}

    @cached_property
    def pixels(self) -> np.ndarray:
        return self.mask_file.pixels

    def whole_mask(self) -> np.ndarray:
        return self.mask_file.read()

    def record(self) -> dict[str, Any]:
        if not self.place.pixel_area:
            return super().record()
        ground = float(self.pixels.sum()) * self.place.pixel_area
        return super().record() | {"area_m2": {label: round(share * ground, 2) for label, share in self.cover.items()}}

    def writers(self, brief: bool) -> dict[str, Writer]:
        return super().writers(brief) | {"mask": self.mask_file.write}

    def write_outlines(self, file: BinaryIO) -> None:
        write_outlines(file, self.mask_file.bands, self.mask_file.size, self.labels, self.place)


def scales_for(path: Path, sides: np.ndarray | None, trained_at: float | None, wish: float | None) -> np.ndarray:
    """Across and down. They differ where a pixel is not square on the ground, as on a grid of degrees."""
    asked = np.full(2, wish or 1)
    if sides is None or (wish and not np.isfinite(sides).all()):
        return asked
    if not np.isfinite(sides).all():
        raise InputError(f"{path} lies outside its own coordinate system, so its pixel size is unknown: give --scale")
    metres = np.linalg.norm(sides, axis=1)
    typical = math.sqrt(metres.prod())
    scales = metres / (typical / wish if wish else trained_at or typical)
    if not wish and not 0 < scales.max() <= MOST_SCALE:
        raise InputError(
            f"{path} has pixels of {typical:.3g} m, too coarse for a network trained at {trained_at} m. "
            "If its coordinate system is wrong, give --scale"
        )
    return asked if np.abs(scales / asked - 1).max() <= CLOSE_ENOUGH else scales


def segment_mosaic(
    path: Path, tiler: Tiler, labels: tuple[str, ...], trained_at: float | None, scale: float | None
) -> MosaicSegmentation:
    with open_raster(path) as raster:
        size, place = raster.size, raster.place()
        scales = scales_for(path, raster.pixel_sides(), trained_at, scale)
        step = math.ceil(max(size) / LONGEST_OVERLAY_SIDE)
        small_bands = []

        def bands() -> Iterator[np.ndarray]:
            for band in raster.bands(band_height(size[0] * step) * step):
                small_bands.append(np.asarray(Image.fromarray(band).reduce(step)))
                yield band

        mask_bands = tiler.mask_bands(bands(), size, scaled(size, *scales))
        mask_file = MaskFile(mask_bands, size, len(labels), **raster.georeferencing)
        picture = Image.fromarray(np.concatenate(small_bands))
        small_mask = mask_file.read(out_shape=picture.size[::-1])
    return MosaicSegmentation(picture, small_mask, labels, tiler.tiles_run, math.sqrt(scales.prod()), mask_file, place)
