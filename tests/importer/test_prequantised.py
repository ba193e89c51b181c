"""Models from onnxruntime's quantiser keep their scales, and so their very integers."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import zynnia
from tests.importer.building import build, error_of, float_outputs, noise, weights
from zynnia.ir import ops

NODES = """a = Conv<pads=[1,1,1,1]>(x, u, bias) r = Relu(a) p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
           b = Conv<group=8, pads=[1,1,1,1]>(p, v) s = Add(b, p) c = Conv(s, w) j = Concat<axis=1>(c, s)
           g = GlobalAveragePool(j) f = Flatten(g) y = Gemm<transB=1>(f, m, bias)"""
SAMPLES = noise(16, 3, 8, 8)


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.frames = ({"x": x[None]} for x in SAMPLES)

    def get_next(self):
        return next(self.frames, None)


def quantised_model(folder, form, activations, weight_type, per_channel):
    constants = {"u": weights(8, 3, 3, 3), "v": weights(8, 1, 3, 3), "w": weights(8, 8, 1, 1), "m": weights(8, 16)}
    onnx.save(build(NODES, (1, 3, 8, 8), outputs="ys", bias=noise(8) / 4, **constants), folder / "float.onnx")
    types = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weight_type]}
    quantization.quantize_static(
        folder / "float.onnx",
        folder / "q.onnx",
        Reader(),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        **types,
    )
    model = onnx.load(folder / "q.onnx")
    model.opset_import.remove(next(entry for entry in model.opset_import if entry.domain == "custom"))
    return model


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("activations", "weight_type"), [("QInt8", "QInt8"), ("QUInt8", "QUInt8")])
@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_scales_are_kept(tmp_path, form, activations, weight_type, per_channel):
    model = quantised_model(tmp_path, form, activations, weight_type, per_channel)
    network = zynnia.compile(model, SAMPLES[:4] / 2)  # other samples, which would give other scales
    stated = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer if t.name.endswith("_scale")}
    scales = [scale.item() for scale in stated.values() if scale.size == 1]
    for name, grid in network.graph.grids.items():
        assert grid.bits == 8 and np.isclose(grid.scale[:, None], scales, rtol=1e-6).any(1).all(), name
    if weight_type == "QInt8":
        assert all(node.op.weight.dtype == np.int8 for node in network.graph.nodes if isinstance(node.op, ops.Conv))

    y, s = map(np.concatenate, zip(*(float_outputs(model, x[None]) for x in SAMPLES), strict=True))
    our_y, our_s = network.run(SAMPLES, on="sim").outputs
    assert np.mean(np.abs(our_s - s) < stated["s_scale"] / 100) > 0.98  # the output stage has 15-bit multipliers
    assert error_of(our_y, y) < 0.02  # the pool's ties round up, and c is rounded once, to the scale of j


def test_integer_inputs_and_outputs():
    nodes = "d = DequantizeLinear(x, s, z) c = Conv<pads=[1,1,1,1]>(d, w) y = QuantizeLinear(c, t, z)"
    w = np.rint(weights(4, 3, 3, 3) * 100) / 100
    model = build(nodes, (1, 3, 8, 8), dtype="int8", s=0.05, t=0.07, z=np.int8(-20), w=w)
    samples = (SAMPLES * 30).clip(-128, 127).astype(np.int8)
    network = zynnia.compile(model, samples)
    assert len(network.graph.nodes) == 1
    assert np.abs(network.run(samples[:1], on="sim").outputs[0] - float_outputs(model, samples[:1])[0]).max() <= 1


def test_samples_far_outside_the_stated_range_are_refused(tmp_path):
    with pytest.raises(zynnia.InputError, match="range that the model states"):
        zynnia.compile(quantised_model(tmp_path, "QDQ", "QInt8", "QInt8", True), SAMPLES * 255)
