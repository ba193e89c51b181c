"""What the quantiser does without being asked."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import zynnia
from tests.importer.building import assert_runs_right, build, error_of, float_outputs, noise, weights
from zynnia.report.summary import bits_of
from zynnia.training.quantisation_aware import QuantisationAware

SHAPE = (1, 8, 8, 8)


def wide_layers(network):
    return {node.name for node in network.graph.nodes if 16 in bits_of(network.graph, node)}


def rescaled(nodes, sizes, **more):
    """Hidden channels of these sizes, which the next layer takes back."""
    sizes = np.float32(sizes).reshape(8, 1, 1, 1)
    constants = {"u": weights(8, 8, 3, 3) * sizes, "v": weights(8, 8, 1, 1) / sizes.reshape(1, 8, 1, 1)}
    constants |= {"k": weights(8, 8, 3, 3, seed=2) * sizes, "w": weights(8, 8, 1, 1, seed=3)}
    return build(nodes, SHAPE, **constants, **more)


@settings(max_examples=10)
@given(st.lists(st.floats(-2, 0), min_size=8, max_size=8))
@pytest.mark.parametrize("hidden", ["h = Relu(a)", "b = Conv(x, k) s = Add(a, b) h = Relu(s)"])
def test_equalisation_makes_channel_sizes_matter_little(hidden, powers):
    model = rescaled(f"a = Conv(x, u) {hidden} y = Conv(h, v)", 10 ** np.array(powers))
    assert_runs_right(model, tolerance=0.06, on="golden", precision=8)


# A table has one scale for all channels, so no equalisation can help this one.
SENSITIVE = "p = Conv(x, w) q = Relu(p) a = Conv(q, u) h = HardSwish(a) b = Conv(h, v) r = Relu(b) y = Conv(r, w)"
UNEVEN = [30, 1, 1, 1, 0.1, 0.1, 0.1, 0.1]


def test_sixteen_bits_go_only_to_the_layers_that_need_them():
    network = assert_runs_right(rescaled(SENSITIVE, UNEVEN), tolerance=0.1)
    assert {"a", "h", "b"} <= wide_layers(network) and "y" not in wide_layers(network)
    assert network.error <= 0.1
    assert wide_layers(zynnia.compile(rescaled(SENSITIVE, [1] * 8), noise(8, 8, 8, 8))) == set()


def test_a_network_that_would_come_out_wrong_is_refused_with_its_layers_and_the_way_out():
    model, samples = rescaled(SENSITIVE, UNEVEN), noise(8, 8, 8, 8)
    with pytest.raises(zynnia.AccuracyError, match=r"sensitive layers are (a|h), (a|h).*--precision auto"):
        zynnia.compile(model, samples, precision=8)
    unchecked = zynnia.compile(model, samples, max_error=None)
    assert unchecked.error is None and wide_layers(unchecked) == set()


def test_a_wide_table_stays_fine_near_zero():
    model = rescaled("a = Conv(x, u) h = HardSwish(a) y = Conv(h, v)", [50] + [0.1] * 7)
    assert_runs_right(model, tolerance=0.03, precision=16)


def test_the_check_uses_samples_that_calibration_did_not_see():
    samples = noise(8, 8, 8, 8)
    samples[1::4] *= 50
    with pytest.raises(zynnia.AccuracyError, match="more samples"):
        zynnia.compile(rescaled("y = Conv(x, w)", [1] * 8), samples)


def test_a_sure_softmax_does_not_hide_error():
    nodes = SENSITIVE.replace("y = Conv(r, w)", "l = Conv(r, w, sure) y = Softmax<axis=1>(l)")
    model = rescaled(nodes, UNEVEN, sure=np.float32([9] + [0] * 7))
    with pytest.raises(zynnia.AccuracyError):
        zynnia.compile(model, noise(8, 8, 8, 8), precision=8, max_error=0.05)


def test_bias_correction_takes_out_the_mean_error_of_rounded_weights():
    w = np.full((2, 64, 1, 1), 0.49 / 127, np.float32)  # all of these round to zero
    w[:, 0] = 1
    model, samples = build("y = Conv(x, w)", (1, 64, 4, 4), w=w), 1 + noise(8, 64, 4, 4) / 4
    assert_runs_right(model, samples, 0.02, on="golden", precision=8)


def test_a_score_above_any_in_calibration_is_not_cut_off():
    model = build(
        "c = Conv(x, w, b) y = Sigmoid(c)", (1, 1, 8, 8), w=np.ones((1, 1, 3, 3), np.float32), b=np.float32([-8])
    )
    samples, bright = noise(8, 1, 8, 8).clip(-1.2, 1.2), np.full((1, 1, 8, 8), 1.2, np.float32)
    assert max(float_outputs(model, x[None])[0].max() for x in samples) < 0.7
    assert zynnia.compile(model, samples).run(bright).outputs[0].min() > 0.9


def test_fine_tuning_trains_what_the_engine_will_run():
    torch.manual_seed(0)
    model, samples = rescaled(SENSITIVE, [8, 1, 1, 1, 0.3, 0.3, 0.3, 0.3]), noise(96, 8, 8, 8)
    expected = np.concatenate([float_outputs(model, x[None])[0] for x in samples])
    tuned = QuantisationAware(model, samples[:64])
    before = error_of(tuned.network().run(samples[64:]).outputs[0], expected[64:])
    optimiser = torch.optim.Adam(tuned.parameters(), 3e-3)
    for step in range(200):
        batch = slice(step % 4 * 16, step % 4 * 16 + 16)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(tuned(torch.tensor(samples[batch])), torch.tensor(expected[batch])).backward()
        optimiser.step()
    network = tuned.network()
    outputs = network.run(samples[64:]).outputs[0]
    assert wide_layers(network) == set()
    assert error_of(outputs, tuned(torch.tensor(samples[64:])).numpy(force=True)) < before / 3
    assert error_of(outputs, expected[64:]) < 0.9 * before


def test_a_sigmoid_of_huge_logits_is_exact_through_a_pixel_shuffle():
    model = build("c = ConvTranspose<strides=[2,2]>(x, w) y = Sigmoid(c)", SHAPE, w=weights(8, 1, 2, 2) * 300)
    assert_runs_right(model, tolerance=0.01, precision=16)
