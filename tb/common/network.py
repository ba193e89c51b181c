"""One small network with every kind of layer, for the tests of the whole engine."""

from functools import cache

import numpy as np
import onnx.parser
from onnx import numpy_helper

import zynnia
from zynnia.golden.model import run_graph

MODEL = """
<ir_version: 10, opset_import: ["" : 20]>
every_layer (float[1, 3, 8, 8] picture) => (float[1, 10] scores, int64[1, 1, 4, 4] mask, float[1, 20, 4, 4] features)
<float[4] twice = {1, 1, 2, 2}, int64[8] edges = {0, 0, 1, 0, 0, 0, 1, 0}> {
    stem = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(picture, stem_weight)
    active = HardSwish(stem)
    filtered = Conv<pads = [1, 1, 1, 1], group = 12>(active, depthwise_weight)
    depthwise = LeakyRelu<alpha = 0.1>(filtered)
    small = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(depthwise)
    large = Resize<mode = "linear">(small, , twice)
    total = Add(large, active)
    sum = Tanh(total)
    gate = Sigmoid(depthwise)
    gated = Mul(sum, gate)
    mask = ArgMax<axis = 1>(gated)
    mean = GlobalAveragePool(gated)
    flat = Flatten(mean)
    scores = Gemm<transB = 1>(flat, linear_weight)

    peaks = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(gated)
    mirrored = Pad<mode = "reflect">(peaks, edges)
    tall = Conv<pads = [1, 0, 1, 0], group = 12>(mirrored, tall_weight)
    leaky = LeakyRelu<alpha = 0.3>(tall)
    grown = ConvTranspose<strides = [2, 2]>(small, transposed_weight)
    smooth = Conv<pads = [1, 1, 1, 1], group = 8>(grown, smooth_weight)
    features = Concat<axis = 1>(smooth, leaky)
}
"""
WEIGHTS = {
    "stem_weight": (12, 3, 3, 3),
    "depthwise_weight": (12, 1, 3, 3),
    "linear_weight": (10, 12),
    "tall_weight": (12, 1, 5, 1),
    "transposed_weight": (12, 8, 2, 2),
    "smooth_weight": (8, 1, 3, 3),  # one plane, which stays on conv3x3 when the array takes the other layer's two
}


def pictures(rng, count):
    return rng.normal(size=(count, 3, 8, 8)).astype(np.float32)


@cache
def every_layer(device, bits=8):
    model, rng = onnx.parser.parse_model(MODEL), np.random.default_rng(0)
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.3, shape).astype(np.float32), name))
    return zynnia.compile(model, pictures(rng, 16), device, precision=bits, max_error=None)


def random_frame(network, rng):
    """A frame's inputs, and golden's outputs."""
    (inputs,) = network.quantise(pictures(rng, 1))
    outputs = run_graph(network.graph, {name: values[None] for name, values in inputs.items()})
    return inputs, {name: batch[0] for name, batch in outputs.items()}
