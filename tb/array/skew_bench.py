from tb.common.bench import Script, bench_test

DELAYS = [1 + n // 2 for n in range(8)]


@bench_test
async def delays_each_input_by_its_place(bench):
    data, script = bench.rng.integers(0, 256, (100, 8)), Script()
    for cycle, lanes in enumerate(data):
        script.drive(cycle, data_i=lanes)
        if cycle >= max(DELAYS):
            script.expect(cycle, data_o=[data[cycle - delay, n] for n, delay in enumerate(DELAYS)])
    await bench.play(script)
