import random

from tb.common.bench import Script, bench_test

LATENCY = 3  # the default CYCLES


@bench_test
async def delays_and_resets(bench):
    script = Script()
    for cycle in range(200):
        data, reset = random.getrandbits(bench.width("data_i")), random.random() < 0.05
        script.drive(cycle, data_i=data, rst_i=reset)
        script.expect(cycle + LATENCY, data_o=data)
        for later in range(LATENCY if reset else 0):
            script.expect(cycle + 1 + later, data_o=0)
    await bench.play(script)
