"""Weights and tables: their place in memory, and the on-chip rings that cache them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from zynnia.hardware.commands import LIMITS, Mode, TableOwner, Unit, operand_record
from zynnia.hardware.devices import WORD_BYTES, Device
from zynnia.hardware.numbers import TABLE_SEGMENTS
from zynnia.hardware.registers import ALIGNMENT, Region
from zynnia.ir.ops import ONE
from zynnia.scheduler.footprints import split
from zynnia.scheduler.tasks import Box, Space, Task, TaskList
from zynnia.scheduler.transfers import PIECE_WORDS, transfer_task

CONSTANT_WORDS = 1024  # at the top of the activation buffer, for conv3x3 and tables
TABLE_CYCLES = TABLE_SEGMENTS + 32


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
        self.device = device
        self.tables = {
            owner: Ring(Space.TABLES, 0, device.lookup_tables if owner else 1, 1, True) for owner in TableOwner
        }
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

    def fetch_table(self, owner: TableOwner, layer: str, tables: Sequence[np.ndarray]) -> tuple[int, Box]:
        """Gives the first table's number, and what its users must read. The others are wanted next.

        Loading takes a port from those users, so an owner's tables count as one word, and one pause
        had better serve for several.
        """
        ring, wanted, box = self.tables[owner], tables[0].tobytes(), Box(Space.TABLES, owner, (1,))
        for entries in () if ring.holds(wanted) else {table.tobytes(): table for table in tables}.values():
            key = entries.tobytes()
            ring.allocate(key, 1)
            (held,) = self.fetch(self.others, layer, key, entries)
            fields = {
                "mode": Mode.LOAD_TABLE,
                "table_owner": owner,
                "limits": LIMITS.pack(table_number=ring.placed[key] % ring.size),
                "a": operand_record(self.device).pack(base=held.start, last_x=TABLE_SEGMENTS - 1),
                "x_step": ONE,
                "last_x": TABLE_SEGMENTS - 1,
            }
            self.tasks.add(Task(Unit.VECTOR, layer, fields, TABLE_CYCLES, pinned=True), [held], [box])
        return ring.placed[wanted] % ring.size, box
