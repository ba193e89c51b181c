"""What a transfer command means, and random ones."""

import random
from itertools import product

import numpy as np

from tb.common.bench import DEVICE
from tb.common.fields import random_fields
from zynnia.hardware.commands import transfer_record
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import Region

TRANSFER = transfer_record(DEVICE)
REGION_BYTES = [0x2000, 0x2100, 0x2200, 0x2308]
REGION_STARTS = [0x0F80, 0x3080, 0x5E00, 0x8100]  # within the memory; each region crosses 4 KB boundaries
MEMORY_BYTES = 0xB000
WRITABLE = (Region.SCRATCH, Region.OUTPUT)


def drive_regions(bench, base):
    bench.drive(region_base_i=[base + start for start in REGION_STARTS], region_bytes_i=REGION_BYTES)


def rows(transfer):
    """Each row's offset in its region, and its address on chip."""
    for plane, row in product(range(transfer["last_plane"] + 1), range(transfer["last_row"] + 1)):
        offset = transfer["offset"] + plane * transfer["plane_stride"] + row * transfer["row_stride"]
        yield offset, transfer["chip"] + plane * transfer["chip_plane_pitch"] + row * transfer["chip_row_pitch"]


def pixels(transfer):
    """Each word's address on chip, and the slice of its region that it matches."""
    size = transfer["last_pixel_byte"] + 1
    for (offset, chip), word in product(rows(transfer), range(transfer["last_word"] + 1)):
        yield (chip + word) % DEVICE.activation_words, slice(offset + word * size, offset + (word + 1) * size)


def loaded_bytes(transfer, region):
    """Each word's address on chip, and its low bytes."""
    return [(chip, region[place] ^ np.uint8(0x80 * transfer["unsigned_bytes"])) for chip, place in pixels(transfer)]


def random_transfer(store=False, overhang=None):
    """One that fits its region, or that ends `overhang` bytes past the region's end."""
    region = random.choice(WRITABLE if store else list(Region))
    size, step = (WORD_BYTES, WORD_BYTES) if store else (random.choice([*range(1, 9), 8, 8]), 1)
    words = random.choice([1, 1, 2, 3, 15, 16, 17, random.randint(1, 50)])
    last_row, last_plane = random.choice([0, 0, 1, 3]), random.choice([0, 0, 1, 2])
    row_stride = words * size + step * random.randint(0, 20)
    plane_stride = (last_row + 1) * row_stride + step * random.randint(0, 20)
    latest = REGION_BYTES[region] - (last_plane * plane_stride + last_row * row_stride + words * size)
    inside = random.choice([0, latest, *(random.randrange(0, latest, step) for _ in range(4))])
    return random_fields(
        TRANSFER,
        region=region,
        offset=inside if overhang is None else latest + overhang,
        last_byte=words * size - 1,
        last_word=words - 1,
        last_row=last_row,
        last_plane=last_plane,
        row_stride=row_stride,
        plane_stride=plane_stride,
        last_pixel_byte=size - 1,
    )


def send_transfers(bench, transfers):
    bench.send([{"command_i": TRANSFER.pack(**fields)} for fields in transfers], "command_valid_i", "command_ready_o")


def expect_clean_run(bench, transfers):
    """Sends them. Each must be done once, with no fault."""
    send_transfers(bench, transfers)
    bench.expect([{}] * len(transfers), "done_o")
    for fault in ("range_fault_o", "bus_fault_o"):
        bench.expect([], fault)


async def check_halt(bench, memory, transfer):
    """In mid-transfer, a halt finishes what the bus is owed and leaves the rest undone."""
    bench.check(quiet_o=0)
    bench.drive(halt_i=1)
    await bench.until_high("quiet_o")
    await bench.edge
    assert memory.owes_nothing()
    assert sum(beats for _, beats in memory.bursts) <= transfer["last_word"]
