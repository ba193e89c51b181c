"""Sums and scalings for the output stage, with golden's results."""

import random
from dataclasses import replace

import numpy as np
import torch

from tb.common.bench import DEVICE
from tb.common.fields import random_values
from zynnia.golden.arithmetic import requantise
from zynnia.hardware.commands import LIMITS
from zynnia.hardware.numbers import SUM_BITS
from zynnia.ir.scaling import scaling_for
from zynnia.scheduler.packing import scale_words


async def load_table(bench, number, entries):
    writes = [{"table_entry_i": number << 16 | value << 8 | int(entry) & 0xFF} for value, entry in enumerate(entries)]
    bench.send(writes, "table_write_i", stall=False)
    await bench.cycles(len(writes) + 1)


async def load_random_tables(bench):
    """A few of the output stage's tables, if the device has any."""
    numbers = random.sample(range(DEVICE.lookup_tables), min(DEVICE.lookup_tables, 3))
    tables = {number: bench.rng.integers(-128, 128, 256) for number in numbers}
    for number, entries in tables.items():
        await load_table(bench, number, entries)
    return tables


class RandomStage:
    """A setting of the output stage, with a scale for each channel. An 8-bit one may use one of the tables."""

    def __init__(self, rng, channels, bits, tables):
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
        number = random.choice([*tables, None, None, None]) if bits == 8 else None
        self.table = tables.get(number)
        mapping = {} if number is None else {"mapped": 1, "table_number": number}
        self.limits = LIMITS.pack(zero=scaling.zero, low=scaling.low, high=scaling.high, leaky=scaling.leaky, **mapping)

    def sample(self, count):
        """Sums without their bias, and their results. Most are in range, and some are far outside it."""
        shape = (count, len(self.factors))
        near = np.rint(self.rng.normal(0, self.half / 2, shape) / self.factors).astype(np.int64)
        far = random_values(self.rng, shape, SUM_BITS) >> self.rng.integers(0, 24, shape)
        totals = np.where(self.rng.random(shape) < 0.15, far, near).clip(-1 << SUM_BITS - 1, (1 << SUM_BITS - 1) - 1)
        results = requantise(torch.tensor(totals)[..., None, None], self.scaling).numpy()[..., 0, 0]
        return totals - self.bias, results if self.table is None else self.table[results & 0xFF]
