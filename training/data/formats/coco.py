"""COCO's JSON: one file for many pictures."""

from pathlib import Path
from typing import Any

from zynnia.training.data.examples import Example, Shape
from zynnia.training.data.folder import Folder


def read_shape(item: dict[str, Any], label: str) -> Shape:
    left, top, width, height = map(float, item["bbox"])
    shape = Shape(label, (left, top, left + width, top + height), doubtful=bool(item.get("iscrowd")))
    if isinstance(outline := item.get("segmentation") or [], dict):
        shape.runs = outline
    else:
        shape.polygons = [list(zip(flat[::2], flat[1::2], strict=True)) for flat in outline if len(flat) >= 6]
    return shape


def read(content: dict[str, Any], path: Path, folder: Folder) -> list[Example]:
    names = {category["id"]: str(category["name"]) for category in content["categories"]}
    examples = {
        image["id"]: Example(
            folder.picture_of(path, image["file_name"], by_own_name=False),
            path,
            size=(int(image.get("width") or 0), int(image.get("height") or 0)),
        )
        for image in content["images"]
    }
    for item in content["annotations"]:
        if item["image_id"] not in examples:
            raise ValueError(f"an annotation is of image {item['image_id']}, which the file does not list")
        if item["category_id"] not in names:
            raise ValueError(
                f"{examples[item['image_id']].picture.name} has the unknown category {item['category_id']}"
            )
        examples[item["image_id"]].shapes.append(read_shape(item, names[item["category_id"]]))
    return list(examples.values())
