import random

import torch

from tb.common.bench import Script, bench_test
from tb.common.fields import random_values, stored_digits
from zynnia.golden.arithmetic import centre
from zynnia.hardware.devices import LANES

LATENCY = 1


@bench_test
async def centres_as_golden_does(bench):
    script, cycle = Script(), 0
    for wide in bench.rng.integers(0, 2, 300).tolist():
        bits = 8 << wide
        values, zero = random_values(bench.rng, LANES, bits), int(random_values(bench.rng, (), bits))
        for low_half, word in enumerate(stored_digits(values, wide)):
            script.drive(cycle, word_i=random.getrandbits(64))
            cycle += random.choice([0, 0, 1, 2])
            script.pulse(cycle, "valid_i", low_half_i=low_half, word_i=word, zero_i=zero << 16 - bits)
            cycle += 1
        script.expect(cycle - 1 + LATENCY, values_o=centre(torch.tensor(values), zero, bits).numpy())
    await bench.play(script)
