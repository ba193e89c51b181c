"""The kinds of fault that users of other FPGA flows report.

A network for another device and a board short of memory are in tests/board/test_back_ends.py.
"""

import numpy as np
import pytest
from PIL import Image

import zynnia
from tests.importer.building import assert_runs_right, build, float_outputs, host_nodes, ints, noise, weights
from zynnia.runtime.driver import Driver
from zynnia.runtime.simulator.backend import Simulator

EXACT = {"precision": 16, "tolerance": 1e-3}


def small_network(seed=1):
    return zynnia.compile(build("y = Conv(x, w)", (1, 3, 8, 8), w=weights(4, 3, 3, 3, seed=seed)), noise(8, 3, 8, 8))


class TestAttributes:
    def test_dilation_on_an_impulse(self):
        samples = noise(8, 1, 9, 9)
        samples[0], samples[0, 0, 4, 4] = 0, 1
        model = build("y = Conv<dilations=[2,2], pads=[2,2,2,2]>(x, w)", (1, 1, 9, 9), w=weights(1, 1, 3, 3))
        assert_runs_right(model, samples, **EXACT)

    def test_relu6_with_values_up_to_20(self):
        model = build("y = Clip(x, low, high)", (1, 3, 6, 6), low=0.0, high=6.0)
        assert_runs_right(model, noise(8, 3, 6, 6) * 8, **EXACT)

    @pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
    @pytest.mark.parametrize("kernel", [2, 4, 5])
    @pytest.mark.parametrize("stride", [1, 2])
    def test_same_padding(self, mode, kernel, stride):
        nodes = f'y = Conv<auto_pad="{mode}", strides=[{stride},{stride}]>(x, w)'
        assert_runs_right(build(nodes, (1, 2, 8, 7), w=weights(3, 2, kernel, kernel)), **EXACT)

    @pytest.mark.parametrize("counted", [0, 1])
    def test_count_include_pad(self, counted):
        nodes = f"y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad={counted}>(x)"
        assert_runs_right(build(nodes, (1, 3, 5, 6)), **EXACT)

    @pytest.mark.parametrize("mode", ["nearest", "linear"])
    @pytest.mark.parametrize(
        "coordinates", ["half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"]
    )
    def test_resize_coordinates(self, mode, coordinates):
        nodes = f'y = Resize<mode="{mode}", coordinate_transformation_mode="{coordinates}">(x, , s)'
        assert_runs_right(build(nodes, (1, 2, 5, 6), 19, s=np.float32([1, 1, 1.75, 3])), **EXACT)

    @pytest.mark.parametrize("slope", [0.01, 0.3])
    def test_leaky_slopes(self, slope):
        model = build(f"y = LeakyRelu<alpha={slope}>(x)", (1, 3, 4, 4))
        assert_runs_right(model, -np.abs(noise(8, 3, 4, 4)), **EXACT)

    def test_an_attribute_that_is_not_read_is_a_refusal(self):
        model = build("y = Relu<consumed_inputs=[0]>(x)", (1, 3, 4, 4), opset=5)
        with pytest.raises(zynnia.ModelError, match="attribute consumed_inputs"):
            zynnia.compile(model, noise(4, 3, 4, 4))


@pytest.mark.parametrize("order", ["0,1,2,3", "0,2,3,1"])
def test_element_order_survives_flattening(order):
    nodes = f"c = Conv(x, w) t = Transpose<perm=[{order}]>(c) f = Flatten(t) y = Gemm<transB=1>(f, m)"
    assert_runs_right(build(nodes, (1, 2, 4, 6), w=weights(3, 2, 3, 3), m=weights(5, 24)), **EXACT)


class TestPoolingEdges:
    def test_global_average_of_a_large_map_near_full_scale(self):
        samples = 1 - np.abs(noise(4, 3, 128, 128)) / 100
        assert_runs_right(build("y = GlobalAveragePool(x)", (1, 3, 128, 128)), samples, 0.005)

    @pytest.mark.parametrize("channels", [7, 8, 9])
    def test_padding_never_wins(self, channels):
        nodes = "y = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)"
        assert_runs_right(build(nodes, (1, channels, 6, 7)), -1 - np.abs(noise(8, channels, 6, 7)), 0.01)

    def test_a_pad_of_zeros_before_a_max_pool_does_win(self):
        model = build("p = Pad(x, e) y = MaxPool<kernel_shape=[3,3]>(p)", (1, 3, 5, 5), e=ints(0, 0, 1, 1, 0, 0, 1, 1))
        assert_runs_right(model, -1 - np.abs(noise(8, 3, 5, 5)), 0.01)


@pytest.mark.parametrize("max_error", [0.1, None])
@pytest.mark.parametrize(
    "nodes",
    [
        "b = Conv(x, wb) c = Conv(x, ws) s = Sigmoid(c) y = Concat<axis=1>(b, s)",
        "y = Conv(x, both)",
        "c = Conv(x, unit) s = Sigmoid(c) y = Mul(s, gains)",
    ],
)
def test_scores_survive_beside_pixel_coordinates(nodes, max_error):
    boxes, scores, gains = weights(4, 3, 1, 1) * 200, weights(2, 3, 1, 1) / 3, np.float32([640] * 4 + [1] * 2)
    constants = {"wb": boxes, "ws": scores, "both": np.concatenate([boxes, scores]), "unit": weights(6, 3, 1, 1)}
    model, samples = build(nodes, (1, 3, 8, 8), gains=gains.reshape(6, 1, 1), **constants), noise(8, 3, 8, 8)
    network = assert_runs_right(model, samples, max_error=max_error)
    difference = network.run(samples[:1]).outputs[0] - float_outputs(model, samples[:1])[0]
    assert np.abs(difference[:, 4:]).max() < 0.04


class TestWrongCalibration:
    model = build("y = Conv(x, w)", (1, 3, 8, 8), w=weights(4, 3, 3, 3))
    mean, std = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])

    def normalised(self, x):
        return (x - self.mean[:, None, None]) / self.std[:, None, None]

    def pixels(self):
        return np.random.default_rng(0).random((8, 3, 8, 8), np.float32)

    @pytest.mark.parametrize("samples", [np.zeros((0, 3, 8, 8), np.float32), []])
    def test_no_samples(self, samples):
        with pytest.raises(zynnia.InputError, match="no samples"):
            zynnia.compile(self.model, samples)

    @pytest.mark.parametrize("resize", ["stretch", "letterbox"])
    def test_one_black_picture(self, tmp_path, resize):
        Image.new("RGB", (20, 10)).save(tmp_path / "black.png")
        with pytest.raises(zynnia.InputError, match="blank"):
            zynnia.compile(self.model, tmp_path, mean=self.mean, std=self.std, resize=resize)

    def test_an_input_normalised_twice(self):
        once = self.normalised(self.pixels())
        with pytest.raises(zynnia.InputError, match=r"far outside the calibrated range.*normalised twice"):
            zynnia.compile(self.model, once).run(self.normalised(once[:1]))

    def test_samples_normalised_twice(self):
        with pytest.raises(zynnia.InputError, match="normalised twice"):
            zynnia.compile(self.model, self.normalised(self.normalised(self.pixels())), mean=self.mean, std=self.std)

    def test_a_picture_for_a_network_whose_preprocessing_nobody_stated(self):
        with pytest.raises(zynnia.InputError, match="mean, std and scale"):
            zynnia.compile(self.model, self.normalised(self.pixels())).run(Image.new("RGB", (8, 8)))

    def test_a_mean_meant_for_another_scale(self):
        with pytest.raises(zynnia.InputError, match="--scale 1"):
            zynnia.compile(self.model, self.pixels(), mean=self.mean * 255, std=self.std * 255)


def test_no_state_leaks_between_runs():
    first, other, (a, b) = small_network(), small_network(seed=2), noise(2, 1, 3, 8, 8)
    simulator = Simulator(first.program.device)
    drivers = {network: Driver(simulator, network.graph, network.program) for network in (first, other)}
    runs = [(first, a), (first, b), (first, a), (other, a), (first, a)]
    results = [network.dequantise(drivers[network].run(*network.quantise(x)).outputs)[0] for network, x in runs]
    assert [np.array_equal(result, results[0]) for result in results] == [True, False, True, False, True]


@pytest.mark.parametrize("faint", [0.0, 1e-30, 1e-9])
@pytest.mark.parametrize("precision", [8, 16])
def test_a_dead_channel_keeps_its_bias(faint, precision):
    w = weights(4, 3, 3, 3) * np.float32([1, faint, 1, faint]).reshape(4, 1, 1, 1)
    constants = {"w": w, "b": np.float32([0.1, 2.5, 0, -1]), "v": weights(2, 4, 1, 1)}
    model = build("c = Conv(x, w, b) r = Relu(c) y = Conv(r, v)", (1, 3, 8, 8), outputs=("y", "c"), **constants)
    assert_runs_right(model, precision=precision)


class TestOrdinaryGraphs:
    def test_a_residual_block_with_a_strided_shortcut(self):
        nodes = """a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, u) r = Relu(a) b = Conv<pads=[1,1,1,1]>(r, v)
                   s = Conv<strides=[2,2]>(x, w) t = Add(b, s) y = Relu(t)"""
        assert_runs_right(
            build(nodes, (1, 8, 9, 9), u=weights(16, 8, 3, 3), v=weights(16, 16, 3, 3), w=weights(16, 8, 1, 1))
        )

    def test_a_sigmoid_output_and_four_channels(self):
        assert_runs_right(build("c = Conv(x, w) y = Sigmoid(c)", (1, 4, 8, 8), w=weights(1, 4, 3, 3)))

    def test_odd_output_names(self, tmp_path):
        names = ("a/b:0", "../x y", "é[red]<b>", "0")
        model = build(
            "a = Conv(x, w) b = Relu(a) c = Softmax(a) d = Identity(a)", (1, 3, 4, 4), 18, "cbad", w=weights(4, 3, 1, 1)
        )
        renamed = dict(zip("cbad", names, strict=True))
        for node in model.graph.node:
            node.input[:], node.output[:] = ([renamed.get(n, n) for n in side] for side in (node.input, node.output))
        for output in model.graph.output:
            output.name = renamed[output.name]
        assert_runs_right(model).save(tmp_path / "odd.zyn")
        assert zynnia.load(tmp_path / "odd.zyn").graph.output_names == names


@pytest.mark.parametrize(
    ("shape", "kernel", "settings", "fits"),
    [
        ((1, 2, 4096), (2, 1, 1, 3), "", True),
        ((1, 2, 4097), (2, 1, 1, 3), "", False),
        ((16384, 1, 1), (2, 16384, 1, 1), "", True),
        ((16385, 1, 1), (2, 16385, 1, 1), "", False),
        ((1816, 3, 3), (2, 1816, 3, 3), "", True),  # just within the weight buffer
        ((1824, 3, 3), (16, 1824, 3, 3), "", True),  # just past it, so split
        ((1, 1, 70), (2, 1, 1, 64), "", True),
        ((1, 1, 70), (2, 1, 1, 65), "", False),
        ((1, 64, 64), (2, 1, 64, 64), "", False),
        ((1, 40, 40), (2, 1, 3, 3), "<strides=[15,15]>", True),
        ((1, 40, 40), (2, 1, 3, 3), "<strides=[16,16]>", False),
        ((1, 1, 300), (2, 1, 1, 3), "<dilations=[1,127]>", True),
        ((1, 1, 300), (2, 1, 1, 3), "<dilations=[1,128]>", False),
        ((8, 3, 1100), (8, 1, 3, 3), "<group=8>", True),  # wider than the line buffer
    ],
)
def test_layers_at_each_limit_finish_and_past_it_are_refused(shape, kernel, settings, fits):
    model = build(f"y = Conv{settings}(x, w)", (1, *shape), w=weights(*kernel))
    if fits:
        assert_runs_right(model, noise(16, *shape), 0.1, max_error=None)
    else:
        with pytest.raises(zynnia.ModelError):
            zynnia.compile(model, noise(2, *shape), max_error=None)


def test_no_layer_falls_back_to_the_host_unannounced():
    nodes = "a = Conv(x, u) s = Add(a, x) h = HardSwish(s) y = Conv(h, v) z = Softmax<axis=1>(y)"
    constants = {"u": weights(3, 3, 1, 1), "v": weights(4, 3, 3, 3)}
    assert host_nodes(assert_runs_right(build(nodes, (1, 3, 8, 8), **constants))) == []
    assert host_nodes(assert_runs_right(build(nodes, (1, 3, 8, 8), outputs="z", **constants))) == ["z"]


@pytest.mark.parametrize("shape", [(191,), (193,), (1, 3, 8, 7), (1, 3, 8, 9), (1, 8, 8, 3), (0, 3, 8, 8)])
def test_an_input_of_the_wrong_size_is_refused_before_the_engine_starts(shape, monkeypatch):
    monkeypatch.setattr("zynnia.network.open_engine", lambda *_: pytest.fail("the engine was opened"))
    with pytest.raises(zynnia.InputError, match=r"shape \(1, 3, 8, 8\)"):
        small_network().run(np.zeros(shape, np.float32), on="sim")
