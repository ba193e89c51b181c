import random

from tb.common.bench import Script, bench_test

LATENCY = 1


@bench_test
async def reads_what_was_written(bench):
    script, words, output = Script(), {}, None
    for cycle in range(1500):
        write_addr, read_addr = random.sample(range(1 << bench.width("read_addr_i")), 2)
        write, read, data = random.random() < 0.7, random.random() < 0.7, random.getrandbits(32)
        script.drive(cycle, write_i=write, write_addr_i=write_addr, write_data_i=data)
        script.drive(cycle, read_i=read, read_addr_i=read_addr)
        output = words.get(read_addr) if read else output
        script.expect(cycle + LATENCY, read_data_o=output)
        if write:
            words[write_addr] = data
    await bench.play(script)
