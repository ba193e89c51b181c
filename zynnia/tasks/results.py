"""A frame's result: as fields of a record, as words, and drawn on its picture."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from zynnia.errors import InputError
from zynnia.tasks.classify import classify, is_classifier

if TYPE_CHECKING:
    from zynnia.network import Network

font = cache(ImageFont.load_default)


def interpret(network: Network, outputs: list[np.ndarray], stem: Path) -> dict[str, Any]:
    if is_classifier(outputs):
        return dict(zip(("label", "score"), classify(outputs[0], network.labels), strict=True))
    path = stem.with_name(f"{stem.name}.npz")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, *outputs)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return {"outputs": str(path)}


def caption(record: dict[str, Any]) -> str:
    return f"{record['label']} {record['score']:.1%}" if "label" in record else record["outputs"]


def annotate(picture: Image.Image, record: dict[str, Any]) -> Image.Image:
    """Draws on the picture itself."""
    draw, size, text = ImageDraw.Draw(picture), max(12, min(picture.size) // 16), caption(record)
    corner = (size // 2, size // 4)
    _, _, right, bottom = draw.textbbox(corner, text, font(size))
    draw.rectangle((0, 0, right + corner[0], max(bottom, 1.2 * size + corner[1]) + corner[1]), "black")
    draw.text(corner, text, "white", font(size))
    return picture
