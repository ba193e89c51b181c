import random

from tb.common.bench import UNITS, bench_test
from tb.control.command_words import random_command
from zynnia.hardware.commands import HEADER, WORD_BITS, Unit


@bench_test
async def deals_commands_and_finishes_when_all_are_done(bench):
    given, sent, expected = [0] * len(UNITS), [], []
    for unit in [*random.choices(UNITS, k=100), *UNITS]:
        others = random.sample(UNITS, random.choice([0, 1, 2, 5]))
        _, words = random_command(unit, [(other, random.choice([0, given[other]])) for other in others])
        room = [0 if other == unit else None for other in UNITS]
        sent += words
        expected += [word | {"push_o": 1 << unit, "full_i": room} for word in words]
        given[unit] += 1
    bench.toggle("full_i")
    bench.send(sent, "valid_i", "ready_o")
    bench.expect(expected, "push_o")
    bench.expect([], "fault_o")
    await bench.finish()

    bench.drive(exhausted_i=1)
    done = [0] * len(UNITS)
    while done != given:
        await bench.cycles(3)
        bench.check(finished_o=0, done_counts_o=done)
        pulses = [done[unit] < given[unit] and random.random() < 0.5 for unit in UNITS]
        await bench.pulse(done_i=pulses)
        done = [count + pulse for count, pulse in zip(done, pulses, strict=True)]
    await bench.until_high("finished_o")


@bench_test
async def is_not_finished_while_words_may_come(bench):
    bench.expect([], "finished_o")


@bench_test
async def an_unknown_unit_is_a_fault(bench):
    bench.expect([], "push_o")
    for unit in range(len(UNITS), 8):
        bench.drive(valid_i=1, word_i=unit)
        await bench.until_high("fault_o")
        bench.drive(valid_i=0)
        await bench.reset()


@bench_test
async def a_wait_that_could_never_end_is_a_fault(bench):
    for wait in [(Unit.STORE, 2), (Unit.ARRAY, 1), (Unit.VECTOR, 1), (len(UNITS), 0)]:
        bench.send(random_command(Unit.STORE)[1], "valid_i", "ready_o")
        await bench.finish()
        bench.check(fault_o=0)
        bench.send(random_command(Unit.ARRAY, [(Unit.STORE, 1), wait])[1], "valid_i", "ready_o")
        await bench.until_high("fault_o")
        await bench.reset()


async def faults_right_after(bench, words):
    """The last word's check fails, and no earlier one's."""
    for word in words:
        bench.drive(valid_i=1, **word)
        await bench.until_high("ready_o")
        bench.check(fault_o=0)
    bench.drive(valid_i=0)
    await bench.edge
    bench.check(fault_o=1, ready_o=0)
    await bench.reset()


@bench_test
async def a_flipped_bit_is_a_fault_at_the_end_of_its_record(bench):
    for bit in [*range(WORD_BITS)] * 3:
        waits = [(other, 0) for other in random.sample(UNITS, random.randrange(3))]
        _, words = random_command(random.choice(UNITS), waits)
        place = random.randrange(bit < HEADER.bits, len(words))  # a new header would move the end
        words[place]["word_i"] ^= 1 << bit
        await faults_right_after(bench, words[: max(place + 1, len(words) - len(waits))])


@bench_test
async def zeroed_memory_is_a_fault(bench):
    await faults_right_after(bench, [{"word_i": 0} for _ in random_command(Unit.LOAD0)[1]])


@bench_test
async def a_list_that_ends_inside_a_command_is_a_fault(bench):
    bench.send(random_command(Unit.VECTOR)[1][:-1], "valid_i", "ready_o")
    await bench.finish()
    bench.drive(exhausted_i=1)
    bench.expect([], "finished_o")
    await bench.until_high("fault_o")
