"""Depth over a canopy: Canopy-Net, from scratch, on generated forests and any real plots with heights."""

from __future__ import annotations

from pathlib import Path

from torch import nn

from zynnia.errors import InputError
from zynnia.tasks.kinds import Depth
from zynnia.training.data.depth_folders import DepthExample, no_depths, read_depth_splits
from zynnia.training.data.depth_views import PIXELS, DepthViews
from zynnia.training.data.splits import Splits
from zynnia.training.evaluation.cases import Case
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.depth import DepthLearner
from zynnia.training.loop import Run
from zynnia.training.networks.canopy_net import INPUT_SIZE, CanopyNet
from zynnia.training.recipes.finish import Trained, cases_of, finish

VIEWS, LEAST_EPOCHS, BATCH = 70_000, 10, 16
RATE = 4e-3
PLOT_SHARE = 0.08  # the few real plots are repeated to about this share of an epoch


def read_splits(folder: Path, seed: int) -> Splits[DepthExample]:
    if not (splits := read_depth_splits(folder)).train:
        raise no_depths(folder, "training")
    if not (splits := splits.with_validation(seed)).train:
        raise InputError(f"{folder} has one picture, and training needs another for validation")
    return splits


def train(run: Run, plots_folder: Path | None) -> dict[str, Scores]:
    splits = read_splits(run.data, run.seed)
    if splits.train[0].from_above:
        raise InputError(f"{run.data} holds heights, which give no depth: pass it as --plots, beside generated forests")
    plots = read_splits(plots_folder, run.seed) if plots_folder else Splits([], [], [], [])
    repeats = max(1, round(PLOT_SHARE * len(splits.train) / max(1, len(plots.train))))
    examples = splits.train + plots.train * repeats
    epochs = run.epochs_for(len(examples), VIEWS, LEAST_EPOCHS)
    names = [plot.picture.name for plot in plots.train]
    run.begin([example.picture for example in splits.train], network="canopy", plots=names, epochs=epochs)
    sets = DepthViews(examples, INPUT_SIZE, True), DepthViews(splits.validation + plots.validation, INPUT_SIZE, False)

    model = CanopyNet()
    run.fit("training", DepthLearner(model, "muon", RATE, half=True), *sets, epochs, BATCH)

    def tune(stage: str, tuned: nn.Module, rate: float) -> None:
        run.fit(stage, DepthLearner(tuned, "adamw", rate), *sets, run.tuning_epochs, BATCH)

    def case(example: DepthExample) -> Case:
        return Case(example.picture, example)

    scored = cases_of(splits, case) | {f"{name}-plots": cases for name, cases in cases_of(plots, case).items()}
    trained = Trained("canopy", model, INPUT_SIZE, PIXELS, task=Depth("log"))
    return finish(run, trained, [example.picture for example in examples], scored, tune)
