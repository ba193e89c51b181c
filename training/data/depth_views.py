"""What a depth network trains on. Everything is decoded once, and kept in memory."""

from __future__ import annotations

import io
import random
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from zynnia.pictures import read_picture
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.depth_folders import DepthExample

KEPT = 1.25  # pictures are kept at no more than this many times the input's size, to crop from
LEAST_CROP = {False: 0.8, True: 0.6}  # of a camera's picture, and of a plot from above
JPEG_SHARE = 0.15
TURNS = list(Image.Transpose)


class DepthViews(Dataset[tuple[Tensor, tuple[Tensor, bool]]]):
    """A picture, with its log depth at a stride (NaN where unknown) and whether that only ranks the pixels."""

    def __init__(self, examples: Sequence[DepthExample], size: tuple[int, int], stride: int, augment: bool) -> None:
        self.examples, self.size, self.stride, self.augment = examples, size[::-1], stride, augment
        self.decoded = {example: self._decode(example) for example in set(examples)}

    def _decode(self, example: DepthExample) -> tuple[Image.Image, Image.Image]:
        picture, metres = read_picture(example.picture), example.metres()
        most = KEPT if self.augment else 1
        width, height = (min(side, round(most * own)) for side, own in zip(picture.size, self.size, strict=True))
        truth = Image.fromarray(-metres if example.from_above else np.log(metres))
        smoothing = Image.Resampling.BILINEAR if example.from_above else Image.Resampling.NEAREST
        truth = truth.resize((max(1, width // 2), max(1, height // 2)), smoothing)
        return picture.resize((width, height), Image.Resampling.BILINEAR), truth

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> tuple[Tensor, tuple[Tensor, bool]]:
        example, share = self.examples[index], 1.0
        picture, truth = self.decoded[example]
        levels = np.linspace(0, 1, 256)[:, None].repeat(3, 1)
        if self.augment:
            turns = TURNS if example.from_above else [TURNS[0], TURNS[1], TURNS[3]] if example.looks_down else TURNS[:1]
            if (turn := random.choice([None, *turns])) is not None:
                picture, truth = picture.transpose(turn), truth.transpose(turn)
            share = min(1, random.uniform(LEAST_CROP[example.from_above], 1.15))
            levels = another_camera(levels)
            picture = compressed(picture) if random.random() < JPEG_SHARE else picture
        left, top = (random.uniform(0, 1 - share) for _ in "xy")
        box = np.array([left, top, left + share, top + share]).clip(0, 1)
        picture = picture.resize(self.size, Image.Resampling.BILINEAR, tuple(box * (picture.size * 2)))
        size = self.size[0] // self.stride, self.size[1] // self.stride
        truth = truth.resize(size, Image.Resampling.NEAREST, tuple(box * (truth.size * 2)))
        curves = IMAGENET.normalise(255 * levels).T
        pixels = np.stack([curve.take(band) for curve, band in zip(curves, picture.split(), strict=True)])
        # A crop enlarges the leaves as if they were nearer.
        target = torch.from_numpy(np.asarray(truth) + np.float32(np.log(share)))
        return torch.from_numpy(pixels), (target[None], example.from_above)


def compressed(picture: Image.Image) -> Image.Image:
    picture.save(file := io.BytesIO(), "JPEG", quality=random.randint(40, 90))
    return Image.open(file)


def another_camera(levels: np.ndarray) -> np.ndarray:
    """Tone curves with another contrast, white balance, exposure and haze."""
    gain, haze = np.random.lognormal(0, 0.08, 3) * np.random.lognormal(0, 0.15), max(0, random.uniform(-0.2, 0.2))
    return (haze + (1 - haze) * gain * levels ** np.random.lognormal(0, 0.15)).clip(0, 1)
