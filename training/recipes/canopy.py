"""Depth over a canopy: Canopy-Net, on generated forests and any real plots with heights."""

from __future__ import annotations

from pathlib import Path

from zynnia.errors import InputError
from zynnia.tasks.kinds import Depth
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.depth_folders import DepthExample, no_depths, read_depth_splits
from zynnia.training.data.depth_views import DepthViews, is_large
from zynnia.training.data.splits import Splits
from zynnia.training.evaluation.cases import Case
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.depth import DepthLearner
from zynnia.training.loop import Run
from zynnia.training.networks.canopy_net import BACKBONE, INPUT_SIZE, CanopyNet
from zynnia.training.recipes.finish import Trained, cases_of, finish

VIEWS, LEAST_EPOCHS, BATCH = 56_000, 10, 16
RATE, PRETRAINED_RATE = 8e-3, 3e-3
PLOT_SHARE = 0.08  # the few real plots are repeated to about this share of an epoch


def read_splits(folder: Path, seed: int) -> Splits[DepthExample]:
    if not (splits := read_depth_splits(folder)).train:
        raise no_depths(folder, "training")
    if not (splits := splits.with_validation(seed)).train:
        raise InputError(f"{folder} has one picture, and training needs another for validation")
    return splits


def train(run: Run, plots_folder: Path | None, pretrained: bool) -> dict[str, Scores]:
    splits = read_splits(run.data, run.seed)
    if splits.train[0].from_above:
        raise InputError(f"{run.data} holds heights, which give no depth: pass it as --plots, beside generated forests")
    plots = read_splits(plots_folder, run.seed) if plots_folder else Splits([], [], [], [])
    # Large pictures count twice: shrunk, they lose the renderer's grain, which no camera has.
    examples = splits.train + [example for example in splits.train if is_large(example, INPUT_SIZE)]
    examples += plots.train * max(1, round(PLOT_SHARE * len(examples) / max(1, len(plots.train))))
    epochs = run.epochs_for(len(examples), VIEWS, LEAST_EPOCHS)
    pictures, names = [example.picture for example in splits.train], [plot.picture.name for plot in plots.train]
    run.begin(pictures, network="canopy", plots=names, epochs=epochs, pretrained=pretrained)
    sets = DepthViews(examples, INPUT_SIZE, True), DepthViews(splits.validation + plots.validation, INPUT_SIZE, False)

    try:
        model = CanopyNet(pretrained)
    except Exception as error:  # timm passes on whatever the hub's client raises
        raise InputError(f"cannot get {BACKBONE} ({error}). Train without it: --no-pretrained") from error
    learner = DepthLearner(model, "muon", RATE, half=True)
    if pretrained:
        learner.with_rate(model.stem, 0).with_rate(model.blocks, PRETRAINED_RATE)
    run.fit("training", learner, *sets, epochs, BATCH)

    def case(example: DepthExample) -> Case:
        return Case(example.picture, example)

    scored = cases_of(splits, case) | {f"{name}-plots": cases for name, cases in cases_of(plots, case).items()}
    trained = Trained("canopy", model, INPUT_SIZE, IMAGENET, task=Depth("log"))
    return finish(run, trained, [example.picture for example in examples], scored, DepthLearner, sets, BATCH)
