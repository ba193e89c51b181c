import numpy as np

from tb.common.axi import AxiMemory
from tb.common.bench import bench_test
from zynnia.hardware.devices import WORD_BYTES

START = 0xE80  # a long list crosses a 4 KB boundary
ROOM = 64 + 1  # words that it can hold


async def arm(bench, memory, words):
    bench.drive(base_i=memory.base + START, words_i=words)
    memory.bursts.clear()
    await bench.reset()
    return [{"word_o": word, "exhausted_o": 0} for word in memory.data[START:].view(np.uint64)[:words]]


def attach(bench):
    return AxiMemory(bench, 0x2000).serve_reads("m_axi")


def words_asked(memory):
    return sum(beats for _, beats in memory.bursts)


@bench_test
async def streams_lists_of_any_length(bench):
    memory, monitor = attach(bench), bench.expect([], "valid_o", "ready_i")
    bench.toggle("ready_i")
    bench.expect([], "bus_fault_o")
    for owed in ("m_axi_arvalid", "m_axi_rvalid"):
        bench.expect([], "quiet_o", owed)
    for words in (0, 1, 15, 16, 17, 32, 300):
        monitor.expected += await arm(bench, memory, words)
        await bench.until_high("exhausted_o")
        assert not monitor.expected and words_asked(memory) == words
        bench.check(quiet_o=1)


@bench_test
async def asks_only_for_what_it_can_hold(bench):
    memory = attach(bench)
    expected = await arm(bench, memory, 200)
    await bench.cycles(400)
    assert 0 < words_asked(memory) <= ROOM
    bench.drive(ready_i=1)
    bench.expect(expected, "valid_o", "ready_i")


@bench_test
async def reports_a_bus_error(bench):
    memory = attach(bench)
    memory.broken.add(memory.base + START + 20 * WORD_BYTES)
    await arm(bench, memory, 40)
    bench.expect([{}], "bus_fault_o")


@bench_test
async def a_halt_waits_for_what_is_owed(bench):
    memory = attach(bench)
    await arm(bench, memory, 300)
    bench.drive(ready_i=1)
    await bench.until(lambda: memory.bursts, "a burst")
    bench.check(quiet_o=0)
    bench.drive(halt_i=1)
    await bench.until_high("quiet_o")
    await bench.cycles(2)
    assert memory.owes_nothing()
    bench.expect([], "m_axi_arvalid")
