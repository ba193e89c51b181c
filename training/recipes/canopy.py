"""Depth over a canopy: Canopy-Net, on generated forests and any real plots with heights."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from zynnia.errors import InputError
from zynnia.tasks.kinds import Depth
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.depth_folders import DepthExample, no_depths, read_depth_splits
from zynnia.training.data.depth_views import DepthViews
from zynnia.training.data.splits import Splits
from zynnia.training.evaluation.cases import Case
from zynnia.training.evaluation.columns import Scores
from zynnia.training.learners.depth import DepthLearner
from zynnia.training.loop import Run
from zynnia.training.networks.canopy_net import INPUT_SIZE, OUTPUT_STRIDE, CanopyNet
from zynnia.training.recipes.finish import Trained, cases_of, finish

VIEWS, LEAST_EPOCHS, BATCH = 125_000, 10, 8
RATE = 5e-3
FOLDER_SHARE = 1 / 3  # a smaller folder's pictures are repeated to about this share of the largest's
PLOT_SHARE = 0.05  # the few real plots are repeated to about this share of an epoch


def read_splits(folder: Path, seed: int) -> Splits[DepthExample]:
    if not (splits := read_depth_splits(folder)).train:
        raise no_depths(folder, "training")
    if not (splits := splits.with_validation(seed)).train:
        raise InputError(f"{folder} has one picture, and training needs another for validation")
    return splits


def balanced(examples: list[DepthExample], root: Path) -> list[DepthExample]:
    """So that a few clean pictures, which are slow to render, are not lost among many grainy ones."""
    folders = [example.picture.relative_to(root).parts[0] for example in examples]
    counts = Counter(folders)
    repeats = {folder: max(1, round(FOLDER_SHARE * max(counts.values()) / count)) for folder, count in counts.items()}
    return [example for example, folder in zip(examples, folders, strict=True) for _ in range(repeats[folder])]


def train(run: Run, plots_folder: Path | None) -> dict[str, Scores]:
    splits = read_splits(run.data, run.seed)
    if splits.train[0].from_above:
        raise InputError(f"{run.data} holds heights, which give no depth: pass it as --plots, beside generated forests")
    plots = read_splits(plots_folder, run.seed) if plots_folder else Splits([], [], [], [])
    examples = balanced(splits.train, run.data)
    examples += plots.train * max(1, round(PLOT_SHARE * len(examples) / max(1, len(plots.train))))
    epochs = run.epochs_for(len(examples), VIEWS, LEAST_EPOCHS)
    pictures, names = [example.picture for example in splits.train], [plot.picture.name for plot in plots.train]
    run.begin(pictures, network="canopy", plots=names, epochs=epochs)
    sets = (
        DepthViews(examples, INPUT_SIZE, OUTPUT_STRIDE, augment=True),
        DepthViews(splits.validation + plots.validation, INPUT_SIZE, OUTPUT_STRIDE, augment=False),
    )
    model = CanopyNet()
    run.fit("training", DepthLearner(model, "muon", RATE, half=True), *sets, epochs, BATCH)

    def case(example: DepthExample) -> Case:
        return Case(example.picture, example)

    scored = cases_of(splits, case) | {f"{name}-plots": cases for name, cases in cases_of(plots, case).items()}
    trained = Trained("canopy", model, INPUT_SIZE, IMAGENET, task=Depth("log"))
    return finish(run, trained, [example.picture for example in examples], scored, DepthLearner, sets, BATCH)
