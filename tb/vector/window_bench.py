import random

import numpy as np

from tb.common.bench import Script, bench_test
from zynnia.hardware.commands import LINE_WORDS

LATENCY = 2


async def slide(bench, stride):
    script, cycle = Script(), 0
    bench.drive(skip_rows_i=stride == 2)
    for height, width in [(7, 3), (3, 3), (9, 4), (5, 11), (5, LINE_WORDS), (5, 3)]:
        plane = bench.rng.integers(0, 1 << 64, (height, width), np.uint64)
        bottoms = range(2 - stride, height, stride)  # the first pass only fills the line buffer
        for bottom, x in ((bottom, x) for bottom in bottoms for x in range(width)):
            two_rows = stride == 2 or bottom == bottoms[0]
            middle = plane[bottom - 1, x] if two_rows else random.getrandbits(64)
            cycle += random.choice([1, 1, 1, 1, 2, 4])
            script.pulse(cycle, "valid_i", row_start_i=x == 0, two_rows_i=two_rows)
            script.drive(cycle, middle_i=middle, bottom_i=plane[bottom, x])
            if bottom >= 2 and x >= 2:
                script.expect(cycle + LATENCY, window_o=plane[bottom - 2 : bottom + 1, x - 2 : x + 1])
    await bench.play(script)


@bench_test
async def slides_down_by_one_row(bench):
    await slide(bench, 1)


@bench_test
async def slides_down_by_two_rows(bench):
    await slide(bench, 2)
