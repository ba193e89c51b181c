from itertools import repeat

from tb.common.bench import Script, bench_test
from tb.common.fields import random_values
from zynnia.hardware.numbers import MULTIPLIER_BITS, SHIFTED_BITS

ADDEND_DELAY = 1
LATENCY = 3


@bench_test
async def gives_two_multiply_adds_a_cycle(bench):
    script = Script()
    for cycle in range(400):
        values, multipliers = (random_values(bench.rng, 2, bits) for bits in (SHIFTED_BITS, MULTIPLIER_BITS))
        addend = random_values(bench.rng, (), 38)
        script.drive(cycle, values_i=values, multipliers_i=multipliers)
        script.drive(cycle + ADDEND_DELAY, addend_i=addend)
        script.expect(cycle + LATENCY, results_o=values * multipliers + addend)
    bench.each_half("first_half_i", repeat((1, 0)))
    await bench.play(script)
