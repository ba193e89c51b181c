"""Sums and scalings for the output stage, with golden's results."""

import random
from dataclasses import replace

import numpy as np
import torch

from tb.common.fields import random_values
from zynnia.golden.arithmetic import requantise
from zynnia.hardware.commands import LIMITS
from zynnia.hardware.numbers import SUM_BITS
from zynnia.ir.scaling import scaling_for
from zynnia.scheduler.packing import scale_words


class RandomStage:
    """A setting of the output stage, with a scale for each channel."""

    def __init__(self, rng, channels, bits):
        self.rng, self.half = rng, 1 << bits - 1
        self.factors = 2.0 ** rng.uniform(-24, 2, channels)
        slopes = rng.uniform(-1.5, 1.5, channels) if random.random() < 0.5 else 1.0
        self.scaling = scaling_for(self.factors, bits, int(random_values(rng, (), bits)), slopes)
        if random.random() < 0.3:  # a fused ReLU6 or clip
            low, high = sorted(rng.integers(-self.half, self.half, 2).tolist())
            self.scaling = replace(self.scaling, low=low, high=high)
        self.bias = random_values(rng, channels, SUM_BITS - 1)
        scaling = self.scaling
        self.scales = scale_words(self.bias, scaling)
        self.leaks = scaling.leak if scaling.leaky else rng.integers(0, 1 << 17, channels)
        self.limits = LIMITS.pack(zero=scaling.zero, low=scaling.low, high=scaling.high, leaky=scaling.leaky)

    def sample(self, count):
        """Sums without their bias, and their results. Most are in range, and some are far outside it."""
        shape = (count, len(self.factors))
        near = np.rint(self.rng.normal(0, self.half / 2, shape) / self.factors).astype(np.int64)
        far = random_values(self.rng, shape, SUM_BITS) >> self.rng.integers(0, 24, shape)
        totals = np.where(self.rng.random(shape) < 0.15, far, near).clip(-1 << SUM_BITS - 1, (1 << SUM_BITS - 1) - 1)
        return totals - self.bias, requantise(torch.tensor(totals)[..., None, None], self.scaling).numpy()[..., 0, 0]
