from tb.array.dot_products import random_steps
from tb.common.bench import DEVICE, Script, bench_test

LATENCY = 10


@bench_test
async def sums_equal_golden(bench):
    script = Script()
    for cycle, step in enumerate(random_steps(bench.rng, DEVICE.pixels, DEVICE.outputs, runs=40)):
        script.drive(cycle, pixels_i=step.pixels, weights_i=step.weights, **step.controls)
        script.expect(cycle + LATENCY, sums_o=step.sums)
    await bench.play(script)
