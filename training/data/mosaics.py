"""Training pictures for segmenters and detectors: random windows, alone or four to a mosaic."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import Any

import cachetools
import numpy as np
import torch
from PIL import Image, ImageEnhance
from torch import Tensor
from torch.utils.data import Dataset

from zynnia.pictures import LETTERBOX_GREY, Preprocess, read_picture
from zynnia.training.data.examples import UNLABELLED, Example

CACHE_BYTES = 2 << 30
LEAST_SHOWN = 0.25  # of a box's area; a box that is cut to less is dropped
LEAST_SIDE = 2  # pixels
TINT_SHARE = 0.2  # of a change of light, by which each colour's gain also changes

Size = tuple[int, int]


@dataclass(frozen=True)
class Framing:
    """How a network sees a picture, and how far training strays from that."""

    preprocess: Preprocess
    size: int
    tiled: bool = False  # it sees pictures at their own scale
    zoom: tuple[float, float] = (1, 1)
    stretch: float = 1.0  # the most that the two axes' zooms differ by
    light: float = 0.25  # the most that brightness, contrast and saturation change by
    mosaics: float = 0.0  # their share of the training pictures
    from_above: bool = False  # any side may be up

    def seen_size(self, size: Size) -> Size:
        left, top, right, bottom = self.preprocess.placement(size, self.size, self.size)
        return size if self.tiled else (right - left, bottom - top)


@dataclass
class View:
    """A picture with its mask or its boxes. A box's row is as `Example.boxes` gives it."""

    picture: Image.Image
    mask: Image.Image | None
    boxes: np.ndarray
    patches: Image.Image | None = None  # which of a teacher's patches each pixel is in

    @classmethod
    def blank(cls, side: int, masks: bool) -> View:
        mask = Image.new("L", (side, side), UNLABELLED) if masks else None
        return cls(Image.new("RGB", (side, side), (LETTERBOX_GREY,) * 3), mask, np.zeros((0, 6), np.float32))

    @property
    def maps(self) -> tuple[Image.Image | None, Image.Image | None]:
        return self.mask, self.patches

    @property
    def bytes(self) -> int:
        return (9 if self.patches else 5) * math.prod(self.picture.size)

    def cut(self, window: tuple[float, float, float, float], size: Size) -> View:
        """The window, resized."""
        boxes, corner = self.boxes.copy(), np.array(window[:2])
        whole = (boxes[:, :4] - np.tile(corner, 2)) * np.tile(size / (window[2:] - corner), 2)
        boxes[:, :4] = whole.clip(0, size * 2)
        sides, whole_sides = boxes[:, 2:4] - boxes[:, :2], whole[:, 2:] - whole[:, :2]
        kept = (sides.min(1) >= LEAST_SIDE) & (sides.prod(1) >= LEAST_SHOWN * whole_sides.prod(1))
        mask, patches = (each and each.resize(size, Image.Resampling.NEAREST, window) for each in self.maps)
        return View(self.picture.resize(size, Image.Resampling.BILINEAR, window), mask, boxes[kept], patches)

    def flipped(self, how: Image.Transpose) -> View:
        boxes = self.boxes.copy()
        if how == Image.Transpose.TRANSPOSE:
            boxes[:, :4] = boxes[:, [1, 0, 3, 2]]
        else:
            axis = int(how == Image.Transpose.FLIP_TOP_BOTTOM)
            boxes[:, [axis, axis + 2]] = self.picture.size[axis] - boxes[:, [axis + 2, axis]]
        mask, patches = (each and each.transpose(how) for each in self.maps)
        return View(self.picture.transpose(how), mask, boxes, patches)

    def paste(self, other: View, corner: Size) -> None:
        self.picture.paste(other.picture, corner)
        if self.mask and other.mask:
            self.mask.paste(other.mask, corner)
        if other.patches:
            self.patches = self.patches or Image.new("I", self.picture.size)
            self.patches.paste(other.patches, corner)
        self.boxes = np.concatenate([self.boxes, other.boxes + np.array([*corner, *corner, 0, 0], np.float32)])


def random_factor(low: float, high: float) -> float:
    """Most often near their geometric mean."""
    return math.exp(random.triangular(math.log(low), math.log(high)))


def relit(picture: Image.Image, light: float) -> Image.Image:
    for quality in (ImageEnhance.Color, ImageEnhance.Contrast):
        picture = quality(picture).enhance(random.uniform(1 - light, 1 + light))
    gains = random.uniform(1 - light, 1 + light) * (
        1 + TINT_SHARE * np.array([random.uniform(-light, light) for _ in "RGB"])
    )
    return picture.point(np.outer(gains, range(256)).clip(0, 255).round().astype(int).ravel().tolist())


class Views(Dataset[tuple[Tensor, Any]]):
    """Each picture as the network will see it, with its mask or its boxes. Of a tiled one, the middle."""

    def __init__(self, examples: list[Example], labels: list[str], masks: bool, framing: Framing) -> None:
        self.examples, self.labels, self.masks, self.framing = examples, labels, masks, framing
        self.cache = cachetools.LRUCache[Example, View](CACHE_BYTES, lambda view: view.bytes)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> tuple[Tensor, Any]:
        view = self.view(index)
        picture = torch.from_numpy(self.framing.preprocess.normalise(np.asarray(view.picture))).permute(2, 0, 1)
        return picture, self.target(view)

    def target(self, view: View) -> Any:
        return torch.from_numpy(np.array(view.mask) if view.mask else view.boxes)

    @cachetools.cachedmethod(lambda self: self.cache, key=lambda _, example: example)
    def load(self, example: Example) -> View:
        return self.read(example)

    def read(self, example: Example) -> View:
        """No larger than the closest zoom needs."""
        mask, boxes = (example.mask(self.labels), []) if self.masks else (None, example.boxes(self.labels))
        view = View(read_picture(example.picture), mask, np.array(boxes, np.float32).reshape(-1, 6))
        closest = np.multiply(self.framing.seen_size(example.size), self.framing.zoom[1])
        width, height = np.minimum(example.size, np.ceil(closest)).astype(int).tolist()
        return view.cut((0, 0, *example.size), (width, height))

    def piece(self, example: Example, zooms: np.ndarray, room: Size, place: np.ndarray) -> View:
        """As much of the zoomed picture as fits the room. `place` is where, from 0 to 1 along each axis."""
        view, zoomed = self.load(example), zooms * self.framing.seen_size(example.size)
        shown = np.minimum(zoomed.round(), room).clip(1)
        sides = np.minimum(shown / zoomed, 1) * view.picture.size
        corner = (view.picture.size - sides) * place
        window = (*corner, *np.minimum(corner + sides, view.picture.size))
        return view.cut(window, (int(shown[0]), int(shown[1])))

    def view(self, index: int) -> View:
        side = self.framing.size
        canvas = View.blank(side, self.masks)
        piece = self.piece(self.examples[index], np.ones(2), (side, side), np.full(2, 0.5))
        canvas.paste(piece, ((side - piece.picture.width) // 2, (side - piece.picture.height) // 2))
        return canvas


class Mosaics(Views):
    """The same, zoomed, cut, flipped and relit at random."""

    def __init__(self, examples: list[Example], labels: list[str], masks: bool, framing: Framing) -> None:
        # An epoch covers the ground about once, however large the pictures are.
        tiles = [math.ceil(math.prod(each.size) / framing.size**2) if framing.tiled else 1 for each in examples]
        repeated = [each for each, count in zip(examples, tiles, strict=True) for _ in range(count)]
        super().__init__(repeated, labels, masks, framing)

    def random_piece(self, example: Example, room: Size) -> View:
        framing = self.framing
        filling = np.divide(room, framing.seen_size(example.size)).min()  # any less leaves canvas unused
        zoom = min(max(random_factor(*framing.zoom), filling), framing.zoom[1])
        zooms = zoom * random_factor(1 / framing.stretch, framing.stretch) ** np.array([0.5, -0.5])
        # Past the ends, and clipped, so that a picture's edges are seen about as often as its middle.
        place = np.clip([random.uniform(-0.25, 1.25) for _ in room], 0, 1)
        piece = self.piece(example, zooms, room, place)
        piece.picture = relit(piece.picture, framing.light)
        return piece.flipped(Image.Transpose.FLIP_LEFT_RIGHT) if random.getrandbits(1) else piece

    def view(self, index: int) -> View:
        side = self.framing.size
        canvas, rooms = View.blank(side, self.masks), [(0, 0, side, side)]
        if random.random() < self.framing.mosaics:
            x, y = (round(side * random.uniform(0.35, 0.65)) for _ in "xy")
            rooms = [(0, 0, x, y), (x, 0, side - x, y), (0, y, x, side - y), (x, y, side - x, side - y)]
        examples = [self.examples[index], *random.choices(self.examples, k=len(rooms) - 1)]
        for example, (left, top, width, height) in zip(examples, rooms, strict=True):
            piece = self.random_piece(example, (width, height))
            spare = width - piece.picture.width, height - piece.picture.height
            canvas.paste(piece, (left + random.randint(0, spare[0]), top + random.randint(0, spare[1])))
        for how in (Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.TRANSPOSE):
            if self.framing.from_above and random.getrandbits(1):
                canvas = canvas.flipped(how)
        return canvas
