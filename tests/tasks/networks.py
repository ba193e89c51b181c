"""Small networks with weights chosen so that the right answer is plain, and pictures for them."""

from functools import cache

import numpy as np
from PIL import Image

import zynnia
from tests.importer.building import build

SIDE = 32
COLOURS = np.array([(200, 40, 40), (40, 200, 40), (40, 40, 200)], np.uint8)
LABELS = ("red", "green", "blue")
EYE = np.eye(3, dtype=np.float32)[..., None, None]
# The strongest colour, in each form that a segmenter's output takes.
SEGMENTERS = {
    "scores": "y = Conv(x, w)",
    "softmax": "c = Conv(x, w) y = Softmax<axis=1>(c)",
    "half size": "c = Conv(x, w) y = AveragePool<kernel_shape=[2,2], strides=[2,2]>(c)",
    "channels last": "c = Conv(x, w) y = Transpose<perm=[0,2,3,1]>(c)",
    "channels last softmax": "c = Conv(x, w) t = Transpose<perm=[0,2,3,1]>(c) y = Softmax<axis=3>(t)",
    "numbers": "c = Conv(x, w) y = ArgMax<axis=1, keepdims=0>(c)",
    "numbers after softmax": "c = Conv(x, w) s = Softmax<axis=1>(c) y = ArgMax<axis=1>(s)",
}


def compiled(nodes, side=SIDE, constants=None, **options):
    model = build(nodes, (1, 3, side, side), **(constants or {"w": 4 * EYE}))
    blocks = np.random.default_rng(0).integers(0, 2, (8, 3, side // 8, side // 8))
    return zynnia.compile(model, blocks.repeat(8, 2).repeat(8, 3).astype(np.float32), max_error=None, **options)


@cache
def segmenter(form="scores", **options):
    return compiled(SEGMENTERS[form], **{"task": "segment", "labels": LABELS} | options)


@cache
def tiled(side=SIDE):
    return compiled(SEGMENTERS["scores"], side, task=zynnia.Segment(tiled=True, pixel_size=0.2), labels=LABELS)


@cache
def detector(**options):
    """An 8 x 8 box on each cell that is red or blue, and not grey or green."""
    weight, bias = np.zeros((7, 3, 1, 1), np.float32), np.zeros(7, np.float32)
    weight[4:, :, 0, 0], bias[4] = [(8, -16, 8), (8, 0, -8), (-8, 0, 8)], -2.5
    nodes = "p = AveragePool<kernel_shape=[8,8], strides=[8,8]>(x) y = Conv(p, w, b)"
    task = zynnia.Detect(anchors=[[(8, 8)]])
    return compiled(nodes, constants={"w": weight, "b": bias}, task=task, labels=("red", "blue"), **options)


@cache
def depth_network(**options):
    """White is at 1 / e, and black at 1."""
    weight = np.full((1, 3, 1, 1), -1 / 3, np.float32)
    return compiled("y = Conv(x, w)", constants={"w": weight}, task=zynnia.Depth("log"), **options)


def patches(width, height, side=16, seed=0):
    """A mask of square patches. COLOURS[mask] is its picture."""
    classes = np.random.default_rng(seed).integers(0, 3, (height // side + 1, width // side + 1), np.uint8)
    return classes.repeat(side, 0).repeat(side, 1)[:height, :width]


def squares(size, background, *placed):
    """A picture with a colour in each box."""
    picture = Image.new("RGB", size, background)
    for colour, box in placed:
        picture.paste(colour, box)
    return picture
