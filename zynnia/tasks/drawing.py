"""Results, drawn on pictures. Each function draws on the picture that it is given."""

from __future__ import annotations

import colorsys
from collections.abc import Iterable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
FIRST_HUE, HUE_STEP = 0.5, 0.382  # the golden angle keeps neighbours apart; class 1 is magenta, which no plant is
TINT = 60  # of 255

font = cache(ImageFont.load_default)


@cache
def class_colour(number: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb((FIRST_HUE + number * HUE_STEP) % 1, 0.65, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def mask_picture(mask: np.ndarray, classes: int) -> Image.Image:
    """A colour for each class. Class 0 is black, and so are pixels with no data."""
    colours = np.array([BLACK, *map(class_colour, range(1, classes)), BLACK], np.uint8)
    return Image.fromarray(colours.take(mask, 0, mode="clip"))


def draw_mask(picture: Image.Image, mask: np.ndarray, classes: int) -> None:
    """Tints every class but 0, and marks its edge."""
    around = np.pad(mask, 1, "edge")
    edge = (around[:-2, 1:-1] != mask) | (around[2:, 1:-1] != mask)
    edge |= (around[1:-1, :-2] != mask) | (around[1:-1, 2:] != mask)
    opacity = np.where(edge, np.uint8(255), np.uint8(TINT)) * ((mask > 0) & (mask < classes))
    picture.paste(mask_picture(mask, classes), mask=Image.fromarray(opacity))


def text_size(picture: Image.Image) -> int:
    return max(11, min(picture.size) // 40)


def draw_tag(picture: Image.Image, corner: tuple[float, float], text: str, colour: Colour, size: int) -> float:
    """Words on a patch of colour, moved into the picture if need be. Gives the patch's lower edge."""
    draw, text = ImageDraw.Draw(picture), " ".join(text.split())
    width, height = draw.textlength(text, font(size)) + size / 2, tag_height(size)
    left, top = max(0, min(corner[0], picture.width - width)), max(0, corner[1])
    draw.rectangle((left, top, left + width, top + height), colour)
    draw.text((left + size / 4, top + height / 2), text, WHITE if colour == BLACK else BLACK, font(size), "lm")
    return top + height


def tag_height(size: int) -> float:
    return 1.3 * size


def draw_legend(picture: Image.Image, entries: Iterable[tuple[str, Colour]]) -> None:
    top = 0.0
    for text, colour in entries:
        top = draw_tag(picture, (0, top), text, colour, text_size(picture))


def draw_caption(picture: Image.Image, text: str) -> None:
    draw_tag(picture, (0, 0), text, BLACK, max(12, min(picture.size) // 16))


def draw_box(picture: Image.Image, xyxy: list[float], text: str, colour: Colour) -> None:
    size = text_size(picture)
    ImageDraw.Draw(picture).rectangle(xyxy, outline=colour, width=max(2, size // 7))
    draw_tag(picture, (xyxy[0], xyxy[1] - tag_height(size)), text, colour, size)
