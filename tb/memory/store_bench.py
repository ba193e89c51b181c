import numpy as np

from tb.common.axi import AxiMemory
from tb.common.bench import bench_test
from tb.common.memories import READ_LATENCY, Buffer
from tb.common.streams import SEED
from tb.common.transfers import (
    MEMORY_BYTES,
    REGION_STARTS,
    check_halt,
    drive_regions,
    expect_clean_run,
    pixels,
    random_transfer,
    send_transfers,
)
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import Region

LONG = {"region": Region.OUTPUT, "last_byte": 4095, "last_word": 511}


def attach(bench):
    memory, buffer = AxiMemory(bench, MEMORY_BYTES).serve_writes("m_axi"), Buffer(bench)
    drive_regions(bench, memory.base)
    bench.grant("grant_i", "read_o")
    buffer.serve_reads("grant_i", "addr_o", "data_i", READ_LATENCY)
    return memory, buffer.words.view(np.uint8).reshape(-1, WORD_BYTES)


def check_memory(got, expected, where):
    for at in np.flatnonzero((got != expected) & where).tolist():
        raise AssertionError(f"byte {at:#x} of the memory is {got[at]:#x}, expected {expected[at]:#x} (SEED={SEED})")


@bench_test
async def copies_rows_and_planes(bench):
    (memory, words), transfers = attach(bench), [random_transfer(store=True) for _ in range(50)]
    expected, last_writer = memory.data.copy(), np.full(MEMORY_BYTES, -1)
    for number, transfer in enumerate(transfers):
        start = REGION_STARTS[transfer["region"]]
        for chip, place in pixels(transfer):
            expected[start:][place], last_writer[start:][place] = words[chip], number
    expect_clean_run(bench, transfers)
    for number in range(len(transfers)):
        await bench.until_high("done_o")
        check_memory(memory.data, expected, last_writer <= number)
    bench.check(quiet_o=1)


@bench_test
async def reports_a_bus_error(bench):
    memory, _ = attach(bench)
    memory.broken.add(memory.base + REGION_STARTS[LONG["region"]] + 200)
    send_transfers(bench, [LONG])
    bench.expect([{}], "bus_fault_o")


@bench_test
async def writes_only_inside_writable_regions(bench):
    memory, _ = attach(bench)
    read_only = [LONG | {"region": region} for region in (Region.CONSTANTS, Region.INPUT)]
    for transfer in [*read_only, LONG | {"offset": 0x2000}]:
        send_transfers(bench, [transfer])
        await bench.until_high("range_fault_o")
        await bench.finish()
        await bench.reset()
    assert not memory.bursts


@bench_test
async def a_halt_finishes_the_bursts_that_have_begun(bench):
    memory, _ = attach(bench)
    send_transfers(bench, [LONG])
    await bench.until(lambda: len(memory.bursts) > 2, "three bursts")
    await check_halt(bench, memory, LONG)
