import random

from tb.common.bench import UNITS, bench_test
from tb.control.command_words import random_command
from zynnia.hardware.commands import COUNT_BITS, Unit


async def push(bench, words):
    for word in words:
        await bench.middle
        while bench.read("full_o") or random.random() < 0.1:
            await bench.middle
        await bench.pulse(push_i=1, **word)


@bench_test
async def offers_commands_in_order(bench):
    counts = [random.getrandbits(COUNT_BITS) for _ in UNITS]
    met = [(unit, count) for unit in UNITS for count in (0, counts[unit], counts[unit] // 2)]
    commands = [random_command(Unit.LOAD0, random.sample(met, random.choice([0, *range(6)]))) for _ in range(80)]
    bench.drive(done_counts_i=counts)
    bench.toggle("ready_i")
    bench.expect([{"command_o": bits} for bits, _ in commands], "valid_o", "ready_i")
    await push(bench, [word for _, words in commands for word in words])


@bench_test
async def holds_a_command_until_every_wait_is_met(bench):
    bench.drive(ready_i=1)
    monitor = bench.expect([], "valid_o")
    for late in [*UNITS] * 2:
        counts = [random.randrange(1, 1 << COUNT_BITS) for _ in UNITS]
        bits, words = random_command(Unit.LOAD0, [(unit, counts[unit]) for unit in UNITS])
        bench.drive(done_counts_i=[counts[unit] - (unit == late) for unit in UNITS])
        await push(bench, words)
        await bench.cycles(30)
        monitor.expected.append({"command_o": bits})
        bench.drive(done_counts_i=counts)
        await bench.finish()


@bench_test
async def a_stop_right_after_the_last_word_withholds_the_command(bench):
    bench.expect([], "valid_o")
    for waits in range(3):
        await push(bench, random_command(Unit.LOAD0, [(unit, 0) for unit in range(waits)])[1])
        bench.drive(stop_i=1)
        await bench.finish()
        await bench.reset()
        bench.drive(stop_i=0)
