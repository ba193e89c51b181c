"""Load and store tasks: tiles of tensors, and constants through their on-chip rings."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from zynnia.hardware.commands import Unit
from zynnia.hardware.devices import WORD_BYTES, Device
from zynnia.hardware.registers import ALIGNMENT, Region
from zynnia.scheduler.footprints import split
from zynnia.scheduler.storage import Store
from zynnia.scheduler.tasks import Box, Rect, Space, Task, TaskList, View

PIECE_WORDS = 512  # short enough that an urgent load never waits long behind a prefetch
LINE_BYTES = 32  # the memory serves whole lines
ROW_CYCLES = 3  # the address side's least time for a row
CONSTANT_WORDS = 1024  # at the top of the activation buffer, for conv3x3 and tables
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
    whole = (range(store.height), range(store.width))
    memory = View(SPACES.get(place.region, Space.SCRATCH), 0, whole, store.width, store.height * store.width)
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


class Ring:
    """A cache of constants that overwrites the oldest."""

    def __init__(self, space: Space, start: int, size: int, unit_words: int, wraps: bool) -> None:
        self.space, self.start, self.size, self.unit_words, self.wraps = space, start, size, unit_words, wraps
        self.head = 0
        self.placed: dict[Hashable, int] = {}

    def holds(self, key: Hashable) -> bool:
        return key in self.placed and self.head - self.placed[key] <= self.size

    def allocate(self, key: Hashable, length: int) -> None:
        if not self.wraps and self.head % self.size + length > self.size:
            self.head += -self.head % self.size
        self.placed[key] = self.head
        self.head += length

    def boxes(self, position: int, length: int) -> list[Box]:
        offset = position % self.size
        first = min(length, self.size - offset)
        pieces = [(offset, first), (0, length - first)]
        return [Box(self.space, self.start + start, (count,)) for start, count in pieces if count]


class Constants:
    """The constants region, which grows as layers ask for their weights."""

    def __init__(self, tasks: TaskList, device: Device) -> None:
        self.tasks = tasks
        self.data = bytearray()
        self.offsets: dict[Hashable, int] = {}
        self.table = b""  # what the vector unit's table holds
        self.weights = Ring(Space.WEIGHTS, 0, device.weight_rows, device.outputs, wraps=True)
        self.others = Ring(Space.ACTIVATIONS, device.activation_words - CONSTANT_WORDS, CONSTANT_WORDS, 1, wraps=False)

    def fetch(self, ring: Ring, layer: str, key: Hashable, words: np.ndarray) -> list[Box]:
        """Loads the words unless they are still on chip, and says where they are."""
        length = words.size // ring.unit_words
        if key not in self.offsets:
            self.offsets[key] = len(self.data)
            self.data += words.tobytes() + bytes(-words.nbytes % ALIGNMENT)
        if not ring.holds(key):
            ring.allocate(key, length)
            # At least two pieces of weights, to use both loaders.
            for piece in split(
                range(length), max(-(-words.size // PIECE_WORDS), 1 + (words.size > 128 and ring.wraps))
            ):
                boxes = ring.boxes(ring.placed[key] + piece.start, len(piece))
                fields = {
                    "region": Region.CONSTANTS,
                    "offset": self.offsets[key] + piece.start * ring.unit_words * WORD_BYTES,
                    "last_byte": len(piece) * ring.unit_words * WORD_BYTES - 1,
                    "last_word": len(piece) * ring.unit_words - 1,
                    "chip": boxes[0].start * ring.unit_words,
                    "last_pixel_byte": WORD_BYTES - 1,
                    "to_weights": ring is self.weights,
                }
                self.tasks.add(transfer_task(Unit.LOAD0, layer, fields), [], boxes)
        return ring.boxes(ring.placed[key], length)
