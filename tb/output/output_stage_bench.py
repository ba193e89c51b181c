import random

from tb.common.bench import bench_test
from tb.common.sums import RandomStage, load_random_tables
from zynnia.hardware.devices import LANES


@bench_test
async def requantises_as_golden_does(bench):
    cases, tables = [], await load_random_tables(bench)
    for bits in [8, 16] * 30:
        stage = RandomStage(bench.rng, LANES, bits, tables)
        settings = {"scales_i": stage.scales, "leaks_i": stage.leaks, "limits_i": stage.limits}
        for sums, values in zip(*stage.sample(12), strict=True):
            digits = [digit for value in values for digit in (value, value >> 8 if bits == 16 else None)]
            cases.append(({"sums_i": sums} | settings, {"values_o": digits}))
    random.shuffle(cases)  # so that the settings change in every cycle
    bench.send([inputs for inputs, _ in cases], "valid_i")
    bench.expect([outputs for _, outputs in cases], "valid_o")
