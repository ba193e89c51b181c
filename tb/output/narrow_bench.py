import random

from tb.common.bench import Script, bench_test
from tb.common.fields import random_fields, random_values
from zynnia.hardware.commands import SCALE
from zynnia.hardware.numbers import HEADROOM_BITS, MULTIPLIER_BITS, SHIFTED_BITS, SUM_BITS

LATENCY = 4
BOUND = 1 << SHIFTED_BITS - 1


def random_total(rng, shift):
    """A biased sum of any size, or one right at the edge of saturation."""
    edge = (random.choice([-BOUND, BOUND]) << shift >> HEADROOM_BITS) + random.choice([-1, 0, 1])
    if random.random() < 0.3 and abs(edge) < 1 << SUM_BITS - 1:
        return edge
    return int(random_values(rng, (), random.randint(2, SUM_BITS)))


@bench_test
async def shifts_saturates_and_chooses_the_multiplier(bench):
    script = Script()
    for cycle in range(3000):
        scale, leak, leaky = random_fields(SCALE), random.getrandbits(MULTIPLIER_BITS), random.getrandbits(1)
        total, valid = random_total(bench.rng, scale["shift"]), random.random() < 0.8
        script.drive(cycle, sum_i=total - scale["bias"], scale_i=SCALE.pack(**scale))
        script.drive(cycle, valid_i=valid, leaky_i=leaky, leak_i=leak)
        if valid:
            value = max(-BOUND, min(BOUND - 1, total << HEADROOM_BITS >> scale["shift"]))
            multiplier = leak if leaky and total < 0 else scale["multiplier"]
            script.expect(cycle + LATENCY, value_o=value, multiplier_o=multiplier)
    await bench.play(script)
