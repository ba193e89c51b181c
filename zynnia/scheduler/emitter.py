"""Turns planned segments into tasks: for each tile its loads, its layers and its stores."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from zynnia.hardware.commands import TableOwner, Unit
from zynnia.hardware.devices import WORD_BYTES, Device
from zynnia.hardware.registers import Region
from zynnia.ir.graph import Node
from zynnia.ir.ops import Window
from zynnia.scheduler.array_kernel import ArrayKernel
from zynnia.scheduler.constants import Constants
from zynnia.scheduler.footprints import split
from zynnia.scheduler.kernel import bytes_of
from zynnia.scheduler.planner import Plan
from zynnia.scheduler.residency import place_in_memory
from zynnia.scheduler.segments import Buffer, runs
from zynnia.scheduler.storage import Storage, Store
from zynnia.scheduler.tasks import Rect, Space, TaskList, View
from zynnia.scheduler.transfers import Place, move_tile


def place_regions(storage: Storage, plans: list[Plan]) -> tuple[dict[Store, Place], dict[Region, int]]:
    """Where stores lie in memory, and each region's size."""
    # Tiles interleave a segment's layers, so a store lives for the whole of every segment that uses it.
    uses: dict[Store, list[int]] = {}
    for number, plan in enumerate(plans):
        for buffer in plan.segment.buffers:
            if buffer.loaded or buffer.stored:
                uses.setdefault(buffer.store, []).append(number)
    members = {
        Region.INPUT: {store: range(1) for store in storage.stores if store.is_input},
        Region.OUTPUT: {store: range(1) for store in storage.stores if store.is_output},
        Region.SCRATCH: {
            s: range(used[0], used[-1] + 2) for s, used in uses.items() if not (s.is_input or s.is_output)
        },
    }
    places, sizes = dict[Store, Place](), {}
    for region, lifetimes in members.items():
        offsets, sizes[region] = place_in_memory(lifetimes)
        places |= {store: Place(region, offset) for store, offset in offsets.items()}
    return places, sizes


def tile_view(store: Store, address: int, first_plane: int, rect: Rect, widest: int) -> View:
    pitch = store.plane_pitch(len(rect[0]), widest)
    return View(Space.ACTIVATIONS, address - first_plane * pitch, rect, store.row_pitch(widest), pitch)


class Emitter:
    def __init__(self, storage: Storage, resident: dict[Store, int], plans: list[Plan], device: Device) -> None:
        self.storage = storage
        self.resident = {
            store: tile_view(store, address, 0, store.rect, store.width) for store, address in resident.items()
        }
        self.places, self.sizes = place_regions(storage, plans)
        self.tasks = TaskList(
            {
                Space.ACTIVATIONS: device.activation_words,
                Space.WEIGHTS: device.weight_rows,
                Space.TABLES: len(TableOwner),
                Space.SCRATCH: self.sizes[Region.SCRATCH] // WORD_BYTES,
                Space.OUTPUT: self.sizes[Region.OUTPUT] // WORD_BYTES,
            }
        )
        self.constants = Constants(self.tasks, device)
        self.unloaded = {store for store in resident if store.is_input}
        self.turn = 0
        self.segment_ends: list[int] = []
        for plan in plans:
            self._segment(plan)
            self.segment_ends.append(len(self.tasks.tasks))

    def _move(self, unit: Unit, layer: str, store: Store, planes: range, rect: Rect, view: View) -> None:
        move_tile(self.tasks, unit, layer, store, self.places[store], planes, rect, view)

    def _segment(self, plan: Plan) -> None:
        segment = plan.segment
        slices = split(range(segment.kernels[0].planes), plan.slices) if plan.slices > 1 else [None]
        for row, column, planes in product(range(plan.rows.tiles), range(plan.columns.tiles), slices):
            self._tile(plan, (row, column), planes)

    def _tile(self, plan: Plan, tile: tuple[int, int], planes: range | None) -> None:
        segment, homes = plan.segment, self.storage.homes
        first = segment.layers[0].name

        def rect(rows: np.ndarray, columns: np.ndarray) -> Rect:
            return range(*rows[:, tile[0]].tolist()), range(*columns[:, tile[1]].tolist())

        def sliced(buffer: Buffer, some: range) -> range:
            if planes is None:
                return some
            wanted = bytes_of(planes, buffer.store.bytes_per_value)
            return some[wanted.start : wanted.stop]

        self.turn ^= bool(segment.buffers)
        address = plan.room.start + (len(plan.room) // 2 if plan.doubled and self.turn else 0)
        views, window = dict(self.resident), None
        for buffer in segment.buffers:
            store, held = buffer.store, rect(plan.rows.held[buffer.store], plan.columns.held[buffer.store])
            part = replace(
                buffer, planes=sliced(buffer, buffer.planes), loaded=[sliced(buffer, some) for some in buffer.loaded]
            )
            if part.loaded and (plan.rows.tap_length or plan.columns.tap_length):
                outputs = rect(plan.rows.layers[0], plan.columns.layers[0])
                views[store], window = self._load_taps(plan, part, address, held, outputs)
            else:
                views[store] = tile_view(store, address, part.planes.start, held, plan.columns.held_most[store])
                for some in part.loaded:
                    self._move(Unit.LOAD0, first, store, some, held, views[store])
            address += segment.buffer_words(buffer, plan.rows, plan.columns, plan.slices)

        def view_of(tensor: str) -> View:
            view = views[homes[tensor].store]
            return replace(view, address=view.address + homes[tensor].planes.start * view.plane_pitch)

        def store_result(layer: Node) -> None:
            home = homes[layer.output]
            some = bytes_of(planes, home.store.bytes_per_value) if planes else range(len(home.planes))
            owned = rect(plan.rows.owned[home.store], plan.columns.owned[home.store])
            self._move(
                Unit.STORE, layer.name, home.store, home.planes[some.start : some.stop], owned, views[home.store]
            )

        # A resident store has its words only from its first layer to its last, so it moves right beside those.
        for kernel, rows, columns in zip(segment.kernels, plan.rows.layers, plan.columns.layers, strict=True):
            layer, result = kernel.layer, homes[kernel.layer.output].store
            self._load_resident_inputs(layer)
            sources, dst = [view_of(name) for name in layer.inputs], view_of(layer.output)
            outputs, some = rect(rows, columns), planes or range(kernel.planes)
            kept = round(len(some) * (1 - plan.lent)) if kernel.stand_in else len(some)
            if window and isinstance(kernel, ArrayKernel):
                kernel.emit_window(self.constants, sources[0], dst, some, outputs, window)
            else:
                kernel.emit(self.constants, sources, dst, some[:kept], outputs)
            if kernel.stand_in and some[kept:]:
                kernel.stand_in.emit(self.constants, sources, dst, some[kept:], outputs)
            if layer in segment.escaping and result in self.resident and result.is_output:
                store_result(layer)
        for layer in segment.layers:
            if layer in segment.escaping and homes[layer.output].store not in self.resident:
                store_result(layer)

    def _load_resident_inputs(self, layer: Node) -> None:
        for store in (self.storage.homes[name].store for name in layer.inputs):
            if store in self.unloaded:
                self.unloaded.remove(store)
                self._move(Unit.LOAD0, layer.name, store, range(store.planes), store.rect, self.resident[store])

    def _load_taps(self, plan: Plan, buffer: Buffer, address: int, held: Rect, outputs: Rect) -> tuple[View, Window]:
        """Loads only the strips that a widely dilated kernel touches, side by side, as if less dilated."""
        kernel, store = plan.segment.kernels[0], buffer.store
        assert isinstance(kernel, ArrayKernel)
        window = kernel.op.window
        strips, dilation, pad, spans = [], list(window.dilation), list(window.pad), list(held)
        for axis, length in enumerate((plan.rows.tap_length, plan.columns.tap_length)):
            strips.append([(held[axis], held[axis].start)])
            if length:
                start = outputs[axis].start * window.stride[axis]
                taps = start - window.pad[axis] + window.dilation[axis] * np.arange(window.kernel[axis])
                wanted = (taps[:, None] + np.arange(length)).ravel()
                inside = np.flatnonzero((wanted >= held[axis].start) & (wanted < held[axis].stop))
                strips[axis] = [
                    (run, int(np.searchsorted(wanted, run.start))) for run in runs(set(wanted[inside].tolist()))
                ]
                # A tile that lies all in the padding reads nothing: its one pixel is past every tap.
                spans[axis] = range(inside[0], inside[-1] + 1) if len(inside) else range(len(wanted), len(wanted) + 1)
                dilation[axis], pad[axis] = length, start
        view = tile_view(store, address, buffer.planes.start, (spans[0], spans[1]), plan.columns.held_most[store])
        for (rows, y), (columns, x), some in product(strips[0], strips[1], buffer.loaded):
            strip = replace(view, address=view.at(0, y, x), rect=(rows, columns))
            self._move(Unit.LOAD0, kernel.layer.name, store, some, (rows, columns), strip)
        return view, replace(window, dilation=(dilation[0], dilation[1]), pad=(pad[0], pad[1]))
