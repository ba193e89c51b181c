"""From a tiny folder of depth maps and plots to a compiled network."""

import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import zynnia
from zynnia.training.data.depth_folders import read_depth_splits, read_examples
from zynnia.training.data.depth_views import DepthViews
from zynnia.training.recipes.canopy import balanced


def write_discs(folder, count, seed, heights=False):
    """A green crown, 8 m away, over brown ground at 30 m."""
    rng, (rows, columns) = np.random.default_rng(seed), np.mgrid[:72, :128]
    truths = folder / ("chm" if heights else "depth")
    truths.mkdir(parents=True)
    (folder / "rgb").mkdir()
    for number in range(count):
        crown = np.hypot(rows - rng.uniform(15, 55), columns - rng.uniform(20, 100)) < 25
        pixels = np.where(crown[..., None], (60, 160, 50), (110, 70, 40)) + rng.integers(0, 30, (72, 128, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"rgb/{number}.png")
        np.save(truths / f"{number}.npy", np.where(crown, 22.0, 0.0)[4::8, 4::8] if heights else 30 - 22.0 * crown)


@pytest.mark.parametrize("heights", [False, True])
def test_crops_and_turns_move_the_truth_with_the_picture(tmp_path, heights):
    write_discs(tmp_path, 4, 0, heights)
    views = DepthViews(read_examples(tmp_path) * 5, (144, 256), 2, augment=True)
    for number in range(len(views)):
        picture, (truth, ranked) = views[number]
        green = (picture[1] - picture[0])[::2, ::2]
        assert ranked == heights
        assert truth.std() < 0.3 or np.corrcoef(green.ravel(), -truth.ravel())[0, 1] > 0.7


def test_a_small_folder_is_repeated(tmp_path):
    write_discs(tmp_path / "train", 12, 0)
    write_discs(tmp_path / "train2", 2, 1)
    examples = balanced(read_depth_splits(tmp_path).train, tmp_path)
    assert Counter(example.picture.parent.parent.name for example in examples) == {"train": 12, "train2": 4}


@pytest.mark.long
def test_canopy_learns_depth_and_heights(zynnia_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_discs(tmp_path / "data/train", 9, 0)
    write_discs(tmp_path / "data/test", 3, 1)
    write_discs(tmp_path / "plots", 3, 2, heights=True)
    assert "--plots" in zynnia_command("train", "canopy", "plots", fails=True)
    options = "--plots", "plots", "--epochs", 50, "--json"
    scores = json.loads(zynnia_command("train", "canopy", "data", *options))
    assert scores["test"]["quantised"]["delta_1"] > 0.9
    assert scores["validation-plots"]["quantised"]["rank_correlation"] > 0.5
    assert zynnia.load("runs/canopy/canopy.zyn").task == zynnia.Depth("log")
    assert all(
        (tmp_path / "runs/canopy" / chart).exists() for chart in ("test/depth.png", "validation-plots/ranks.png")
    )
