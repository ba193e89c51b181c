"""Commands before they are ordered, and the hazards between them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.lib.stride_tricks import as_strided

from zynnia.hardware.commands import Unit

Rect = tuple[range, range]  # rows, columns


class Space(Enum):
    ACTIVATIONS = auto()
    WEIGHTS = auto()  # counted in rows
    TABLES = auto()  # a word for each TableOwner
    SCRATCH = auto()
    OUTPUT = auto()


@dataclass(frozen=True)
class Box:
    """Words that a task reads or writes."""

    space: Space
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] = (1,)

    def addresses(self) -> np.ndarray:
        return self.start + np.tensordot(self.strides, np.indices(self.shape), 1)


@dataclass(frozen=True)
class View:
    """A rectangle of a tensor's planes, laid out in words."""

    space: Space
    address: int
    rect: Rect
    row_pitch: int
    plane_pitch: int

    def at(self, plane: int, y: int, x: int) -> int:
        offset = (y - self.rect[0].start) * self.row_pitch + x - self.rect[1].start
        return self.address + plane * self.plane_pitch + offset

    def box(self, planes: range, rect: Rect) -> Box:
        start = self.at(planes.start, rect[0].start, rect[1].start)
        strides = (self.plane_pitch, self.row_pitch * rect[0].step, rect[1].step)
        return Box(self.space, start, (len(planes), len(rect[0]), len(rect[1])), strides)


@dataclass(eq=False)
class Task:
    unit: Unit  # the first of its kind; the timeline chooses among them
    layer: str
    fields: dict[str, int]
    cycles: int  # that it keeps its unit
    bus_bytes: int = 0
    pinned: bool = False  # to that first one, which holds the table
    after: set[int] = field(default_factory=set)


class TaskList:
    """Tasks in an order that gives the right result. Each learns which earlier ones it must follow.

    Every word holds the number of its latest access, and a read links to the access before it.
    """

    def __init__(self, sizes: dict[Space, int]) -> None:
        self.tasks: list[Task] = []
        self._latest = {space: np.zeros(size, np.int32) for space, size in sizes.items()}
        self._accesses: list[tuple[int, int, int]] = [(-1, -1, 0)]  # writer, reader, earlier access

    def _words(self, box: Box) -> np.ndarray:
        latest = self._latest[box.space]
        last = box.start + sum((count - 1) * stride for count, stride in zip(box.shape, box.strides, strict=True))
        if box.start < 0 or last >= len(latest):
            raise IndexError(f"{box} lies outside its buffer")
        return as_strided(latest[box.start :], box.shape, [stride * latest.itemsize for stride in box.strides])

    def add(self, task: Task, reads: list[Box], writes: list[Box]) -> None:
        number, accesses = len(self.tasks), self._accesses
        for box in reads:
            words = self._words(box)
            before = np.unique(words)
            words[...] = np.searchsorted(before, words) + len(accesses)
            for access in before.tolist():
                task.after.add(accesses[access][0])
                accesses.append((accesses[access][0], number, access))
        seen = {0}
        for box in writes:
            words = self._words(box)
            for access in np.unique(words).tolist():
                while access not in seen:
                    seen.add(access)
                    writer, reader, access = accesses[access]
                    task.after.add(writer if reader < 0 else reader)
            words[...] = len(accesses)
            accesses.append((number, -1, 0))
        task.after -= {-1, number}
        self.tasks.append(task)
