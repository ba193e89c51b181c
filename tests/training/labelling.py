"""Small labelled folders, written as each labelling tool writes them."""

import json
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image, ImageDraw

COLOURS = {"bud": (230, 40, 40), "grey mould": (40, 60, 230)}
LABELS = list(COLOURS)
SIZE = 96, 64


def scenes(count, seed=0):
    """Each a name, a picture, and a box of each class that is drawn on it."""
    random = np.random.default_rng(seed)
    for number in range(count):
        picture = Image.fromarray(random.normal((60, 130, 60), 12, (*SIZE[::-1], 3)).clip(0, 255).astype(np.uint8))
        boxes = {}
        for label, half in zip(LABELS, random.permutation(2), strict=True):
            left, top, width, height = random.integers((2, 2, 18, 18), (16, 30, 30, 30)).tolist()
            boxes[label] = left + 48 * int(half), top, left + 48 * int(half) + width, top + height
            ImageDraw.Draw(picture).rectangle(np.subtract(boxes[label], (0, 0, 1, 1)).tolist(), COLOURS[label])
        yield f"plot {seed}-{number}", picture, boxes


def corners(box):
    left, top, right, bottom = box
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
    return path


def labelme(folder, items):
    for name, picture, boxes in items:
        shapes = [{"label": label, "points": corners(box), "shape_type": "polygon"} for label, box in boxes.items()]
        content = {"shapes": shapes, "imagePath": f"..\\old\\{name}.png", "imageWidth": 96, "imageHeight": 64}
        save(picture, folder / f"{name}.png").with_suffix(".json").write_text(json.dumps(content))


def labelimg(folder, items):
    for name, picture, boxes in items:
        objects = "".join(
            f"<object><name>{escape(label)}</name><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
            for label, (left, top, right, bottom) in boxes.items()
        )
        size = "<size><width>96</width><height>64</height></size>"
        content = f"<annotation><filename>before renaming.png</filename>{size}{objects}</annotation>"
        save(picture, folder / f"{name}.png").with_suffix(".xml").write_text(content)


def yolo(folder, items):
    (folder / "labels").mkdir(parents=True)
    (folder / "data.yaml").write_text(f"names: {dict(enumerate(LABELS))}")
    for name, picture, boxes in items:
        save(picture, folder / "images" / f"{name}.png")
        shares = [np.reshape(box, (2, 2)) / SIZE for box in boxes.values()]
        rows = [(number, *ends.mean(0), *(ends[1] - ends[0])) for number, ends in enumerate(shares)]
        (folder / "labels" / f"{name}.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def coco(folder, items):
    content = {"images": [], "annotations": [], "categories": [{"id": 7 + n, "name": x} for n, x in enumerate(LABELS)]}
    for number, (name, picture, boxes) in enumerate(items):
        save(picture, folder / "pictures" / f"{name}.png")
        content["images"].append({"id": number, "file_name": f"{name}.png", "width": 96, "height": 64})
        for category, box in enumerate(boxes.values(), 7):
            bbox, outline = [*box[:2], box[2] - box[0], box[3] - box[1]], np.ravel(corners(box)).tolist()
            item = {"image_id": number, "category_id": category, "bbox": bbox, "segmentation": [outline]}
            content["annotations"].append(item)
    (folder / "instances.json").write_text(json.dumps(content))


def mask_of(boxes):
    mask = np.zeros(SIZE[::-1], np.uint8)
    for number, (left, top, right, bottom) in enumerate(boxes.values(), 1):
        mask[top:bottom, left:right] = number
    return mask


def voc_masks(folder, items):
    for name, picture, boxes in items:
        save(picture, folder / "JPEGImages" / f"{name}.png")
        save(Image.fromarray(mask_of(boxes)), folder / "SegmentationClass" / f"{name}.png")
    (folder / "labels.txt").write_text("\n".join(["__ignore__", "_background_", *LABELS]))
