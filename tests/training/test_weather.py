"""The shipped Weather-Net, and the command that trains it."""

import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import zynnia
from zynnia.network import SHIPPED
from zynnia.pictures import find_pictures, read_pixels
from zynnia.training.data.class_folders import read_class_folders
from zynnia.training.evaluation.classes import ClassMarker
from zynnia.training.networks.catalogue import NETWORKS

COLOURS = {"blue": (40, 60, 220), "grey": (128, 128, 128)}


def write_classes(root, count):
    random = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (root / name).mkdir(parents=True)
        for number in range(count):
            pixels = (colour + random.normal(0, 20, (40, 50, 3))).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(root / name / f"{number}.JPG", "JPEG")


def test_accuracy_on_the_test_photos(shared):
    network, photos = zynnia.load("weather"), find_pictures(shared / "data/weather/test")
    session = onnxruntime.InferenceSession(SHIPPED / "weather.onnx")
    right = np.zeros(2)
    for photo in photos:
        pixels = read_pixels(photo, 128, 128, 3)
        floats = network.preprocess.normalise(pixels).transpose(2, 0, 1)[None]
        answers = session.run(None, {session.get_inputs()[0].name: floats})[0], network.run(pixels).outputs[0]
        right += [network.labels[answer.argmax()] == photo.parent.name for answer in answers]
    in_float, quantised = right / len(photos)
    assert quantised >= 0.89
    assert in_float - quantised <= 0.005
    assert {grid.bits for grid in network.graph.grids.values()} == {8}


def test_rtl_equals_golden_on_real_photos(shared):
    network, photos = zynnia.load("weather"), find_pictures(shared / "data/weather/test")[::8]
    assert len(photos) >= 100
    for photo in photos:
        np.testing.assert_array_equal(network.run(photo, on="sim").outputs[0], network.run(photo).outputs[0])


@pytest.mark.parametrize("own_picture", [False, True])
def test_demo(tmp_path, own_picture):
    Image.new("RGB", (64, 48), COLOURS["blue"]).save(picture := tmp_path / "my photo.png")
    environment = os.environ | {"IMAGE": str(picture) if own_picture else ""}
    lines = subprocess.check_output([sys.executable, "-m", "ci.demo"], env=environment, text=True).splitlines()
    assert len(lines) == (1 if own_picture else 3)
    assert all("cycles" in line and "frames/s" in line and line.endswith("matches golden") for line in lines)


def test_training_learns_resumes_and_guards_its_folder(tmp_path, zynnia_command):
    write_classes(tmp_path / "data" / "train", 12)
    write_classes(tmp_path / "data" / "Test", 3)
    train = ["train", "weather", tmp_path / "data", "--out", out := tmp_path / "run", "--teacher", "none"]
    zynnia_command(*train, "--epochs", 60)
    scores = json.loads((out / "scores.json").read_text())["test"]
    assert [(column["pictures"], column["accuracy"]) for column in scores.values()] == [(6, 1), (6, 1)]
    assert zynnia.load(out / "weather.zyn").labels == tuple(COLOURS)

    checkpoint = (out / "student" / "last.ckpt").read_bytes()
    assert "other settings (epochs)" in zynnia_command(*train, "--epochs", 61, fails=True)
    assert re.search(r"(?s)test .*accuracy +100.0% +100.0%", zynnia_command(*train, "--epochs", 60, "--tune", 1))
    assert (out / "tuned-1" / "last.ckpt").exists()
    assert (out / "student" / "last.ckpt").read_bytes() == checkpoint
    (tmp_path / "data" / "train" / "blue" / "0.JPG").rename(tmp_path / "data" / "train" / "grey" / "moved.JPG")
    assert "other settings (data)" in zynnia_command(*train, "--epochs", 60, fails=True)


def test_training_and_eval_agree_on_the_splits(tmp_path):
    for name, count in {"Training": 3, "valid": 1, "test": 2, "test2": 4}.items():
        write_classes(tmp_path / name, count)
    splits = read_class_folders(tmp_path, 0)
    marker = ClassMarker(SimpleNamespace(labels=splits.labels), len(COLOURS))
    assert [len(split) / len(COLOURS) for split in (splits.train, splits.validation, splits.test)] == [3, 1, 6]
    assert [(case.picture, case.truth) for case in marker.read_cases(tmp_path, None)] == splits.test


def test_bad_class_folders_are_named(tmp_path):
    with pytest.raises(zynnia.InputError, match="at least two classes"):
        read_class_folders(tmp_path, 0)
    write_classes(tmp_path / "train", 2)
    (tmp_path / "test" / "green").mkdir(parents=True)
    with pytest.raises(zynnia.InputError, match="lacks: green"):
        read_class_folders(tmp_path, 0)


@pytest.mark.parametrize(
    ("name", "millions"), [("weather-net", 0.215), ("unet-light", 1.557), ("yolov4-cf", 23 / 4), ("semd", 22 / 4)]
)
def test_networks_have_the_papers_sizes(name, millions):
    count = sum(parameter.numel() for parameter in NETWORKS[name][0]().parameters())
    assert count / 1e6 == pytest.approx(millions, rel=0.03)
