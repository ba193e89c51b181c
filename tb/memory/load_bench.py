import random

from tb.common.axi import AxiMemory
from tb.common.bench import bench_test
from tb.common.transfers import (
    MEMORY_BYTES,
    REGION_STARTS,
    TRANSFER,
    check_halt,
    drive_regions,
    expect_clean_run,
    loaded_bytes,
    random_transfer,
    send_transfers,
)
from zynnia.hardware.devices import WORD_BYTES

WRITES = ("write_activations_o", "write_weights_o")
LONG = {"region": 1, "last_byte": 4095, "last_word": 511, "last_pixel_byte": 7}


def attach(bench):
    memory = AxiMemory(bench, MEMORY_BYTES).serve_reads("m_axi")
    drive_regions(bench, memory.base)
    return memory


def writes(memory, transfer):
    for chip, data in loaded_bytes(transfer, memory.data[REGION_STARTS[transfer["region"]] :]):
        buffers = dict(zip(WRITES, (not transfer["to_weights"], transfer["to_weights"]), strict=True))
        yield {"addr_o": chip, "data_o": [*data, *[None] * (WORD_BYTES - len(data))]} | buffers


@bench_test
async def copies_rows_and_planes(bench):
    memory, transfers = attach(bench), [random_transfer() for _ in range(60)]
    expected = [list(writes(memory, transfer)) for transfer in transfers]
    bench.grant("grant_i", *WRITES)
    expect_clean_run(bench, transfers)
    written = bench.expect([write for each in expected for write in each], "grant_i").stats
    due = 0
    for each in expected:
        await bench.until_high("done_o")
        due += len(each)
        assert written.received_transactions >= due, "done_o came before the last write"
    bench.check(quiet_o=1)


@bench_test
async def reports_a_bus_error(bench):
    memory = attach(bench)
    memory.broken.add(memory.base + REGION_STARTS[LONG["region"]] + WORD_BYTES * random.randrange(64))
    bench.grant("grant_i", *WRITES)
    send_transfers(bench, [LONG])
    bench.expect([{}], "bus_fault_o")


@bench_test
async def reads_nothing_outside_its_region(bench):
    memory = attach(bench)
    send_transfers(bench, [LONG | {"offset": (1 << TRANSFER.fields["offset"]) - 1}])
    await bench.until_high("range_fault_o")
    await bench.finish()
    assert not memory.bursts


@bench_test
async def a_halt_drains_the_bus_though_the_buffer_is_stuck(bench):
    memory = attach(bench)
    send_transfers(bench, [LONG])
    await bench.until(lambda: not bench.read("m_axi_rready"), "back-pressure")
    await check_halt(bench, memory, LONG)
