import random

import numpy as np
import torch

from tb.common.bench import bench_test
from tb.common.fields import random_values
from zynnia.golden.movement import max_pool
from zynnia.hardware.devices import LANES
from zynnia.ir.ops import Window


def steps(pairs):
    return [{"a_i": a, "b_i": b, "first_i": n == 0, "last_i": n == len(pairs) - 1} for n, (a, b) in enumerate(pairs)]


@bench_test
async def max_pooling_equals_golden(bench):
    sent, expected = [], []
    for _ in range(150):
        rows = random.choice([1, 1, 2, 3, 9])
        levels = bench.rng.integers(0, 1 << 16, (rows, 2, LANES)) >> random.choice([0, 0, 8, 15])
        largest = max_pool(torch.tensor(levels).permute(2, 0, 1)[None], Window((rows, 2)), (1, 1), 0)
        sent += steps(levels)
        expected.append({"values_o": largest.numpy()})
    bench.send(sent, "valid_i")
    bench.expect(expected, "valid_o")


@bench_test
async def arg_max_takes_the_first_largest_channel(bench):
    monitor = bench.expect([], "valid_o")
    for channels in (1, 5, 8, 9, 21, 256):
        bench.drive(argmax_i=1, last_channel_i=channels - 1)
        sent = []
        for bits in [1, 2, 16] * 4:  # few bits make ties
            levels = random_values(bench.rng, (-(-channels // LANES), LANES), bits) + (1 << bits - 1)
            if bits == 16:
                levels = bench.rng.permutation(levels.size).reshape(levels.shape) * 200
            levels.ravel()[channels:] = 0xFFFF  # spare lanes must not win
            sent += steps([(plane, 0) for plane in levels])
            monitor.expected.append({"values_o": np.full(LANES, levels.ravel()[:channels].argmax() << 8)})
        bench.send(sent, "valid_i")
        await bench.finish()
