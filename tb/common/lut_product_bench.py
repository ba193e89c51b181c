import random

from tb.common.bench import Script, bench_test
from tb.common.fields import random_values

LATENCY = 1


@bench_test
async def multiplies_when_enabled(bench):
    script, product = Script(), None
    for cycle in range(400):
        value, factor = (
            int(random_values(bench.rng, (), bits)) % (1 << bits) for bits in map(bench.width, ("value_i", "factor_i"))
        )
        enable = random.random() < 0.8
        product = value * factor if enable else product
        script.drive(cycle, enable_i=enable, value_i=value, factor_i=factor)
        script.expect(cycle + LATENCY, product_o=product)
    await bench.play(script)
