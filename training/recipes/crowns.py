"""Tree crowns from above: U-Net-Light, from scratch, on mosaics of many scales."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import ExifTags, Image

from zynnia.errors import InputError
from zynnia.tasks.geo import is_mosaic
from zynnia.tasks.kinds import Segment
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.examples import Example
from zynnia.training.data.labelled import files_of, read_for_training
from zynnia.training.data.mosaics import Framing, Mosaics, Views
from zynnia.training.data.splits import Splits
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.segmenter import Segmenter
from zynnia.training.loop import Run
from zynnia.training.networks.unet_light import UNetLight
from zynnia.training.recipes.finish import Trained, finish_labelled

BATCH_PIXELS, LARGEST_BATCH = 4 * 256**2, 16
PIXELS, LEAST_EPOCHS = 30_000 * 256**2, 10
RATE, POLISH_RATE = 4e-3, 2.5e-3
ZOOM, POLISH_ZOOM = (0.4, 2.5), (0.5, 2.0)


def refuse_deep_mosaics(splits: Splits[Example]) -> None:
    """`zynnia run` stretches such a file to its brightest pixels, so training would see it otherwise."""
    for example in splits.train + splits.validation:
        with Image.open(example.picture) as picture:
            bits = np.max(picture.getexif().get(ExifTags.Base.BitsPerSample, 8))
        if bits > 8 and is_mosaic(example.picture):
            raise InputError(f"{example.picture} has {bits} bits a colour: save the training pictures with 8")


def train(run: Run, size: int, pixel_size: float | None) -> dict[str, Scores]:
    splits = read_for_training(run.data, True, run.seed)
    refuse_deep_mosaics(splits)
    labels, batch = splits.labels, max(2, min(BATCH_PIXELS // size**2, LARGEST_BATCH))
    framing = Framing(IMAGENET, size, True, ZOOM, stretch=1.2, mosaics=size >= 256, from_above=True)
    sets = Mosaics(splits.train, labels, True, framing), Views(splits.validation, labels, True, framing)
    epochs = run.epochs_for(len(sets[0]), PIXELS // size**2, LEAST_EPOCHS)
    run.begin(files_of(splits), network="crowns", labels=labels, epochs=epochs, size=size)

    model, learner = UNetLight(len(labels)), partial(Segmenter, classes=len(labels))
    run.fit("training", learner(model, optimiser="muon", rate=RATE, half=True), *sets, epochs - epochs // 2, batch)
    milder = replace(framing, zoom=POLISH_ZOOM, stretch=1.1, light=0.15, mosaics=framing.mosaics / 2)
    sets = Mosaics(splits.train, labels, True, milder), sets[1]
    run.fit("polish", learner(model, optimiser="muon", rate=POLISH_RATE, half=True), *sets, epochs // 2, batch)

    trained = Trained("crowns", model, (size, size), IMAGENET, labels, Segment(True, pixel_size))
    return finish_labelled(run, trained, splits, learner, sets, batch)
