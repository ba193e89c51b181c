"""Steps of the array's dot products, with golden's sums."""

import random
from typing import NamedTuple

import numpy as np
import torch

from tb.common.fields import random_values
from zynnia.golden.sums import convolve
from zynnia.hardware.devices import LANES
from zynnia.ir import ops

# The low product's overflow is largest when every lane of an operand has the same extreme value.
CORNERS = [-128, 127, -1, 0]


class Step(NamedTuple):
    pixels: np.ndarray  # pixels x lanes
    weights: np.ndarray  # outputs x lanes
    controls: dict
    sums: np.ndarray | None  # pixels x outputs, after this step


def operand(rng, planes, count, corner):
    values = random_values(rng, (planes, count, LANES), 8)
    if corner:
        values[:] = rng.choice(CORNERS, (planes, count, 1), p=[0.55, 0.25, 0.1, 0.1])
    return values


def golden_sums(pixels, weights):
    values, weight = (array.transpose(1, 0, 2).reshape(array.shape[1], -1) for array in (pixels, weights))
    op = ops.Conv(weight[..., None, None], np.zeros(len(weight), np.int64))
    sums = convolve(torch.tensor(values.T)[None, :, None], op, (1, len(values)), np.zeros(1, np.int64), 16)
    return sums[0, :, 0].numpy().T


def random_steps(rng, pixels, outputs, runs):
    """Runs of a few planes, of 8-bit or 16-bit pixels, with idle steps of junk among them."""
    sums = None
    for run in range(runs):
        planes, corner = random.randint(1, 4), run % 3 == 0
        digits = [operand(rng, planes, pixels, corner) for _ in range(random.choice([1, 1, 2]))]
        weights = operand(rng, planes, outputs, corner)
        if run == 0:
            weights[:] = digits[0][:] = -128
        for place, plane in np.ndindex(len(digits), planes):
            while random.random() < 0.15:
                junk = {"valid_i": 0, "first_i": random.getrandbits(1), "shift_i": random.getrandbits(1)}
                yield Step(operand(rng, 1, pixels, False)[0], operand(rng, 1, outputs, False)[0], junk, sums)
            values = digits[0] * 256 + digits[1] if place else digits[0]
            sums = golden_sums(values, weights) if plane == planes - 1 else None
            controls = {"valid_i": 1, "first_i": plane == 0 and not place, "shift_i": plane == 0 and place}
            yield Step(digits[place][plane], weights[plane], controls, sums)
