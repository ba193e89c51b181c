"""zynnia compile, inspect and eval."""

import json
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest

import zynnia
from tests.importer.building import noise

COMPILE = ("compile", "model.onnx", "--calib", "photos", "--labels", "labels.txt", "-o", "net.zyn")


def test_compile_stores_the_preprocessing_and_says_what_runs_on_the_host(project, zynnia_command):
    options = ("--scale", "1", "--mean", "[127, 120, 110]", "--std", "128", "--resize", "letterbox", "--colours", "BGR")
    printed = zynnia_command(*COMPILE, *options)
    assert re.search(r"host +[\d.]+ ms .* Softmax 'y' \(3 values\)", printed) and "BGR, letterbox" in printed
    network = zynnia.load("net.zyn")
    assert network.labels == ("red", "green", "blue")
    assert (network.preprocess.resize, network.preprocess.colours) == ("letterbox", "bgr")
    np.testing.assert_allclose(network.preprocess.normalise(np.array([255, 120, 46])), [1, 0, -0.5], atol=1e-6)
    assert network.run("photos/Red/0.png").outputs[0].argmax() == 2


@pytest.mark.parametrize("name", ["samples.npy", "samples.npz"])
def test_compile_takes_samples_from_a_numpy_file(project, zynnia_command, name):
    (np.save if name.endswith("npy") else np.savez)(name, noise(8, 3, 12, 16))
    zynnia_command("compile", "model.onnx", "--calib", name)
    assert zynnia.load("model.zyn").error < 0.1


def test_running_a_saved_network_needs_no_compiler(project, zynnia_command):
    zynnia_command(*COMPILE)
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "onnxruntime"]))
import zynnia
print(zynnia.load("net.zyn").run("photos/blue/0.png", on="sim").outputs[0].argmax())
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "2\n"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_inspect_shows_each_layer_and_names_stay_text(project, zynnia_command):
    name, model = "<script>[red]$x</script>", onnx.load("model.onnx")
    model.graph.node[0].name = name
    onnx.save(model, "model.onnx")
    zynnia_command(*COMPILE)
    printed = zynnia_command("inspect", "net.zyn", "--on", "sim", "--html", "out/report.html")
    cycles = zynnia.load("net.zyn").run("photos/Red/0.png", on="sim").cycles
    assert re.search(rf"{re.escape(name)} +Conv 3x3 +3x10x14 +8/8/8 +[\d,]+ +\d+% .* [\d.]+%", printed)
    assert f"{cycles:,} cycles (simulated)" in printed
    page = Page((project / "out/report.html").read_text())
    assert page.tags.count("svg") == 4 and "script" not in page.tags and name in page.text
    assert page.links and all(link.startswith("#layer") for link in page.links)
    assert "should end in .html" in zynnia_command("inspect", "net.zyn", "-o", "net.zyn", fails=True)


def test_eval_scores_all_three_side_by_side(project, zynnia_command):
    zynnia_command(*COMPILE)
    shutil.move("photos/green/0.png", "photos/blue/mislabelled.png")
    arguments = ("eval", "net.zyn", "photos", "--model", "model.onnx")
    scores = json.loads(zynnia_command(*arguments, "--json"))
    assert [scores[column]["accuracy"] for column in ("float", "quantised", "sim")] == [11 / 12] * 3
    assert scores["sim"]["equal_to_golden"] == scores["sim"]["same_class_as_float"] == 1
    assert 0 < scores["quantised"]["error_from_float"] < 0.05
    assert re.search(r"float +quantised +RTL.*accuracy +91.7% +91.7% +91.7%", zynnia_command(*arguments), re.DOTALL)


def test_eval_refuses_classes_and_models_that_are_not_the_networks(project, zynnia_command):
    zynnia_command(*COMPILE)
    other = onnx.load("model.onnx")
    other.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 20
    onnx.save(other, "other.onnx")
    assert "not the model" in zynnia_command("eval", "net.zyn", "photos", "--model", "other.onnx", fails=True)
    shutil.move("photos/green", "photos/pink")
    assert "lacks: pink" in zynnia_command("eval", "net.zyn", "photos", fails=True)
