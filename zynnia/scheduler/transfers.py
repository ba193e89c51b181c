"""Load and store tasks: their fields, and their cost."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from zynnia.hardware.commands import Unit
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import Region
from zynnia.scheduler.footprints import split
from zynnia.scheduler.storage import Store
from zynnia.scheduler.tasks import Box, Rect, Space, Task, TaskList, View

PIECE_WORDS = 512  # short enough that an urgent load never waits long behind a prefetch
LINE_BYTES = 32  # the memory serves whole lines
ROW_CYCLES = 3  # the address side's least time for a row
SPACES = {Region.SCRATCH: Space.SCRATCH, Region.OUTPUT: Space.OUTPUT}


@dataclass(frozen=True)
class Place:
    """Where a store lies in memory."""

    region: Region
    offset: int


def transfer_task(unit: Unit, layer: str, fields: dict[str, int]) -> Task:
    rows = np.arange(fields.get("last_row", 0) + 1) * fields.get("row_stride", 0)
    planes = np.arange(fields.get("last_plane", 0) + 1) * fields.get("plane_stride", 0)
    starts = fields["offset"] + np.add.outer(planes, rows)
    lines = ((starts + fields["last_byte"]) // LINE_BYTES - starts // LINE_BYTES + 1).sum()
    return Task(unit, layer, fields, starts.size * max(fields["last_word"] + 1, ROW_CYCLES), int(lines) * LINE_BYTES)


def move_tile(
    tasks: TaskList, unit: Unit, layer: str, store: Store, place: Place, planes: range, rect: Rect, chip: View
) -> None:
    """Loads or stores planes of a rectangle. The view's plane 0 is the store's."""
    memory = View(SPACES.get(place.region, Space.SCRATCH), 0, store.rect, store.width, store.height * store.width)
    # Bands of rows first, so that work on the first rows can start early.
    for rows in split(rect[0], len(rect[0]) * len(rect[1]) * min(len(planes), 2) // PIECE_WORDS):
        for some in split(planes, len(planes) * len(rows) * len(rect[1]) // PIECE_WORDS):
            words, row_count, plane_count = len(rect[1]), len(rows), len(some)
            if words == store.width == chip.row_pitch:
                words, row_count = words * row_count, 1
                if words == memory.plane_pitch == chip.plane_pitch:
                    words, plane_count = words * plane_count, 1
            first = memory.at(some.start, rows.start, rect[1].start)
            fields = {
                "region": place.region,
                "offset": place.offset + first * store.pixel_bytes,
                "last_byte": words * store.pixel_bytes - 1,
                "last_word": words - 1,
                "last_row": row_count - 1,
                "last_plane": plane_count - 1,
                "row_stride": store.width * store.pixel_bytes,
                "plane_stride": memory.plane_pitch * store.pixel_bytes if plane_count > 1 else 0,
                "chip": chip.at(some.start, rows.start, rect[1].start),
                "chip_row_pitch": chip.row_pitch,
                "chip_plane_pitch": chip.plane_pitch,
                "last_pixel_byte": store.pixel_bytes - 1,
                "unsigned_bytes": store.is_input,
            }
            on_chip = [chip.box(some, (rows, rect[1]))]
            box = memory.box(some, (rows, rect[1]))
            in_memory = [Box(box.space, box.start + place.offset // WORD_BYTES, box.shape, box.strides)]
            in_memory = [] if store.is_input else in_memory
            reads, writes = (on_chip, in_memory) if unit == Unit.STORE else (in_memory, on_chip)
            tasks.add(transfer_task(unit, layer, fields), reads, writes)
