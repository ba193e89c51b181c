import numpy as np

from tb.array.dot_products import golden_sums, operand
from tb.common.bench import Script, bench_test

LATENCY = 6
STEPS = 300


def skewed(steps):
    """Input n comes n // 2 cycles late."""
    return np.stack([np.pad(steps[..., n], [(n // 2, 3 - n // 2), (0, 0)]) for n in range(8)], -1)


@bench_test
async def gives_four_dot_products_a_cycle(bench):
    pixels, weights = (
        np.concatenate([operand(bench.rng, STEPS // 2, 2, corner) for corner in (True, False)]) for _ in range(2)
    )
    pixels[0] = weights[0] = -128
    script = Script()
    for cycle, (low, high) in enumerate(skewed(weights)):
        script.drive(cycle, weights_i=((high << 16) + low) % (1 << 25))
    for cycle in range(STEPS):
        first, second = golden_sums(pixels[cycle, None], weights[cycle, None]) @ [1, 1 << 16] - 1
        script.expect(cycle + LATENCY, first_o=first, second_o=second)
    bench.each_half("pixel_i", skewed(pixels))
    await bench.play(script)
