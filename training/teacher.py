"""A segmenter's teacher: DINOv2, frozen, under a small head that learns the labelled pictures.

It labels the other pictures, and describes every patch of both kinds for the pupil to imitate.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from zynnia.files import replacing
from zynnia.pictures import read_picture
from zynnia.progress import tracked
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.examples import UNLABELLED, Example
from zynnia.training.data.folder import upright_size
from zynnia.training.data.splits import Splits
from zynnia.training.learners.learner import half_precision
from zynnia.training.learners.segmenter import Segmenter
from zynnia.training.loop import Run
from zynnia.training.networks.layers import backbone

BACKBONE, PATCH, WIDTH, LAYERS = "vit_small_patch14_dinov2.lvd142m", 14, 384, [2, 5, 8, 11]
MOST_PATCHES, MOST_ENLARGEMENT = 768, 1.5
FINENESS = 8  # the head's scores for each patch, along a side
HEAD_VIEWS, HEAD_RATE = 1600, 1e-3
FEATURES = 96  # principal components of the last layer
SURE = 0.7  # a less likely class is left unlabelled, so that true outlines decide where edges lie


class Patches(Dataset[tuple[Tensor, Tensor]]):
    """Labelled pictures' features, kept on disk since they take 2 MB each, with their masks."""

    def __init__(self, teacher: Teacher, examples: Sequence[Example], labels: list[str], folder: Path) -> None:
        self.examples, self.labels = examples, labels
        self.files = [folder / f"{number}.pt" for number in range(len(examples))]
        for example, path in tracked(list(zip(examples, self.files, strict=True)), "Describing"):
            if not path.exists():
                with replacing(path) as file:
                    torch.save(teacher.features(read_picture(example.picture)), file)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        features = torch.load(self.files[index]).float()
        size = FINENESS * features.shape[2], FINENESS * features.shape[1]
        mask = self.examples[index].mask(self.labels).resize(size, Image.Resampling.NEAREST)
        return features, torch.from_numpy(np.array(mask))


class Teacher:
    def __init__(self, classes: int) -> None:
        self.device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self.backbone = backbone(BACKBONE, True, "leave out --unlabelled", dynamic_img_size=True).to(self.device).eval()
        self.head = nn.Sequential(
            *(nn.Dropout2d(0.2), nn.Conv2d(WIDTH * len(LAYERS), 64, 1), nn.ReLU(), nn.Conv2d(64, 64, 3, padding=1)),
            *(nn.ReLU(), nn.Conv2d(64, 4 * classes, 3, padding=1), nn.PixelShuffle(2)),
            nn.Upsample(scale_factor=FINENESS // 2, mode="bilinear"),
        )

    @torch.no_grad()
    def features(self, picture: Image.Image) -> Tensor:
        scale = min(math.sqrt(MOST_PATCHES / math.prod(picture.size)), MOST_ENLARGEMENT / PATCH)
        width, height = (PATCH * max(1, round(side * scale)) for side in picture.size)
        pixels = torch.from_numpy(IMAGENET.normalise(np.asarray(picture.resize((width, height)))))
        with half_precision(self.device):
            batch = pixels.permute(2, 0, 1)[None].to(self.device)
            layers = self.backbone.forward_intermediates(batch, LAYERS, norm=True, intermediates_only=True)
        patches = functional.layer_norm(torch.cat(layers).float().permute(2, 3, 0, 1), [WIDTH])
        return patches.flatten(2).permute(2, 0, 1).half().cpu()

    @torch.no_grad()
    def lesson(self, features: Tensor, mean: Tensor, components: Tensor) -> tuple[Image.Image, np.ndarray]:
        """A mask, and for each patch its classes' chances and then its features."""
        chances = self.head(features[None])[0].softmax(0)
        best, classes = chances.max(0)
        mask = Image.fromarray(classes.where(best > SURE, UNLABELLED).byte().numpy())
        reduced = (features[-WIDTH:].permute(1, 2, 0) - mean) @ components
        return mask, torch.cat([functional.avg_pool2d(chances, FINENESS).permute(1, 2, 0), reduced], 2).half().numpy()


def principal_components(patches: Patches) -> tuple[Tensor, Tensor]:
    """The mean, and a projection that gives the features a total variance of one."""
    sample = torch.cat([patches[n][0][-WIDTH:].flatten(1).T for n in range(0, len(patches), len(patches) // 64 + 1)])
    variances, directions = torch.linalg.eigh(sample.T.cov())
    return sample.mean(0), directions[:, -FEATURES:] / variances[-FEATURES:].sum().sqrt()


def teach(run: Run, splits: Splits[Example], unlabelled: Sequence[Path]) -> tuple[list[Example], dict[Example, Path]]:
    """The unlabelled pictures, model-labelled; and a file of patches for each of those and of the training pictures."""
    folder, teacher = run.out / "teacher", Teacher(len(splits.labels))
    known = Patches(teacher, splits.train, splits.labels, folder / "train")
    checked = Patches(teacher, splits.validation, splits.labels, folder / "validation")
    learner = Segmenter(teacher.head, len(splits.labels), "adamw", HEAD_RATE, half=True)
    run.fit("teacher", learner, known, checked, math.ceil(HEAD_VIEWS / len(known)), 1)
    reduction = principal_components(known)

    guessed = [
        Example(picture, folder / "masks" / f"{number}-{picture.stem}.png", size=upright_size(picture), has_mask=True)
        for number, picture in enumerate(unlabelled)
    ]
    lessons = {example: folder / "lessons" / f"{number}.npy" for number, example in enumerate(splits.train + guessed)}
    for number, (example, path) in enumerate(tracked(list(lessons.items()), "Labelling")):
        if not path.exists():
            features = (
                known[number][0] if number < len(known) else teacher.features(read_picture(example.picture)).float()
            )
            mask, patches = teacher.lesson(features, *reduction)
            if number >= len(known):
                with replacing(example.source) as file:
                    mask.resize(example.size, Image.Resampling.NEAREST).save(file, "PNG")
            with replacing(path) as file:  # last, since it marks the picture as done
                np.save(file, patches)
    return guessed, lessons
