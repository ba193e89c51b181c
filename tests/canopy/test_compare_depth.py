"""Depth scores, and the ways in which a model reaches them."""

import json

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from tests.importer.building import build
from zynnia.training.evaluation.depth_scores import aligned, depth_errors, overlaps

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")  # users still have its files
PLAIN = ("--mean", "0", "--std", "1", "--input-size", "32x48")


class Red(torch.nn.Module):
    def forward(self, x):
        return x[:, 0]


@pytest.fixture
def scenes(tmp_path, monkeypatch):
    """In each picture, red is in proportion to inverse depth, and the brightness is the wrong way round."""
    monkeypatch.chdir(tmp_path)
    for kind in ("rgb", "depth", "top"):
        (tmp_path / "data" / kind).mkdir(parents=True)
    for number in range(3):
        red = np.full((32, 48), 50, np.uint8)
        red[:, : 12 + 4 * number] = 200
        Image.fromarray(np.dstack([red, 255 - red, red])).save(f"data/rgb/{number}.png")
        Image.fromarray(red > 100).save(f"data/top/{number}.png")
        Image.fromarray(np.float32(1600) / red).save(f"data/depth/{number}.tif")
    onnx.save(build("y = Conv(x, w)", (1, 3, 32, 48), w=np.eye(1, 3, dtype=np.float32)[..., None, None]), "red.onnx")
    return tmp_path / "data"


@pytest.fixture
def rows(zynnia_command, scenes):
    return lambda *arguments: json.loads(zynnia_command("compare-depth", "data", *arguments, "--json"))["models"]


def test_the_figures_follow_their_definitions():
    figures = depth_errors(np.array([10.0, 7.0, 18.0, 30.0]), np.full(4, 10.0))
    logs = np.sqrt(np.mean(np.log([1, 0.7, 1.8, 3]) ** 2))
    assert list(figures.values()) == pytest.approx([0.25, 0.5, 0.75, 0.775, 11.825, np.sqrt(118.25), logs])
    assert overlaps(np.array([1, 1, 1, 0], bool), np.array([0, 1, 1, 1], bool)) == pytest.approx((1 / 2, 2 / 3))


def test_only_affine_alignment_undoes_a_shift():
    truth = np.linspace(4, 40, 9)
    assert aligned(truth / 7, truth, "median") == pytest.approx(truth)
    assert aligned(truth / 7, truth, "none") == pytest.approx(truth / 7)
    assert aligned(1 / (3 / truth + 2), truth, "affine") == pytest.approx(truth)
    assert aligned(1 / (3 / truth + 2), truth, "median") != pytest.approx(truth, rel=0.2)


def test_every_kind_of_file_gives_the_same_row(rows):
    example = (torch.zeros(1, 3, 32, 48),)
    torch.export.save(torch.export.export(Red(), example), "red.pt2")
    torch.jit.trace(Red(), example).save("red.pt")
    found = rows("red.onnx", "red.pt", "red.pt2", "constant", "brightness", "--form", "inverse", *PLAIN)
    for name in ("red.onnx", "red.pt", "red.pt2"):
        assert [found[name][key] for key in ("delta_1", "rmse", "layer_iou")] == pytest.approx([1, 0, 1], abs=1e-3)
    assert (found["constant"]["delta_1"], found["constant"]["layer_iou"]) == pytest.approx((2 / 3, 1 / 3))
    assert found["brightness"]["otsu_iou"] < 0.1
    assert rows("red.onnx", "--form", "depth", *PLAIN)["red.onnx"]["layer_iou"] == 0


def test_a_midas_model_loads_from_its_folder_and_is_read_as_inverse_depth(rows):
    transformers = pytest.importorskip("transformers")
    small = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 4, "num_attention_heads": 1}
    neck = {"backbone_out_indices": [0, 1, 2, 3], "neck_hidden_sizes": [4] * 4, "fusion_hidden_size": 8}
    model = transformers.DPTForDepthEstimation(transformers.DPTConfig(image_size=32, **small, **neck))
    last = [layer for layer in model.head.modules() if isinstance(layer, torch.nn.Conv2d)][-1]
    torch.nn.init.zeros_(last.weight)
    torch.nn.init.constant_(last.bias, 1 / 32)
    model.save_pretrained("small")
    transformers.DPTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("small")
    row = rows("small", "--align", "none")["small"]
    assert row["delta_1"] == pytest.approx(2 / 3)
    assert row["megabytes"] == pytest.approx(4 * model.num_parameters() / 1e6)


def test_millimetres_with_holes_score_as_metres_do(rows, scenes):
    for path in list(scenes.glob("depth/*")):
        millimetres = (np.asarray(Image.open(path)) * 1000).astype(np.uint16)
        millimetres[::4] = 0
        Image.fromarray(millimetres).save(path.with_suffix(".PNG"))
        path.unlink()
    assert rows("constant")["constant"]["abs_rel"] == pytest.approx(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_heights_are_ranked_on_the_listed_test_plots(rows, scenes, encoding):
    (scenes / "rgb").rename(scenes / "RGB")
    (scenes / "depth").rename(scenes / "CHM")
    Image.fromarray(np.float32([[20, 0, 0]] * 2)).save("data/CHM/1.tif")
    (scenes / "test.txt").write_text("\ufeff1\r\n\r\n", encoding)
    found = rows("red.onnx", "brightness", "constant", "--form", "inverse", *PLAIN)
    assert found["red.onnx"]["rank_correlation"] == pytest.approx(1)
    assert found["brightness"]["rank_correlation"] < -0.8 and found["constant"]["rank_correlation"] == 0


def test_the_table_states_its_alignment(zynnia_command, scenes):
    printed = zynnia_command("compare-depth", "data", "constant", "--pictures", 2)
    assert "AbsRel" in printed and "over 2 pictures" in printed and "true median" in printed


def test_what_cannot_be_scored_is_refused_with_the_cause(zynnia_command, scenes):
    torch.save({"weight": torch.ones(1)}, "bare.pth")
    for arguments, cause in [
        (("data", "red.onnx"), "--form"),
        (("data", "red.onnx", "--form", "log"), "--mean"),
        (("data", "bare.pth"), "bare weights"),
        (("data", "weather"), "not a depth network"),
        (("data", "midsa"), "midas"),
        (("data/rgb", "constant"), "zynnia forest"),
    ]:
        assert cause in zynnia_command("compare-depth", *arguments, fails=True)
    Image.new("L", (48, 32), 9).save("data/depth/1.tif")
    assert "16-bit millimetres" in zynnia_command("compare-depth", "data", "constant", fails=True)
    (scenes / "depth/1.tif").unlink()
    assert "has no map" in zynnia_command("compare-depth", "data", "constant", fails=True)
