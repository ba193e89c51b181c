"""A mask of any size, held in memory as a compressed GeoTIFF."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import rasterio
from rasterio.io import MemoryFile
from rasterio.windows import Window

from zynnia.tasks.bands import Rows, Size
from zynnia.tasks.geo.raster import CACHE_BYTES
from zynnia.tasks.segment import count_pixels, mask_type, no_data

BLOCK = 256
LAYOUT = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "compress": "deflate", "bigtiff": "if_safer"}


class MaskFile:
    def __init__(self, bands: Iterable[np.ndarray], size: Size, classes: int, **georeferencing: Any) -> None:
        self.file, self.size, self.pixels = MemoryFile(), size, np.zeros(classes, np.int64)
        rows, (width, height) = Rows(bands), size
        form = {"width": width, "height": height, "count": 1, "dtype": mask_type(classes), "nodata": no_data(classes)}
        with self.file.open(driver="GTiff", **form, **LAYOUT, **georeferencing) as dataset:
            for top in range(0, height, BLOCK):
                band = rows.take(top, min(top + BLOCK, height))
                dataset.write(band, 1, window=Window(0, top, width, len(band)))
                self.pixels += count_pixels(band, classes)

    def read(self, **part: Any) -> np.ndarray:
        with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES[0]), self.file.open(driver="GTiff") as dataset:
            return dataset.read(1, **part)

    def bands(self) -> Iterator[np.ndarray]:
        width, height = self.size
        return (self.read(window=Window(0, top, width, min(BLOCK, height - top))) for top in range(0, height, BLOCK))

    def write(self, file: BinaryIO) -> None:
        self.file.seek(0)
        shutil.copyfileobj(self.file, file)
