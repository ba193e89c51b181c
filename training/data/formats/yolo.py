"""YOLO text: a line for each object, with a class number and then a box or a polygon in shares of the picture."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zynnia.training.data.examples import Example, Shape
from zynnia.training.data.folder import Folder, folded, read_lines, upright_size


def fields(line: str) -> list[str]:
    """Commas separate the numbers, unless something else does: then they are decimal points."""
    spaced = re.split(r",?[\s;]+", line.rstrip(",;"))
    return [text.replace(",", ".") for text in spaced] if len(spaced) > 1 else line.split(",")


def is_label_file(path: Path, folder: Folder) -> bool:
    """Data sets also hold lists and notes. A label file has a picture's name, or starts as one would."""
    if folded(path.stem) in folder.pictures:
        return True
    return any(re.fullmatch(r"\d+([\s,;]+[-\d.e]+){4,}", line) for line in read_lines(path)[:1])


def read_shape(line: str, names: Sequence[str], size: tuple[int, int]) -> Shape:
    number, *shares = map(float, fields(line))
    if len(shares) < 4 or len(shares) % 2 or not number.is_integer():
        raise ValueError(f"'{line}' is not a class number and then a box or a polygon")
    if number < 0 or (names and number >= len(names)):
        raise ValueError(f"the class number {number:.0f} is unknown: the list of classes has {len(names)}")
    label, points = names[int(number)] if names else f"{number:.0f}", np.reshape(shares, (-1, 2)) * size
    if len(points) > 2:
        return Shape.outlined(label, points.tolist())
    centre, sides = points
    return Shape(label, (*(centre - sides / 2), *(centre + sides / 2)))


def read(path: Path, folder: Folder, names: Sequence[str]) -> list[Example]:
    if not is_label_file(path, folder):
        return []
    size = upright_size(picture := folder.picture_of(path))
    return [Example(picture, path, [read_shape(line, names, size) for line in read_lines(path)], size)]
