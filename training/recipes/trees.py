"""Standing trees: SEMD on a pretrained backbone, which is first frozen and then unfrozen."""

from __future__ import annotations

import math
from functools import partial

from zynnia.errors import InputError
from zynnia.tasks.kinds import Segment
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.labelled import files_of, read_for_training
from zynnia.training.data.mosaics import Framing, Mosaics, Views
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.segmenter import Segmenter
from zynnia.training.loop import Run
from zynnia.training.networks.semd import BACKBONE, SEMD
from zynnia.training.recipes.finish import Trained, finish_labelled

BATCH = 5
VIEWS, LEAST_EPOCHS, FROZEN_SHARE = 5_600, 10, 0.1
RATE, BACKBONE_RATE = 1e-3, 4e-4
ZOOM = 0.9, 1.5


def train(run: Run, size: int, excitation: bool, pretrained: bool) -> dict[str, Scores]:
    splits = read_for_training(run.data, True, run.seed)
    labels, framing = splits.labels, Framing(IMAGENET, size, zoom=ZOOM, stretch=1.3)
    # At the full size: on smaller crops the atrous branches' outer taps see only padding, and stay untrained.
    sets = Mosaics(splits.train, labels, True, framing), Views(splits.validation, labels, True, framing)
    epochs = run.epochs_for(len(sets[0]), VIEWS, LEAST_EPOCHS)
    run.begin(
        files_of(splits),
        network="trees",
        labels=labels,
        epochs=epochs,
        size=size,
        excitation=excitation,
        pretrained=pretrained,
    )

    try:
        model = SEMD(len(labels), excitation, pretrained)
    except Exception as error:  # timm passes on whatever the hub's client raises
        raise InputError(f"cannot get {BACKBONE} ({error}). Train without it: --no-pretrained") from error
    learner = partial(Segmenter, classes=len(labels))
    frozen = math.floor(epochs * FROZEN_SHARE) if pretrained else 0
    for stage, count, rate in (("frozen", frozen, 0), ("unfrozen", epochs - frozen, BACKBONE_RATE)):
        whole = learner(model, optimiser="muon", rate=RATE, half=True)
        run.fit(stage, whole.with_rate(model.backbone, rate), *sets, count, BATCH)

    trained = Trained("trees", model, (size, size), IMAGENET, labels, Segment())
    return finish_labelled(run, trained, splits, learner, sets, BATCH)
