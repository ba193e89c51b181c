"""Golden against exact arithmetic in Python's own integers and fractions."""

import math
from fractions import Fraction

import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from zynnia.golden import sums
from zynnia.golden.arithmetic import requantise
from zynnia.ir import ops
from zynnia.ir.scaling import Scaling, scaling_for

SUMS = st.integers(-(2**39), 2**39 - 1)
MULTIPLIERS = st.integers(-(2**17), 2**17 - 1)


def through(total, scaling):
    return requantise(torch.tensor([[[[total]]]]), scaling).item()


@given(SUMS, MULTIPLIERS, MULTIPLIERS, st.integers(0, 63), st.integers(-(2**15), 2**15 - 1))
@example(1, 2**16, 2**16, 12, 0)  # a half rounds up
@example(-1, 2**16, 2**16, 12, 0)
def test_output_stage_follows_its_formula(total, multiplier, leak, shift, zero):
    shifted = max(-(2**24), min(2**24 - 1, math.floor(Fraction(total * 2**16, 2**shift))))
    scaled = math.floor(Fraction(shifted * (leak if shifted < 0 else multiplier), 2**21) + Fraction(1, 2))
    scaling = Scaling(np.array([multiplier]), np.array([leak]), np.array([shift]), zero, -30_000, 30_000)
    assert through(total, scaling) == max(-30_000, min(30_000, scaled + zero))


@given(st.floats(-28, 6), st.floats(-3, 3), st.sampled_from([8, 16]), st.sampled_from([1.0, 0.1, -0.5, 3.0]))
def test_a_real_factor_is_met_within_a_step(exponent, place, bits, slope):
    factor, half = 2.0**exponent, 2 ** (bits - 1)
    total = max(-(2**39), min(2**39 - 1, round(place * half / factor)))
    exact = max(-half, min(half - 1, total * factor * (slope if total < 0 else 1)))
    allowed = 0.6 if bits == 8 else 1.6  # the multiplier itself has 17 bits
    assert abs(through(total, scaling_for(factor, bits, 0, slope)) - exact) <= allowed


@given(st.integers(0, 2**32), st.sampled_from([8, 16]), st.sampled_from([8, 16]), st.sampled_from([3, 200, 2000]))
def test_convolution_is_exact_past_the_reach_of_float32(seed, bits, weight_bits, channels):
    random = np.random.default_rng(seed)
    top, weight_top = 2 ** (bits - 1), 2 ** (weight_bits - 1)
    values = random.integers(top - 4, top, (1, channels, 2, 2))
    weight = random.integers(weight_top - 4, weight_top, (2, channels, 3, 3)).astype(f"int{weight_bits}")
    op, padding = ops.Conv(weight, np.array([5, -7]), ops.Window((3, 3), pad=(1, 1))), np.full(channels, top - 1)
    padded = np.pad(values[0], [(0, 0), (1, 0), (1, 0)], constant_values=top - 1)
    expected = (weight.astype(np.int64) * padded).sum((1, 2, 3)) + op.bias
    assert sums.convolve(torch.tensor(values), op, (1, 1), padding, bits).ravel().tolist() == expected.tolist()
