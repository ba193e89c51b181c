import random

import numpy as np

from tb.common.bench import DEVICE, Script, bench_test
from zynnia.hardware.devices import LANES

LATENCY = 1
STEPS = 8  # in a depthwise row


@bench_test
async def spreads_a_depthwise_step_and_passes_other_rows(bench):
    script, own_input = Script(), np.eye(LANES, dtype=int)[np.arange(DEVICE.outputs) % LANES]
    for cycle in range(200):
        row = bench.rng.integers(-128, 128, (STEPS, DEVICE.outputs))
        diagonal, step = random.getrandbits(1), random.randrange(STEPS)
        script.drive(cycle, diagonal_i=diagonal, step_i=step, row_i=row)
        script.expect(cycle + LATENCY, weights_o=row[step, :, None] * own_input if diagonal else row)
    await bench.play(script)
