"""A class for each pixel."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, ClassVar

import numpy as np
from PIL import Image

from zynnia.tasks.bands import in_bands
from zynnia.tasks.drawing import class_colour, draw_legend, draw_mask, mask_picture
from zynnia.tasks.findings.base import OVERLAY, Finding, Writer
from zynnia.tasks.geojson import Place, write_outlines
from zynnia.tasks.segment import count_pixels

MOST_NAMED = 8  # classes in a caption or a legend


@dataclass(eq=False)
class Segmentation(Finding):
    mask: np.ndarray  # class numbers at the picture's size; the type's highest value where it has no data
    labels: tuple[str, ...]

    ENDINGS: ClassVar = {"mask": ".mask.png", "overlay": OVERLAY}

    @cached_property
    def pixels(self) -> np.ndarray:
        """How many each class has."""
        return count_pixels(self.mask, len(self.labels))

    @property
    def cover(self) -> dict[str, float]:
        """Each class's share of the pixels that hold data."""
        counts = Counter[str]()
        for label, count in zip(self.labels, self.pixels.tolist(), strict=True):
            counts[label] += count
        return {label: count / max(counts.total(), 1) for label, count in counts.items()}

    def record(self) -> dict[str, Any]:
        return {"cover": {label: round(share, 6) for label, share in self.cover.items()}}

    def caption(self) -> str:
        return ", ".join(self._largest().values()) or "no data"

    def draw(self, picture: Image.Image) -> None:
        draw_mask(picture, self.mask, len(self.labels))
        draw_legend(picture, [(text, class_colour(number)) for number, text in self._largest().items() if number])

    def views(self) -> dict[str, Image.Image]:
        return {"mask": mask_picture(self.mask, len(self.labels))} | super().views()

    def writers(self, brief: bool) -> dict[str, Writer]:
        return {"mask": lambda file: Image.fromarray(self.mask).save(file, "PNG"), **super().writers(brief)}

    def _largest(self) -> dict[int, str]:
        numbers = [number for number in np.argsort(-self.pixels)[:MOST_NAMED].tolist() if self.pixels[number]]
        return {number: f"{self.labels[number]} {self.pixels[number] / self.pixels.sum():.1%}" for number in numbers}


@dataclass(eq=False)
class TiledSegmentation(Segmentation):
    tiles: int  # that went through the engine
    scale: float  # by which the picture was resized for the network

    ENDINGS: ClassVar = Segmentation.ENDINGS | {"outlines": ".outlines.geojson"}

    def record(self) -> dict[str, Any]:
        return super().record() | {"tiles": self.tiles, "scale": round(self.scale, 6)}

    def writers(self, brief: bool) -> dict[str, Writer]:
        return super().writers(brief) | ({} if brief else {"outlines": self.write_outlines})

    def write_outlines(self, file: BinaryIO) -> None:
        write_outlines(file, lambda: in_bands(self.mask), self.picture.size, self.labels, Place())
