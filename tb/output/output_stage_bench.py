import random

from tb.common.bench import bench_test
from tb.common.sums import RandomStage
from zynnia.hardware.devices import LANES


@bench_test
async def requantises_as_golden_does(bench):
    cases = []
    for bits in [8, 16] * 30:
        stage = RandomStage(bench.rng, LANES, bits)
        settings = {"scales_i": stage.scales, "leaks_i": stage.leaks, "limits_i": stage.limits}
        cases += [({"sums_i": sums} | settings, {"values_o": out}) for sums, out in zip(*stage.sample(12), strict=True)]
    random.shuffle(cases)  # so that the settings change in every cycle
    bench.send([inputs for inputs, _ in cases], "valid_i")
    bench.expect([outputs for _, outputs in cases], "valid_o")
