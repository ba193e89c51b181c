"""The depth that a camera measures itself, matched to its colour frames."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from zynnia.errors import InputError
from zynnia.pictures import read_picture
from zynnia.streams.channels import Shot
from zynnia.tasks.depth import depth_picture
from zynnia.viewer.scenes import DepthReader

if TYPE_CHECKING:
    import av

FRESH_SECONDS = 1


def keep_grey(frame: av.VideoFrame) -> Image.Image:
    """RGB would keep only 8 of a depth camera's 16 bits."""
    grey = frame.format.name.startswith("gray")
    picture = Image.fromarray(frame.to_ndarray(format="gray16le")) if grey else frame.to_image()
    return picture.rotate(frame.rotation, expand=True)


def coloured(shot: Shot) -> Image.Image:
    """Grey holds distances. Anything else, the camera has coloured already."""
    picture = shot.open()
    try:
        picture = ImageOps.exif_transpose(Image.open(picture)) if isinstance(picture, Path) else picture
        grey = picture.getbands() in (("L",), ("I",), ("F",))
        return depth_picture(np.asarray(picture)) if grey else read_picture(picture)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the depth picture {shot.name}: {error}") from error


def lacking(reason: str) -> DepthReader:
    def read() -> Image.Image:
        raise InputError(reason)

    return read


class NewestDepth:
    """Of a live camera. Its last frame is not shown beside colour that has moved on."""

    def __init__(self) -> None:
        self.fail("none has come yet")

    def put(self, reader: DepthReader) -> None:
        self.newest, self.time = reader, time.monotonic()

    def fail(self, reason: str) -> None:
        self.newest, self.time = lacking(reason), math.inf

    def get(self) -> DepthReader:
        return self.newest if time.monotonic() - self.time < FRESH_SECONDS else lacking("it has stopped coming")
