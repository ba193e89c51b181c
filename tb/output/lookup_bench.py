import random

import numpy as np

from tb.common.bench import Script, bench_test
from zynnia.hardware.devices import LANES

LATENCY = 2


@bench_test
async def maps_low_bytes_through_each_table(bench):
    tables = bench.rng.integers(0, 256, (1 << bench.width("table_i"), 256))
    bench.send([{"write_addr_i": at, "write_data_i": tables.flat[at]} for at in range(tables.size)], "write_i")
    await bench.finish()
    script = Script()
    for cycle in range(600):
        values = bench.rng.integers(0, 1 << 16, LANES)
        mapped, table = random.random() < 0.7, random.randrange(len(tables))
        script.drive(cycle, mapped_i=mapped, table_i=table, values_i=values, write_addr_i=random.randrange(tables.size))
        results = np.where(mapped, values & 0xFF00 | tables[table, values & 0xFF], values)
        script.expect(cycle + LATENCY, values_o=results)
    await bench.play(script)
