"""Fruit and flowers: YOLOv4-CF, from scratch, on mosaics."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from zynnia.tasks.kinds import Detect
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.labelled import files_of, read_for_training
from zynnia.training.data.mosaics import Framing, Mosaics, Views
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.detector import Detector, fit_anchors
from zynnia.training.loop import Run
from zynnia.training.networks.yolo import ANCHORS_PER_SCALE, ARCHITECTURES
from zynnia.training.recipes.finish import Trained, finish_labelled

BATCH = 6
VIEWS, LEAST_EPOCHS = 17_000, 10
RATE, POLISH_RATE, POLISH_SHARE = 3e-3, 1.5e-3, 0.3
ZOOM, POLISH_ZOOM, MOSAICS = (0.6, 1.6), (0.7, 1.4), 0.8


def train(run: Run, size: int, architecture: str) -> dict[str, Scores]:
    splits = read_for_training(run.data, False, run.seed)
    labels = splits.labels
    framing = Framing(replace(IMAGENET, resize="letterbox"), size, zoom=ZOOM, stretch=1.2, mosaics=MOSAICS)
    sets = Mosaics(splits.train, labels, False, framing), Views(splits.validation, labels, False, framing)
    epochs = run.epochs_for(len(sets[0]), VIEWS, LEAST_EPOCHS)
    boxes = np.concatenate([each.boxes(labels)[:, :4] * size / max(each.size) for each in splits.train])
    task = Detect(fit_anchors(boxes[:, 2:] - boxes[:, :2], 2, ANCHORS_PER_SCALE))
    run.begin(files_of(splits), network=architecture, labels=labels, epochs=epochs, size=size, anchors=task.anchors)

    model, learner = ARCHITECTURES[architecture](len(labels)), partial(Detector, task=task)
    polish = int(epochs * POLISH_SHARE)
    run.fit("training", learner(model, optimiser="muon", rate=RATE, half=True), *sets, epochs - polish, BATCH)
    sets = Mosaics(splits.train, labels, False, replace(framing, zoom=POLISH_ZOOM)), sets[1]
    run.fit("polish", learner(model, optimiser="muon", rate=POLISH_RATE, half=True), *sets, polish, BATCH)

    trained = Trained("fruit", model, (size, size), framing.preprocess, labels, task)
    return finish_labelled(run, trained, splits, learner, sets, BATCH)
