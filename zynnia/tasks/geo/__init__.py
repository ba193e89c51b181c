"""GeoTIFF orthomosaics. The other modules here need rasterio, which is the extra `geo`."""

from __future__ import annotations

import struct
from pathlib import Path

from PIL import ExifTags, Image

MASK_ENDING = ".mask.tif"
GEO_TAGS = {33550, 33922, 34264, 34735, 42113}  # pixel scale, tie points, transform, geo keys, GDAL's nodata
BIG_TIFF = b"II+\0", b"MM\0+"
SIDECARS = (".tfw", ".TFW", ".tifw", ".wld", ".tif.aux.xml", ".tiff.aux.xml")
MOST_PLAIN_PIXELS = 50_000_000


def is_mosaic(path: Path) -> bool:
    """A TIFF that is more than a plain picture: georeferenced, very large, or with bands that Pillow would misread."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    tags, names = Image.Exif(), ExifTags.Base
    try:
        with path.open("rb") as file:
            if file.read(4) in BIG_TIFF:
                return True
            file.seek(0)
            tags.load_from_fp(file)
    except (OSError, SyntaxError, struct.error):
        return False  # reading it as a picture says what is wrong
    return (
        not GEO_TAGS.isdisjoint(tags)
        or any(path.with_suffix(ending).exists() for ending in SIDECARS)
        or tags.get(names.ImageWidth, 0) * tags.get(names.ImageLength, 0) > MOST_PLAIN_PIXELS
        or tags.get(names.SamplesPerPixel, 1) > 4
    )
