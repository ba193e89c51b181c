"""A mask of any size, held in memory as a compressed GeoTIFF."""

from __future__ import annotations

import shutil
import warnings
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile
from rasterio.windows import Window

from zynnia.tasks.bands import Rows, Size
from zynnia.tasks.segment import count_pixels, mask_type, no_data

BLOCK = 256
LAYOUT = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "compress": "deflate", "bigtiff": "if_safer"}

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)  # pixels are then the coordinates


class MaskFile:
    def __init__(self, bands: Iterable[np.ndarray], size: Size, classes: int, **georeferencing: Any) -> None:
        self.file, self.pixels = MemoryFile(), np.zeros(classes, np.int64)
        self.corners = 0  # about as many as its outlines will have
        rows, (width, height) = Rows(bands), size
        form = {"width": width, "height": height, "count": 1, "dtype": mask_type(classes), "nodata": no_data(classes)}
        with self.file.open(driver="GTiff", **form, **LAYOUT, **georeferencing) as dataset:
            for top in range(0, height, BLOCK):
                band = rows.take(top, min(top + BLOCK, height))
                dataset.write(band, 1, window=Window(0, top, width, len(band)))
                self.pixels += count_pixels(band, classes)
                edges = band[:, 1:] != band[:, :-1]
                self.corners += int(np.count_nonzero(edges[1:] != edges[:-1]))

    def open(self) -> Any:
        return self.file.open(driver="GTiff")

    def write(self, file: BinaryIO) -> None:
        self.file.seek(0)
        shutil.copyfileobj(self.file, file)
