"""How a network comes by its task."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

import zynnia
from tests.importer.building import build
from tests.tasks.networks import COLOURS, EYE, LABELS, SEGMENTERS, compiled, patches
from zynnia import Depth, Detect, Segment
from zynnia.compiler import METADATA_KEY

HEAD = {"w": np.ones((12, 3, 1, 1), np.float32)}
STATED = {"kind": "detect", "anchors": [[[4, 5], [6, 7]]], "threshold": 0.4}


@pytest.mark.parametrize(
    ("channels", "stated", "options", "task"),
    [
        (3, None, "", None),
        (3, None, "--task segment", Segment()),
        (3, None, "--labels labels.txt", Segment()),
        (3, None, "--labels labels.txt --task raw", None),
        (3, None, "--pixel-size 0.05", Segment(True, 0.05)),
        (3, {"kind": "segment", "tiled": True}, "--task Segment", Segment(True)),
        (12, STATED, "", Detect([[(4, 5), (6, 7)]], 0.4)),
        (12, STATED, "--anchors 10x14", Detect([[(10, 14)]], 0.4)),
        (12, STATED, "--task segment", Segment()),
        (1, None, "--task depth --depth-form inverse", Depth("inverse")),
    ],
)
def test_the_command_and_the_model_state_the_task(
    zynnia_command, tmp_path, monkeypatch, channels, stated, options, task
):
    monkeypatch.chdir(tmp_path)
    model = build("y = Conv(x, w)", (1, 3, 8, 8), w=np.resize(EYE, (channels, 3, 1, 1)))
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps({"task": stated})})
    onnx.save(model, "model.onnx")
    (tmp_path / "labels.txt").write_text("\n".join(LABELS))
    for seed in range(8):
        Image.fromarray(COLOURS[patches(8, 8, 2, seed)]).save(f"{seed}.png")
    zynnia_command("compile", "model.onnx", "--calib", ".", *options.split())
    assert zynnia.load("model.zyn").task == task


def test_a_map_of_class_numbers_is_a_segmenter_unasked():
    assert compiled(SEGMENTERS["numbers"]).task == Segment()


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        ("y = Conv(x, w)", {"task": "sort"}, "segment, detect, depth or raw"),
        ("y = Conv(x, w)", {"task": "detect"}, "anchors"),
        ("y = Conv(x, w)", {"task": {"kind": "segment", "tiles": True}}, "tiles"),
        ("y = Conv(x, w)", {"task": {"kind": "segment", "pixel_size": 0.2}}, "only a tiled"),
        ("y = Conv(x, w)", {"task": {"kind": "depth", "form": "far"}}, "depth, inverse, log"),
        ("y = Conv(x, w)", {"task": "depth"}, r"gives \(1, 3, 32, 32\)"),
        ("y = Conv(x, w)", {"task": "segment", "labels": ["a", "b"]}, "2 labels for the model's 3 classes"),
        ("y = Conv(x, w)", {"task": Detect([[(1, 1)] * 5]), "constants": HEAD}, r"5 \+ classes"),
        ("y = Conv(x, w)", {"task": Detect([[(1, 1)]] * 2), "constants": HEAD}, "each set of anchors"),
        ("c = Conv(x, w) y = GlobalAveragePool(c)", {"task": "segment"}, "height, width"),
    ],
)
def test_a_task_that_does_not_suit_is_refused(nodes, options, message):
    with pytest.raises(zynnia.Error, match=message):
        compiled(nodes, **options)
