import random

import torch

from tb.common.bench import Script, bench_test
from tb.common.fields import random_values
from zynnia.golden.movement import max_pool
from zynnia.hardware.devices import LANES
from zynnia.ir.ops import Window

LATENCY = 4


@bench_test
async def pools_as_golden_does(bench):
    script, cycle = Script(), 0
    for stride, width in [(1, 3), (2, 3), (1, 40), (2, 41), (1, 5)]:
        rows = random_values(bench.rng, (LANES, 3, width), 8)
        size = (1, (width - 3) // stride + 1)
        pooled = max_pool(torch.tensor(rows)[None], Window((3, 3), (1, stride)), size, -128)[0, :, 0].numpy()
        for x in range(width):
            emits = x >= 2 and x % stride == 0
            cycle += random.choice([1, 1, 1, 2, 4])
            script.pulse(cycle, "valid_i", emit_i=emits, column_i=rows[..., x].T)
            if emits:
                script.expect(cycle + LATENCY, valid_o=1, word_o=pooled[:, (x - 2) // stride])
    await bench.play(script)
