"""Pascal VOC: XML boxes, which labelImg also writes, and pictures of class numbers."""

from pathlib import Path
from xml.etree import ElementTree

from zynnia.training.data.examples import Example, Shape
from zynnia.training.data.folder import Folder


def number(element: ElementTree.Element, path: str, default: str | None = None) -> float:
    if not (text := (element.findtext(path) or "").strip() or default):
        raise ValueError(f"<{element.tag}> has no {path}")
    return float(text.replace(",", "."))


def read_shape(item: ElementTree.Element) -> Shape:
    left, top, right, bottom = (number(item, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax"))
    box = left - 1, top - 1, right, bottom  # VOC counts from 1, and includes both ends
    return Shape(item.findtext("name") or "", box, doubtful=bool(number(item, "difficult", "0")))


def read_boxes(path: Path, folder: Folder) -> list[Example]:
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotation":
        return []
    size = int(number(root, "size/width", "0")), int(number(root, "size/height", "0"))
    shapes = [read_shape(item) for item in root.findall("object")]
    return [Example(folder.picture_of(path, root.findtext("filename")), path, shapes, size)]


def read_mask(path: Path, folder: Folder) -> list[Example]:
    return [Example(folder.picture_of(path), path, has_mask=True)]
