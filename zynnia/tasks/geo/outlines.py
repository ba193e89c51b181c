"""The outlines of a mask's regions, as GeoJSON in the mask's own coordinates."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import rasterio
from rasterio import features

from zynnia.tasks.geo.masks import MaskFile
from zynnia.tasks.geo.raster import CACHE_BYTES

MOST_CORNERS = 8_000_000  # GDAL holds all outlines in memory, so a busier mask is traced on a coarser grid


def regions(dataset: Any, step: int) -> Iterator[tuple[dict[str, Any], float]]:
    """Each connected region that is not of class 0, with its value."""
    if step == 1:
        return features.shapes(rasterio.band(dataset, 1), rasterio.band(dataset, 1), transform=dataset.transform)
    coarse = dataset.read(1, out_shape=tuple(math.ceil(side / step) for side in dataset.shape))
    stretch = rasterio.Affine.scale(dataset.width / coarse.shape[1], dataset.height / coarse.shape[0])
    return features.shapes(coarse, coarse > 0, transform=dataset.transform @ stretch)


def signed_area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def named_crs(crs: Any) -> dict[str, Any]:
    """GeoJSON is in longitude and latitude unless it has this member, which GDAL and QGIS read."""
    if not crs or (code := crs.to_epsg()) == 4326:
        return {}
    return {"crs": {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{code}" if code else crs.to_wkt()}}}


def write_outlines(file: BinaryIO, mask: MaskFile, labels: Sequence[str], pixel_area: float | None = None) -> None:
    """One feature a line. `pixel_area` is in square metres."""
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES[0]), mask.open() as dataset:
        step, cell = max(1, math.ceil(mask.corners / MOST_CORNERS)), abs(dataset.transform.determinant)
        digits = 3 - math.floor(math.log10(cell) / 2)  # to a thousandth of a pixel
        head = {"type": "FeatureCollection", **named_crs(dataset.crs), "pixel_step": step}
        file.write(f'{json.dumps(head)[:-1]}, "features": ['.encode())
        separator = "\n"
        for shape, value in regions(dataset, step):
            if value == dataset.nodata:
                continue
            rings, area = shape["coordinates"], 0.0
            for index, points in enumerate(rings):
                ring, turn = np.array(points), -1 if index else 1  # GeoJSON's holes run clockwise
                enclosed = signed_area(ring)
                rings[index] = ring[:: turn if enclosed > 0 else -turn].round(digits)
                area += turn * abs(enclosed)
            properties = {"label": labels[int(value)], "class": int(value), "pixels": round(area / cell)}
            properties |= {"area_m2": round(area / cell * pixel_area, 4)} if pixel_area else {}
            feature = {"type": "Feature", "properties": properties, "geometry": shape}
            file.write((separator + json.dumps(feature, separators=(",", ":"), default=np.ndarray.tolist)).encode())
            separator = ",\n"
        file.write(b"\n]}\n")
