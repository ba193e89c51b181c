"""Standing trees: SEMD on a pretrained backbone, which is first frozen and then unfrozen; perhaps under a teacher."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch import nn

from zynnia.tasks.kinds import Segment
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.labelled import files_of, read_for_training, unlabelled_photos
from zynnia.training.data.lessons import Lessons
from zynnia.training.data.mosaics import Framing, Mosaics, Views
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.learner import Learner
from zynnia.training.learners.pupil import Pupil
from zynnia.training.learners.segmenter import Segmenter
from zynnia.training.loop import Run, digest_of
from zynnia.training.networks.semd import SEMD, WIDTH
from zynnia.training.recipes.finish import Trained, finish_labelled
from zynnia.training.teacher import FEATURES, teach

BATCH, VIEWS, LEAST_EPOCHS, FROZEN_SHARE = 5, 5_600, 10, 0.1
RATE, BACKBONE_RATE = 1e-3, 4e-4
ZOOM = 0.9, 1.5

TAUGHT_BATCH, TAUGHT_VIEWS, TAUGHT_RATE, TAUGHT_BACKBONE_RATE = 10, 36_000, 1.5e-3, 6e-4


def fit_in_stages(
    run: Run, learner: Callable[[float], Learner], sets: tuple[Views, Views], epochs: int, batch: int, frozen: bool
) -> None:
    """`learner` is given the backbone's share of its rate."""
    first = round(epochs * FROZEN_SHARE) if frozen else 0
    run.fit("frozen", learner(0), *sets, first, batch)
    run.fit("unfrozen", learner(1), *sets, epochs - first, batch)


def fit_alone(run: Run, model: SEMD, sets: tuple[Views, Views], pretrained: bool) -> None:
    def learner(share: float) -> Learner:
        whole = Segmenter(model, len(sets[0].labels), "muon", RATE, half=True)
        return whole.with_rate(model.backbone, share * BACKBONE_RATE)

    fit_in_stages(run, learner, sets, run.epochs_for(len(sets[0]), VIEWS, LEAST_EPOCHS), BATCH, pretrained)


def fit_taught(run: Run, model: SEMD, sets: tuple[Lessons, Views], pretrained: bool) -> None:
    classes, backbone = len(sets[0].labels), model.backbone
    imitator = nn.Conv2d(WIDTH, classes + FEATURES, 1)
    nn.init.zeros_(imitator.weight)
    # Pretrained, these see edges and textures well enough, and they are half of the backward pass.
    early = nn.ModuleList([backbone.conv_stem, backbone.bn1, *backbone.blocks[:2]] if pretrained else [])

    def learner(share: float) -> Learner:
        pupil = Pupil(model, imitator, classes, TAUGHT_RATE)
        return pupil.with_rate(backbone, share * TAUGHT_BACKBONE_RATE).with_rate(early, 0)

    fit_in_stages(run, learner, sets, run.epochs_for(len(sets[0]), TAUGHT_VIEWS, 1), TAUGHT_BATCH, pretrained)


def train(run: Run, size: int, excitation: bool, pretrained: bool, photos: Path | None) -> dict[str, Scores]:
    splits = read_for_training(run.data, True, run.seed)
    labels, framing = splits.labels, Framing(IMAGENET, size, zoom=ZOOM, stretch=1.3)
    unlabelled = unlabelled_photos(photos, splits) if photos else []
    run.begin(
        files_of(splits),
        network="trees",
        labels=labels,
        epochs=run.epochs,
        size=size,
        excitation=excitation,
        pretrained=pretrained,
        unlabelled=photos and digest_of(unlabelled, photos),
    )
    # At the full size: on smaller crops the atrous branches' outer taps see only padding, and stay untrained.
    sets = Mosaics(splits.train, labels, True, framing), Views(splits.validation, labels, True, framing)
    model = SEMD(len(labels), excitation, pretrained)
    if photos:
        bolder = replace(framing, zoom=(0.6, 1.8), light=0.3, mosaics=0.5)
        lessons = Lessons(splits.train, *teach(run, splits, unlabelled), labels, bolder)
        fit_taught(run, model, (lessons, sets[1]), pretrained)
    else:
        fit_alone(run, model, sets, pretrained)

    trained = Trained("trees", model, (size, size), IMAGENET, labels, Segment())
    return finish_labelled(run, trained, splits, partial(Segmenter, classes=len(labels)), sets, BATCH)
