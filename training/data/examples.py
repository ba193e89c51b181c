"""A labelled picture, whatever format its labels came in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as coco

from zynnia.errors import InputError

BACKGROUND = "background"
UNLABELLED = 255
# Pascal VOC's colours: a class number's bits are dealt in turn to red, green and blue, from the top bit down.
VOC_COLOURS = {
    sum((number >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8)): number for number in range(256)
}

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@dataclass
class Shape:
    """One object. Coordinates are pixel edges in the upright picture."""

    label: str
    box: Box
    polygons: list[list[Point]] = field(default_factory=list)
    runs: dict[str, Any] | None = None  # COCO's run-length mask
    doubtful: bool = False  # VOC's difficult and COCO's crowd: finding it is neither right nor wrong

    @classmethod
    def outlined(cls, label: str, points: Sequence[Sequence[float]]) -> Shape:
        corners = [(float(x), float(y)) for x, y in points]
        xs, ys = zip(*corners, strict=True)
        return cls(label, (min(xs), min(ys), max(xs), max(ys)), [corners])


@dataclass(eq=False)
class Example:
    picture: Path
    source: Path  # the file that holds its labels
    shapes: list[Shape] = field(default_factory=list)
    size: tuple[int, int] = (0, 0)  # width and height; zero where the labels do not say
    has_mask: bool = False  # the source is a picture of class numbers

    def boxes(self, labels: Sequence[str]) -> np.ndarray:
        """A row for each object: left, top, right, bottom, class number, and 1 if it is doubtful."""
        rows = [(*shape.box, labels.index(shape.label), shape.doubtful) for shape in self.shapes]
        table = np.array(rows, np.float32).reshape(-1, 6)
        table[:, :4] = table[:, :4].clip(0, self.size * 2)
        return table

    def mask(self, labels: Sequence[str]) -> Image.Image:
        """Class numbers. A later shape covers an earlier one, as in the labelling tools."""
        if self.has_mask:
            return read_mask(self.source)
        mask = Image.new("L", self.size)
        for shape in self.shapes:
            number = labels.index(shape.label) if shape.label in labels else UNLABELLED
            for polygon in shape.polygons:
                left, top = corner = np.floor(np.min(polygon, 0)).astype(int).tolist()
                mask.paste(number, (left, top), filled(np.subtract(polygon, corner)))
            if shape.runs:
                mask.paste(number, mask=decode_runs(shape.runs))
        return mask


def decode_runs(runs: dict[str, Any]) -> Image.Image:
    packed = coco.frPyObjects(runs, *runs["size"]) if isinstance(runs["counts"], list) else runs
    return Image.fromarray(coco.decode(packed) > 0)


def filled(polygon: np.ndarray) -> Image.Image:
    """The pixels whose centres are inside. Pillow's polygons are half a pixel too large all round."""
    width, height = polygon.max(0).astype(int) + 1
    return decode_runs(coco.frPyObjects([polygon.ravel().tolist()], height, width)[0])


def read_mask(path: Path) -> Image.Image:
    """Grey or palette values are class numbers; colours are Pascal VOC's."""
    try:
        picture = Image.open(path)
        values = np.asarray(picture if len(picture.getbands()) == 1 else picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the mask {path}: {error}") from error
    if values.ndim == 3 and (values == values[..., :1]).all():
        values = values[..., 0]
    if values.ndim == 3:
        colours, places = np.unique(values @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True)
        if strange := [colour for colour in colours if colour not in VOC_COLOURS]:
            raise InputError(f"{path} has the colour #{strange[0]:06x}, which is no class in Pascal VOC's palette")
        values = np.array([VOC_COLOURS[colour] for colour in colours])[places]
    if values.max() > UNLABELLED:
        raise InputError(f"{path} has the class number {values.max()}, and the most is {UNLABELLED - 1}")
    return Image.fromarray(values.astype(np.uint8))
