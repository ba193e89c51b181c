"""LabelMe's JSON: a file for each picture."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from zynnia.training.data.examples import Example, Shape
from zynnia.training.data.folder import Folder

CIRCLE = np.linspace(0, 2 * np.pi, 64, endpoint=False)
WITHOUT_AREA = ("point", "points", "line", "linestrip")


def outline(item: dict[str, Any]) -> Any:
    kind, points = item.get("shape_type") or "polygon", item["points"]
    if kind == "circle":
        return points[0] + math.dist(*points) * np.stack([np.cos(CIRCLE), np.sin(CIRCLE)], 1)
    if kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    if kind not in ("polygon", "rectangle", "oriented_rectangle"):
        raise ValueError(f"{item['label']} is a {kind}; draw it as a polygon, a rectangle or a circle")
    if len(points) < 3:
        raise ValueError(f"the polygon {item['label']} has fewer than three points")
    return points


def read(content: dict[str, Any], path: Path, folder: Folder) -> list[Example]:
    areas = (item for item in content["shapes"] if item.get("shape_type") not in WITHOUT_AREA)
    shapes = [Shape.outlined("" if item["label"] is None else str(item["label"]), outline(item)) for item in areas]
    size = int(content.get("imageWidth") or 0), int(content.get("imageHeight") or 0)
    return [Example(folder.picture_of(path, content.get("imagePath")), path, shapes, size)]
