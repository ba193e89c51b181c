import random
from itertools import groupby

from tb.common.axi import check_held_until_taken
from tb.common.bench import bench_test
from tb.common.transfers import REGION_STARTS, TRANSFER, drive_regions, random_transfer, rows, send_transfers
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import ALIGNMENT

BASE = 0xFFF0_0000
MOST_OPEN = 16


def bursts(transfer):
    """Each burst's address, and what the data side is told about it."""
    all_rows = list(rows(transfer))
    for number, (offset, chip) in enumerate(all_rows):
        start = BASE + REGION_STARTS[transfer["region"]] + offset
        beats = range(start - start % WORD_BYTES, start + transfer["last_byte"] + 1, WORD_BYTES)
        for _, burst in groupby(beats, lambda address: address // ALIGNMENT):
            burst = list(burst)
            about = {
                "chip_o": chip + beats.index(burst[0]),
                "len_o": len(burst) - 1,
                "first_byte_o": start % WORD_BYTES,
            }
            about |= {"row_start_o": burst[0] == beats[0], "row_end_o": burst[-1] == beats[-1], "room_i": 1}
            yield (
                {"axi_addr_o": burst[0], "axi_len_o": len(burst) - 1},
                about | {"last_row_o": number == len(all_rows) - 1},
            )


@bench_test
async def cuts_rows_at_128_byte_boundaries(bench):
    transfers = [random_transfer() for _ in range(80)]
    addresses, issues = zip(*(burst for transfer in transfers for burst in bursts(transfer)), strict=True)
    drive_regions(bench, BASE)
    for port in ("axi_ready_i", "room_i"):
        bench.toggle(port)
    check_held_until_taken(bench, "axi_valid_o", "axi_ready_i", ["axi_addr_o", "axi_len_o"])
    send_transfers(bench, transfers)
    bench.expect(issues, "issue_o")
    taken, retired = bench.expect(addresses, "axi_valid_o", "axi_ready_i").stats, 0
    while retired < len(addresses):
        await bench.until(lambda retired=retired: taken.received_transactions > retired, "a burst")
        await bench.cycles(random.choice([1] * 20 + [150]))
        assert taken.received_transactions - retired <= MOST_OPEN
        bench.check(quiet_o=0, fault_o=0)
        await bench.pulse(retire_i=1)
        retired += 1
    await bench.until_high("quiet_o")


@bench_test
async def cuts_the_longest_row(bench):
    length = 1 << TRANSFER.fields["last_byte"]
    transfer = random_transfer() | {"offset": 5, "last_byte": length - 1, "last_row": 0, "last_plane": 0}
    drive_regions(bench, BASE)
    bench.drive(region_bytes_i=[2 * length] * len(REGION_STARTS), axi_ready_i=1, room_i=1)
    bench.each_cycle(lambda: bench.drive(retire_i=bench.read("axi_valid_o")))
    send_transfers(bench, [transfer])
    bench.expect([address for address, _ in bursts(transfer)], "axi_valid_o")


@bench_test
async def a_row_past_its_region_is_a_fault(bench):
    drive_regions(bench, BASE)
    bench.drive(axi_ready_i=1, room_i=1)
    issued = bench.expect([], "issue_o")
    for overhang in (1, 1, 1, 1, 8, 9):
        transfer = random_transfer(overhang=overhang)
        last_offset, _ = list(rows(transfer))[-1]
        send_transfers(bench, [transfer | {"offset": last_offset, "last_row": 0, "last_plane": 0}])
        await bench.until_high("fault_o")
        await bench.finish()
        bench.check(fault_o=1, quiet_o=1)
        await bench.reset()
    assert issued.stats.received_transactions == 0


@bench_test
async def issues_nothing_while_halted(bench):
    drive_regions(bench, BASE)
    bench.drive(axi_ready_i=1, room_i=1, halt_i=1)
    send_transfers(bench, [random_transfer()])
    bench.expect([], "axi_valid_o")
