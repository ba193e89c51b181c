import random

import numpy as np
import torch

from tb.common.bench import Script, bench_test
from tb.common.fields import random_values
from zynnia.golden.sums import convolve
from zynnia.hardware.devices import LANES
from zynnia.ir import ops

WEIGHT_HOLD = 2  # cycles of a window for which its weights must not change
SIZE = (4, 5)


async def convolve_planes(bench, planes):
    """Loads each plane's weights and streams its windows, with as little time between as is allowed."""
    script, expected, cycle = Script(), [], 0
    for values, weight in planes:
        op = ops.Conv(weight.astype(np.int8), 128 * weight.sum((1, 2, 3)), ops.Window((3, 3)), LANES)
        sums = convolve(torch.tensor(values)[None], op, SIZE, np.zeros(LANES, np.int64), 8)[0].numpy()
        words = np.concatenate([weight.reshape(LANES, 9).T, random_values(bench.rng, (1, LANES), 8)])
        for pair in words.reshape(5, -1):
            cycle += random.choice([0, 0, 1])
            script.pulse(cycle, "load_i", weights_i=pair)
            cycle += 1
        for y, x in np.ndindex(SIZE):
            script.drive(cycle, window_i=random.getrandbits(9 * 64), weights_i=random.getrandbits(2 * 64))
            cycle += random.choice([0, 0, 0, 1, 3])
            script.pulse(cycle, "valid_i", window_i=values[:, y : y + 3, x : x + 3].transpose(1, 2, 0))
            expected.append({"sums_o": sums[:, y, x]})
            cycle += 1
        cycle += WEIGHT_HOLD - 2  # a load shows a cycle later
    bench.expect(expected, "valid_o")
    await bench.play(script)


SHAPES = (LANES, SIZE[0] + 2, SIZE[1] + 2), (LANES, 1, 3, 3)


@bench_test
async def random_planes_equal_golden(bench):
    await convolve_planes(bench, [[random_values(bench.rng, shape, 8) for shape in SHAPES] for _ in range(12)])


@bench_test
async def extreme_planes_equal_golden(bench):
    corners = [(value, weight) for value in (-128, 127) for weight in (-128, 127)]
    await convolve_planes(bench, [list(map(np.full, SHAPES, corner)) for corner in corners])
