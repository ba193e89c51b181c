from tb.array.dot_products import random_steps
from tb.common.bench import Script, bench_test

PACKED_DELAY = 7
CONTROL_DELAY = 9
LATENCY = 10


@bench_test
async def splits_and_accumulates_packed_products(bench):
    script = Script()
    for cycle, step in enumerate(random_steps(bench.rng, pixels=1, outputs=2, runs=300)):
        low, high = (step.weights @ step.pixels[0]).tolist()
        script.drive(cycle, pixel_i=step.pixels, high_weights_i=step.weights[1])
        script.drive(cycle + PACKED_DELAY, packed_i=(high << 16) + low - 1)
        script.drive(cycle + CONTROL_DELAY, **step.controls)
        if step.sums is not None:
            script.expect(cycle + LATENCY, low_o=step.sums[0, 0], high_o=step.sums[0, 1])
    await bench.play(script)
