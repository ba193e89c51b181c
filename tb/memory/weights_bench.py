import random

from tb.common.bench import DEVICE, Script, bench_test
from tb.common.memories import WEIGHT_LATENCY

SETTLE = 3  # cycles from a write until its row may be read


@bench_test
async def takes_two_writers_and_reads_rows(bench):
    script, rows = Script(), random.sample(range(DEVICE.weight_rows), 16)
    words, last_write = {row: [None] * DEVICE.outputs for row in rows}, dict.fromkeys(rows, -SETTLE)
    for cycle in range(800):
        places = [(random.choice(rows), random.randrange(DEVICE.outputs)) for _ in range(2)]
        writes, data = [random.random() < 0.7 for _ in places], [random.getrandbits(64) for _ in places]
        grants = [writes[0], writes[1] and not (writes[0] and places[0][1] % 2 == places[1][1] % 2)]
        addresses = [row * DEVICE.outputs + column for row, column in places]
        script.drive(cycle, write_i=writes, write_addr_i=addresses, write_data_i=data)
        script.expect(cycle, write_grant_o=grants)
        for grant, (row, column), word in zip(grants, places, data, strict=True):
            if grant:
                words[row][column], last_write[row] = word, cycle
        row = random.choice(rows)
        read = cycle - last_write[row] >= SETTLE
        script.drive(cycle, read_i=read, read_row_i=row)
        script.expect(cycle + WEIGHT_LATENCY, read_data_o=list(words[row]) if read else None)
    await bench.play(script)
