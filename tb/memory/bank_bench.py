import random

from tb.common.bench import Script, bench_test

LATENCY = 2


@bench_test
async def both_ports_read_what_was_written(bench):
    script, words = Script(), {}
    for cycle in range(1000):
        gather_row, shared_row = random.sample(range(1 << bench.width("gather_row_i")), 2)
        gather, shared, write = (random.random() < chance for chance in (0.8, 0.8, 0.5))
        data = random.getrandbits(64)
        script.drive(cycle, gather_i=gather, gather_row_i=gather_row)
        script.drive(cycle, shared_i=shared, shared_write_i=write, shared_row_i=shared_row, shared_data_i=data)
        if gather:
            script.expect(cycle + LATENCY, gather_data_o=words.get(gather_row))
        if shared and write:
            words[shared_row] = data
        elif shared:
            script.expect(cycle + LATENCY, shared_data_o=words.get(shared_row))
    await bench.play(script)
