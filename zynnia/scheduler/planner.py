"""Chooses the segments and their tile shapes, by a quick estimate of the cycles."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

from zynnia.errors import ModelError
from zynnia.hardware.devices import WORD_BYTES, Device
from zynnia.scheduler.kernel import Kernel
from zynnia.scheduler.residency import LARGEST_SIDE
from zynnia.scheduler.segments import Axis, Segment
from zynnia.scheduler.storage import Storage, Store
from zynnia.scheduler.timeline import BUS_BYTES

LONGEST_SEGMENT = 7
WORST_FUSION = 1.2  # a segment's cycles over those of its layers alone, past which no longer one is tried
HEIGHTS_TRIED = 3
TALLEST_ASPECT = 2  # a tile's height over its width, past which no narrower one is tried

BUS_WORDS = BUS_BYTES // WORD_BYTES  # a cycle
TASK_CYCLES = 12  # of the bus and the queues, for each layer of each tile
LATENCY_CYCLES = 120
SERIAL_OVERLAP = 0.6  # of the array's work that runs beside the vector unit's, with no other tile to turn to
# The units overlap imperfectly. These are the shares of shorter times that add to a segment's.
CONTENTION = 0.1  # of the second longest of array, vector unit and bus, in every tile
HANDOVER_WHOLE, HANDOVER_TILED = 0.3, 0.5  # of one tile's time on the less busy of the two units
ENDS_DOUBLED = 0.4  # of one tile's transfers, for the first loads and the last stores
ENDS_SINGLE = 0.6  # of every tile's, when tiles have no second half of the room to move in


@dataclass(frozen=True)
class Plan:
    segment: Segment
    rows: Axis
    columns: Axis
    slices: int  # of the planes
    room: range  # of the activation buffer, for the tiles
    doubled: bool  # tiles take turns in the two halves of the room
    cycles: float
    lent: float  # the share of each depthwise layer that the array takes


@cache
def tile_lengths(size: int) -> list[int]:
    """Lengths that cut an axis evenly, from the longest down, about 10% apart or less."""
    counts = {round(1.1**power) for power in range(int(math.log(size, 1.1)) + 1)} | {size}
    return sorted({length for count in counts if (length := -(-size // count)) <= LARGEST_SIDE}, reverse=True)


def estimate(
    segment: Segment, rows: Axis, columns: Axis, slices: int, doubled: bool, device: Device
) -> tuple[float, float]:
    """The cycles, and the share of depthwise work that the array must take to keep level."""
    array = vector = movable = if_moved = 0.0
    for kernel, height, width in zip(segment.kernels, rows.layer_mean, columns.layer_mean, strict=True):
        if kernel.on_array:
            pitch = segment.source_pitch(kernel.layer, columns)
            array += kernel.cycles(height, width) * kernel.wrap_waste(math.ceil(width), pitch) + TASK_CYCLES
        else:
            vector += kernel.cycles(height, width) + TASK_CYCLES * slices
        if kernel.stand_in and kernel.planes > 1:
            movable += kernel.cycles(height, width) / device.vector_units
            if_moved += kernel.stand_in.cycles(height, width)
    vector /= device.vector_units
    tiles = rows.tiles * columns.tiles
    beside = array * (SERIAL_OVERLAP if tiles == 1 else 1)
    lent = min(max(vector - beside, 0) / (movable + if_moved), 1) if movable else 0
    array, vector = array + lent * if_moved, vector - lent * movable
    loads, stores = segment.traffic(rows, columns)
    weight_rows = sum(kernel.weight_rows for kernel in segment.kernels)
    weights = weight_rows * device.outputs * (1 if weight_rows > device.weight_rows else 1 / tiles)
    _, second, longest = sorted([array, vector, max((loads + stores + weights) / BUS_WORDS, stores)])
    handover = min(array, vector) * (HANDOVER_WHOLE if tiles == 1 else HANDOVER_TILED)
    ends = (loads / BUS_WORDS + stores) / slices + LATENCY_CYCLES * bool(segment.buffers)
    exposed = ENDS_DOUBLED if doubled else ENDS_SINGLE * tiles * slices
    return tiles * (longest + CONTENTION * second) + handover + ends * exposed, lent


def fits(segment: Segment, rows: Axis, columns: Axis, slices: int, words: int) -> bool:
    sides = (axis.held_most[buffer.store] for axis in (rows, columns) for buffer in segment.buffers)
    return segment.words(rows, columns, slices) <= words and max(sides, default=0) <= LARGEST_SIDE


def tile_shapes(segment: Segment, slices: int, words: int) -> Iterator[tuple[Axis, Axis]]:
    """From the widest down, the few tallest tiles of each width that fit in so many words."""
    heights, widths = map(tile_lengths, segment.size)

    def height_fits(columns: Axis, height: int) -> bool:
        return fits(segment, segment.axis(0, height), columns, slices, words)

    for width in widths:
        columns = segment.axis(1, width)
        tallest = bisect_left(heights, True, key=partial(height_fits, columns))
        tried = heights[tallest : tallest + (HEIGHTS_TRIED if segment.buffers else 1)]
        yield from ((segment.axis(0, height), columns) for height in tried if height_fits(columns, height))
        if tallest == 0 or (tried and tried[0] > TALLEST_ASPECT * width):
            return  # narrower tiles only add halo


def tilings(segment: Segment, room: range, doubled: bool, device: Device) -> Iterator[Plan]:
    """With the planes in ever more slices, where they can be, until the largest tile fits."""
    words = len(room) // (1 + doubled)
    largest_rows, largest_columns = (segment.axis(axis, tile_lengths(segment.size[axis])[0]) for axis in (0, 1))
    halvings = (segment.kernels[0].planes - 1).bit_length() if segment.splits_by_plane else 0
    for slices in (1 << power for power in range(halvings + 1)):
        for rows, columns in tile_shapes(segment, slices, words):
            cycles, lent = estimate(segment, rows, columns, slices, doubled, device)
            yield Plan(segment, rows, columns, slices, room, doubled, cycles, lent)
        if fits(segment, largest_rows, largest_columns, slices, words):
            return


def best_tiling(segment: Segment, room: range, device: Device) -> Plan | None:
    """Several layers take the whole room for one tile only if none fits in half of it."""
    plans = list(tilings(segment, room, True, device))
    if not plans or len(segment.layers) == 1:
        plans += tilings(segment, room, False, device)
    return min(plans, key=lambda plan: plan.cycles, default=None)


class Planner:
    def __init__(self, storage: Storage, kernels: list[Kernel], device: Device, capacity: int) -> None:
        self.storage, self.kernels, self.device, self.capacity = storage, kernels, device, capacity
        self._segments: dict[tuple[range, frozenset[Store]], Segment] = {}
        self._plans: dict[tuple[Segment, range], Plan | None] = {}

    def _plan(self, numbers: range, resident: dict[Store, int]) -> Plan | None:
        storage = self.storage
        live = [store for store in resident if store.first_use < numbers.stop and numbers.start <= store.last_use]
        layers = storage.layers[numbers.start : numbers.stop]
        touched = {store for layer in layers for store in storage.touched(layer)}
        key = (numbers, frozenset(touched.intersection(live)))
        if key not in self._segments:
            self._segments[key] = Segment(storage, self.kernels, numbers, key[1])
        segment = self._segments[key]
        # Tiles of one layer run beside those of the next, so no two resident stores may share words.
        spans = sorted((resident[store], resident[store] + store.chip_words) for store in live)
        if segment.buffers and any(one[1] > other[0] for one, other in pairwise(spans)):
            return None
        bottom = max((stop for _, stop in spans), default=0) if segment.buffers else 0
        room = range(bottom, self.capacity)
        if (segment, room) not in self._plans:
            self._plans[segment, room] = best_tiling(segment, room, self.device)
        return self._plans[segment, room]

    def plan(self, resident: dict[Store, int]) -> list[Plan]:
        """The cheapest way to cut the layers into segments."""
        best: list[tuple[float, Plan | None]] = [(0.0, None)]
        alone: list[float] = []
        for stop in range(1, len(self.kernels) + 1):
            options: list[tuple[float, Plan | None]] = []
            for start in range(stop - 1, max(stop - LONGEST_SEGMENT, 0) - 1, -1):
                plan = self._plan(range(start, stop), resident)
                if plan is None:
                    break
                options.append((best[start][0] + plan.cycles, plan))
                if not plan.segment.buffers and stop - start > 1:
                    break
                if start == stop - 1:
                    alone.append(plan.cycles)
                if plan.cycles > WORST_FUSION * sum(alone[start:]):
                    break  # longer segments would recompute still more
            if not options:
                raise ModelError(
                    f"{self.kernels[stop - 1].layer.name}: the inputs of one output pixel do not fit in the "
                    f"{self.device.name}'s buffer. Give the layer a smaller kernel or fewer channels."
                )
            best.append(min(options, key=lambda option: option[0]))
        plans, stop = [], len(self.kernels)
        while (last := best[stop][1]) is not None:
            plans.append(last)
            stop = last.segment.numbers.start
        return plans[::-1]
