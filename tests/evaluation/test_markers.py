"""Figures for cases that are small enough to work out by hand."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torch import tensor
from torchvision.ops import batched_nms

from zynnia.tasks.detect import detect, suppress
from zynnia.tasks.findings.detection import Box, Detection
from zynnia.tasks.findings.segmentation import Segmentation
from zynnia.tasks.kinds import Detect
from zynnia.training.data.examples import Example, Shape
from zynnia.training.evaluation import labelled
from zynnia.training.evaluation.boxes import BoxMarker
from zynnia.training.evaluation.masks import MaskMarker

NAMES = ("a", "$b$ \\frac", "absent")


@pytest.fixture
def network(monkeypatch):
    monkeypatch.setattr(labelled, "count_classes", lambda *_: len(NAMES))
    return SimpleNamespace(task=True, labels=NAMES, graph=None)


def test_masks(network, tmp_path):
    Image.fromarray(np.uint8([[0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 255]])).save(path := tmp_path / "mask.png")
    found = np.uint8([[0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 1]])
    marker = MaskMarker(network)
    for _ in range(2):
        marker.add(Segmentation(Image.new("RGB", (11, 1)), found, NAMES), Example(path, path, has_mask=True))
    figures = marker.figures()
    assert figures["iou"] == pytest.approx({"a": 5 / 8, NAMES[1]: 2 / 5})
    assert figures["precision"] == pytest.approx({"a": 5 / 7, NAMES[1]: 2 / 3})
    overall = [figures[name] for name in ("mean_iou", "pixel_accuracy", "mean_pixel_accuracy", "psnr")]
    assert overall == pytest.approx([(5 / 8 + 2 / 5) / 2, 0.7, (5 / 6 + 1 / 2) / 2, 10 * math.log10(2**2 / 0.3)])
    marker.draw(tmp_path)
    assert (tmp_path / "confusion.png").exists()


def test_boxes(network, tmp_path):
    def at(place):
        return [20 * place, 0, 20 * place + 10, 10]

    shapes = [Shape("a", at(0)), Shape("a", at(1)), Shape(NAMES[1], at(2)), Shape("a", at(3), doubtful=True)]
    # The doubtful one, a hit, the same again, a hit in the wrong class, and a hit below the threshold.
    found = [("a", 0.95, 3), ("a", 0.9, 0), ("a", 0.8, 0), ("a", 0.7, 2), ("a", 0.1, 1)]
    marker, boxes = BoxMarker(network, 0.5), [Box(label, score, at(place)) for label, score, place in found]
    marker.add(Detection(Image.new("RGB", (100, 10)), boxes, NAMES), Example(Path(), Path(), shapes, (100, 10)))
    figures = marker.figures()
    assert figures["ap50"] == pytest.approx({"a": (51 * 1 + 50 * 2 / 4) / 101, NAMES[1]: 0})
    assert figures["map50"] == pytest.approx(figures["ap50"]["a"] / 2)
    assert [figures[name]["a"] for name in ("precision", "recall", "f1")] == pytest.approx([1 / 3, 1 / 2, 2 / 5])
    marker.draw(tmp_path)
    assert (tmp_path / "precision-recall.png").exists()


def test_a_box_is_decoded_from_its_cell_and_anchor():
    raw = np.full((1, 2, 7, 2, 4), -20.0)
    raw[0, 1, :, 1, 2] = 0, 0, 0, 0, 20, -20, 0
    found = detect([raw.reshape(1, 14, 2, 4)], Detect((((4, 4), (20, 10)),)), (32, 64))
    np.testing.assert_allclose(found.xyxy, [[30, 19, 50, 29]])
    assert (found.classes.tolist(), found.scores.tolist()) == ([1], [pytest.approx(0.5)])


@settings(max_examples=50)
@given(st.integers(0, 2**32 - 1), st.integers(0, 60), st.floats(0.05, 0.95))
def test_suppression_agrees_with_torchvision(seed, count, overlap):
    random = np.random.default_rng(seed)
    xyxy = random.uniform(1, 30, (count, 2, 2)).cumsum(1).reshape(-1, 4)
    given = xyxy, random.random(count), random.integers(3, size=count)
    assert suppress(*given, overlap) == batched_nms(*map(tensor, given), overlap).tolist()
