"""Classification data as one folder of pictures for each class."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch
from torch.utils.data import Dataset
from torchvision.transforms import v2

from zynnia.errors import InputError
from zynnia.pictures import Preprocess, find_pictures, read_picture
from zynnia.training.data.splits import Splits, split_folders

IMAGENET = Preprocess(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))

Sample = tuple[Path, int]


def subfolders(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__")))
    return {path.name: path for path in visible if path.is_dir()}


def labelled_pictures(folder: Path, labels: list[str]) -> list[Sample]:
    classes = subfolders(folder)
    if unknown := sorted(set(classes) - set(labels)):
        raise InputError(f"{folder} has classes that the training set lacks: {', '.join(unknown)}")
    return [(path, labels.index(name)) for name in classes for path in find_pictures(classes[name])]


def read_class_folders(root: Path, seed: int) -> Splits[Sample]:
    """Reads root/CLASS/*, or root/train/CLASS/* with optional val/ and test/ beside it."""
    folders = named if "train" in (named := split_folders(root)) else {"train": [root]}
    labels = sorted({name for folder in folders["train"] for name in subfolders(folder)})
    if len(labels) < 2:
        raise InputError(f"{folders['train'][0]} needs a folder of pictures for each of at least two classes")

    def samples(split: str) -> list[Sample]:
        return [each for folder in folders.get(split, []) for each in labelled_pictures(folder, labels)]

    return Splits(labels, samples("train"), samples("validation"), samples("test")).with_validation(seed)


class Pictures(Dataset[tuple[torch.Tensor, int]]):
    """Normalised pictures with their class numbers. Colour is never altered: it tells the weather."""

    def __init__(self, samples: list[Sample], size: int, augment: bool) -> None:
        self.samples = samples
        shape: list[Callable[..., object]] = [v2.Resize((size, size))]
        if augment:
            shape = [
                v2.RandomResizedCrop(size, scale=(0.3, 1.0), ratio=(0.9, 2.0)),
                v2.RandomHorizontalFlip(),
            ]
        to_float = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True)]
        self.transform = v2.Compose([*shape, *to_float, v2.Normalize(IMAGENET.mean, IMAGENET.std)])

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.samples[index]
        return self.transform(read_picture(path)), label
