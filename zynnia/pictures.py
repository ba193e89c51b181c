"""Finding and reading pictures, and turning them into a model's input."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from zynnia.errors import InputError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}

Picture = str | PathLike[str] | Image.Image


def find_pictures(folder: Path) -> list[Path]:
    """Every picture under a folder, sorted. Hidden and other files are passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not found:
        raise InputError(f"{folder} holds no pictures (looked for {', '.join(sorted(SUFFIXES))})")
    return found


def read_picture(source: Picture, mode: str = "RGB") -> Image.Image:
    """The picture upright, with 8 bits a channel."""
    try:
        picture = ImageOps.exif_transpose(source if isinstance(source, Image.Image) else Image.open(source))
        if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
            picture = Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))
        return picture.convert(mode)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the picture {source}: {error}") from error


@dataclass(frozen=True)
class Preprocess:
    """The model takes (pixel / 255 - mean) / std, of a picture stretched to its input size."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)

    def normalise(self, pixels: np.ndarray) -> np.ndarray:
        """Float values for 8-bit pixels whose last axis is the channel."""
        return ((pixels / 255 - np.array(self.mean)) / np.array(self.std)).astype(np.float32)


def read_pixels(source: Picture, height: int, width: int, channels: int) -> np.ndarray:
    """A picture as packed 8-bit HWC, at a model's input size."""
    modes = {1: "L", 3: "RGB", 4: "RGBA"}
    if channels not in modes:
        raise InputError(f"the model takes {channels} channels, which no picture has: pass a float array")
    picture = read_picture(source, modes[channels]).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(picture).reshape(height, width, channels)
