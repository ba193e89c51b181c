"""Small files for the names that the manual's examples use, made in the working folder."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

import zynnia
from tests.importer.building import build, weights
from tests.streams.media import scene, write_video
from tests.tasks import networks, test_mosaics
from tests.training import labelling
from zynnia.network import SHIPPED

# The large networks take the simulator minutes, so small ones with the same task stand in.
SYSTEMS = {
    "weather": cache(lambda: zynnia.load(SHIPPED / "weather.zyn")),
    "crowns": networks.tiled,
    "trees": networks.segmenter,
    "fruit": networks.detector,
    "canopy": networks.depth_network,
}
CLASSIFIER = "c = Conv(x, w) g = GlobalAveragePool(c) y = Flatten(g)"
TWO_HEADS = "z = Conv<strides=[4,4]>(x, w) y = Conv<strides=[8,8]>(x, w)"
MODELS = {
    "unet": lambda: build("y = Conv(x, w)", (1, 3, 32, 32), w=networks.EYE),
    "midas": lambda: build("y = Conv(x, w)", (1, 3, 32, 32), w=np.ones((1, 3, 1, 1), np.float32)),
    "yolo": lambda: build(TWO_HEADS, (1, 3, 32, 32), outputs=("y", "z"), w=weights(3 * (5 + 3), 3, 1, 1)),
}


def model(name):
    return MODELS[name]() if name in MODELS else build(CLASSIFIER, (1, 3, 32, 32), w=networks.EYE)


@cache
def network(name):
    """One of the five systems, with the labels of `labelling`, or else the classifier."""
    if name not in SYSTEMS:
        samples = np.float32([np.transpose(scene(number, size=(32, 32)), (2, 0, 1)) for number in range(16)]) / 255
        return zynnia.compile(model(name), samples, labels=networks.LABELS)
    made = SYSTEMS[name]()
    labels = {zynnia.Segment: ("background", *labelling.LABELS), zynnia.Detect: tuple(labelling.LABELS)}
    return replace(made, labels=labels.get(type(made.task), made.labels))


def make_folder(path, scored):
    """Labelled, if a network is to be scored on it."""
    if scored and isinstance(scored.task, zynnia.Segment | zynnia.Detect):
        labelling.labelme(path, labelling.scenes(2))
        return
    for number in range(8):
        label = scored.labels[number % len(scored.labels)] if scored and scored.labels else ""
        labelling.save(scene(number, size=(64, 48)), path / label / f"{number}.png")


def make(name, scored=None):
    """A name with another ending is not a file's, and is left alone."""
    path = Path(name)
    writers = {
        ".jpg": lambda: scene(0).save(path),
        ".png": lambda: Image.fromarray(networks.COLOURS[networks.patches(64, 48)]).save(path),
        ".mp4": lambda: write_video(path, 2),
        ".tif": lambda: test_mosaics.write(test_mosaics.RGB, path),
        ".txt": lambda: path.write_text("\n".join(networks.LABELS)),
        ".onnx": lambda: onnx.save(model(path.stem), path),
        ".zyn": lambda: network(path.stem).save(path),
    }
    if name.endswith("/"):
        make_folder(path, scored)
    elif path.suffix in writers:
        path.parent.mkdir(parents=True, exist_ok=True)
        writers[path.suffix]()
