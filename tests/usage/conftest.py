import numpy as np
import onnx
import pytest
from PIL import Image

from tests.importer.building import build, weights

COLOURS = {"Red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder, with model.onnx, which names a picture's strongest colour, its labels and photos/."""
    nodes = "c = Conv(x, w) r = Relu(c) g = GlobalAveragePool(r) f = Flatten(g) y = Softmax(f)"
    w = np.eye(3, dtype=np.float32)[..., None, None] / 2 + weights(3, 3, 3, 3) / 10
    onnx.save(build(nodes, (1, 3, 12, 16), w=w), tmp_path / "model.onnx")
    (tmp_path / "labels.txt").write_text("\ufeffred\r\ngreen\r\nblue\r\n\r\n", "utf-8")
    random = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(4):
            pixels = (colour + random.integers(-30, 55, (12, 16, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "photos" / name / f"{number}.png")
    monkeypatch.chdir(tmp_path)
    return tmp_path
