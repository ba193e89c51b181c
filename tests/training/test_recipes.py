"""From a tiny labelled folder to a compiled network that finds what was labelled."""

import json

import numpy as np
import pytest
from PIL import Image

import zynnia
from tests.training import labelling
from tests.training.labelling import LABELS, mask_of, scenes
from zynnia.tasks.detect import overlaps
from zynnia.training.networks.yolo import ARCHITECTURES

((_, UNSEEN, UNSEEN_BOXES),) = scenes(1, seed=9)


@pytest.fixture
def train(zynnia_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, write, *options):
        write(tmp_path / "my data" / "train", scenes(9))
        write(tmp_path / "my data" / "test", scenes(3, seed=1))
        scores = json.loads(zynnia_command("train", name, "my data", "--json", *options))
        out = tmp_path / "runs" / name
        assert scores == json.loads((out / "scores.json").read_text())
        assert all((out / chart).exists() for chart in ("training.png", "test/confusion.png", "test/predictions.png"))
        again = json.loads(zynnia_command("eval", out / f"{name}.zyn", "my data", "--on", "golden", "--json"))
        assert again["quantised"].items() <= scores["test"]["quantised"].items()
        return zynnia.load(out / f"{name}.zyn"), scores["test"]["quantised"]

    return run


def test_crowns_from_labelme(train):
    network, scores = train("crowns", labelling.labelme, "--size", 32, "--epochs", 60, "--pixel-size", 0.05)
    assert (network.labels, network.task) == (("background", *LABELS), zynnia.Segment(True, 0.05))
    assert scores["mean_iou"] > 0.8
    assert (network.analyse(UNSEEN).mask == mask_of(UNSEEN_BOXES)).mean() > 0.93


def test_fruit_from_labelimg(train):
    network, scores = train("fruit", labelling.labelimg, "--size", 96, "--epochs", 50)
    assert scores["map50"] > 0.8
    best = network.analyse(UNSEEN).boxes[0]
    assert overlaps(np.array(best.xyxy), np.array([UNSEEN_BOXES[best.label]])) > 0.5


def test_a_16_bit_orthomosaic_is_not_learnt_as_a_dark_picture(zynnia_command, tmp_path):
    labelling.labelme(tmp_path, scenes(2))
    for path in list(tmp_path.glob("*.png")):
        Image.fromarray(np.array(Image.open(path).convert("L"), np.uint16) * 16).save(path.with_suffix(".tif"))
        path.rename(path.with_suffix(".tfw"))
    assert ".tif has 16 bits" in zynnia_command("train", "crowns", tmp_path, "--out", tmp_path / "run", fails=True)


@pytest.mark.long
def test_trees_from_masks_and_through_rounding(train):
    options = "--size", 65, "--epochs", 80, "--no-excitation", "--tune", 2
    network, scores = train("trees", labelling.voc_masks, *options)
    assert scores["mean_iou"] > 0.7
    assert {grid.bits for grid in network.graph.grids.values()} == {8}


@pytest.mark.long
def test_trees_under_a_teacher_who_never_sees_the_test_pictures(train, tmp_path):
    for name, picture, _ in (photos := list(scenes(4, seed=2))):
        labelling.save(picture, tmp_path / "my data/unlabelled" / f"{name}.png")
    _, scores = train("trees", labelling.labelme, "--size", 65, "--epochs", 80, "--unlabelled", "my data")
    assert scores["mean_iou"] > 0.7
    masks = sorted((tmp_path / "runs/trees/teacher/masks").iterdir())
    assert [path.name for path in masks] == [f"{number}-plot 2-{number}.png" for number in range(4)]
    assert (np.asarray(Image.open(masks[-1])) == mask_of(photos[-1][2])).mean() > 0.8


def test_the_ablations_differ_as_in_the_paper():
    sizes = {name: sum(weight.numel() for weight in make(3).parameters()) for name, make in ARCHITECTURES.items()}
    assert sizes["cf-i"] < sizes["cf-ii"] == sizes["cf"] < sizes["tiny"]
