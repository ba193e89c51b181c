"""Finding and reading pictures, and turning them into a model's input."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from zynnia.errors import InputError

SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MODES = {1: "L", 3: "RGB", 4: "RGBA"}
LETTERBOX_GREY = 114  # what the YOLO family trains with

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


def open_picture(path: str | PathLike[str]) -> Image.Image:
    picture, names = Image.open(path), ExifTags.Base
    tags = getattr(picture, "tag_v2", {})  # a TIFF's
    in_bands = tags.get(names.PlanarConfiguration) == 2 and len(picture.getbands()) > 1
    if in_bands and picture.info["compression"] == "raw" and max(tags[names.BitsPerSample]) > 8:  # Pillow gives noise
        picture.close()
        raise ValueError("it holds 16 bits uncompressed, one band after another; save it compressed, or with 8 bits")
    return picture


def read_picture(source: Picture, mode: str = "RGB") -> Image.Image:
    """The picture as a viewer shows it: upright, with 8 bits a channel, and white where it is transparent."""
    try:
        picture = ImageOps.exif_transpose(source if isinstance(source, Image.Image) else open_picture(source))
        if picture.mode == "F":
            raise ValueError("its pixels are floats with no stated range; pass them as an array")
        if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
            picture = Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))
        if picture.has_transparency_data and mode != "RGBA":
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        return picture.convert(mode)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the picture {source}: {error}") from error


def read_pixels(source: Picture, height: int, width: int, channels: int) -> np.ndarray:
    """A picture as packed 8-bit HWC, stretched to a size."""
    if channels not in MODES:
        raise InputError(f"the model takes {channels} channels, which no picture has: pass a float array")
    picture = read_picture(source, MODES[channels]).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(picture).reshape(height, width, channels)


@dataclass(frozen=True)
class Preprocess:
    """The model takes (pixel / 255 - mean) / std. Means and deviations are in the model's colour order."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    resize: str = "stretch"
    colours: str = "rgb"

    def __post_init__(self) -> None:
        for name, choices in (("resize", ("stretch", "letterbox")), ("colours", ("rgb", "bgr"))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {' or '.join(choices)}, not {getattr(self, name)!r}")
        if not self.mean or not np.isfinite([*self.mean, *self.std]).all() or min(self.std, default=0) <= 0:
            raise InputError("mean, std and scale must be finite, and std and scale above zero")

    def normalise(self, pixels: np.ndarray) -> np.ndarray:
        """Float values for 8-bit pixels whose last axis is the channel."""
        return ((pixels / 255 - np.array(self.mean)) / np.array(self.std)).astype(np.float32)

    def placement(self, size: tuple[int, int], height: int, width: int) -> tuple[int, int, int, int]:
        """The left, top, right and bottom, within the model's input, of a picture of this width and height."""
        if self.resize == "stretch":
            return 0, 0, width, height
        factor = min(width / size[0], height / size[1])
        across, down = (max(1, round(side * factor)) for side in size)
        left, top = (width - across) // 2, (height - down) // 2
        return left, top, left + across, top + down

    def pixels(self, source: Picture | np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
        """A picture as 8-bit HWC, for an input of these channels, height and width. An array is RGB, like a file."""
        channels, height, width = shape
        if not isinstance(source, np.ndarray):
            pixels = self._fit(source, shape)
        elif (pixels := np.atleast_3d(source)).shape != (height, width, channels):
            pixels = self._fit(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels), shape)
        return pixels[..., [2, 1, 0, 3][:channels]] if self.colours == "bgr" and channels > 1 else pixels

    def _fit(self, source: Picture, shape: tuple[int, int, int]) -> np.ndarray:
        channels, height, width = shape
        if self.resize == "stretch":
            return read_pixels(source, height, width, channels)
        picture = read_picture(source, "RGBA")
        left, top, right, bottom = self.placement(picture.size, height, width)
        pixels = np.full((height, width, channels), LETTERBOX_GREY, np.uint8)
        pixels[top:bottom, left:right] = read_pixels(picture, bottom - top, right - left, channels)
        return pixels


def is_picture(item: object) -> bool:
    """A path, a Pillow image, or 8-bit pixels as HWC or HW."""
    if isinstance(item, np.ndarray):
        return (
            item.dtype == np.uint8 and item.size > 0 and item.ndim in (2, 3) and np.atleast_3d(item).shape[2] in MODES
        )
    return isinstance(item, str | PathLike | Image.Image)
