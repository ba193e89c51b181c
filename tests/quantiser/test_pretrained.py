"""Pretrained classifiers with default settings, on real photos, beside onnxruntime's per-channel int8."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest
import timm
from onnxruntime import quantization

import zynnia
from zynnia.importer.source import export_module
from zynnia.pictures import Preprocess, find_pictures, read_pixels

CALIBRATION, TRIED = 64, 400


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.long
@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "mobilenetv2_100.ra_in1k", "mobilenetv3_small_100.lamb_in1k"])
def test_top_class_agrees_with_float(shared, tmp_path, name, record_property):
    try:
        module = timm.create_model(name, pretrained=True)
    except OSError as error:
        pytest.skip(f"needs the weights of {name}: {error}")
    draw = random.Random(0)
    photos = draw.sample(find_pictures(shared / "data/weather/test"), 300)
    photos += draw.sample(find_pictures(shared / "data/fruit/JPEGImages")[1::2], CALIBRATION + TRIED - 300)
    draw.shuffle(photos)
    calibration, tried = photos[:CALIBRATION], photos[CALIBRATION:]
    network = zynnia.compile(module, calibration)

    onnx.save(model := export_module(module, [(1, 3, 224, 224)]), tmp_path / "float.onnx")
    normalise = Preprocess(module.pretrained_cfg["mean"], module.pretrained_cfg["std"]).normalise

    def feed(path):
        return {model.graph.input[0].name: normalise(read_pixels(path, 224, 224, 3)).transpose(2, 0, 1)[None]}

    def logits(file):
        session = onnxruntime.InferenceSession(tmp_path / file)
        return np.concatenate([session.run(None, feed(path))[0] for path in tried])

    quantization.quantize_static(
        tmp_path / "float.onnx", tmp_path / "int8.onnx", Reader(map(feed, calibration)), per_channel=True
    )
    expected = logits("float.onnx")
    theirs = logits("int8.onnx").argmax(1) == expected.argmax(1)
    ours = np.array([network.run(path).outputs[0].argmax() for path in tried]) == expected.argmax(1)
    confident = np.exp(expected - expected.max(1, keepdims=True)).sum(1) < 2
    figures = {"ours": ours.mean(), "onnxruntime": theirs.mean(), "ours where confident": ours[confident].mean()}
    record_property("figures", figures | {"confident": confident.sum(), "cycles": network.program.estimated_cycles})
    assert confident.sum() >= 30
    assert ours.mean() >= theirs.mean() and ours[confident].mean() >= 0.97, figures
