"""A run of layers that goes through the chip tile by tile, keeping its inner tensors there."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from zynnia.hardware.devices import WORD_BYTES
from zynnia.ir import ops
from zynnia.ir.graph import Node
from zynnia.scheduler.footprints import input_spans
from zynnia.scheduler.kernel import Kernel
from zynnia.scheduler.storage import Storage, Store


@dataclass(frozen=True)
class Buffer:
    """A tile's share of a store that is not resident."""

    store: Store
    planes: range
    loaded: list[range]  # planes that were made before the segment
    stored: list[range]  # planes that are needed after it


@dataclass(frozen=True)
class Axis:
    """One axis cut into tiles. Each array is a row of starts over a row of stops, a column for each tile."""

    tiles: int
    layers: list[np.ndarray]  # what each layer computes
    owned: dict[Store, np.ndarray]  # what the tile stores
    held: dict[Store, np.ndarray]
    tap_length: int  # if not zero, the source holds only this much around each tap of a dilated kernel
    layer_mean: list[float]
    held_mean: dict[Store, float]
    held_most: dict[Store, int]


def hull(one: np.ndarray | None, other: np.ndarray) -> np.ndarray:
    return other if one is None else np.array([np.minimum(one[0], other[0]), np.maximum(one[1], other[1])])


def runs(planes: Collection[int]) -> list[range]:
    starts = [plane for plane in sorted(planes) if plane - 1 not in planes]
    stops = [plane + 1 for plane in sorted(planes) if plane + 1 not in planes]
    return [range(start, stop) for start, stop in zip(starts, stops, strict=True)]


class Segment:
    def __init__(self, storage: Storage, kernels: list[Kernel], numbers: range, resident: Collection[Store]) -> None:
        self.storage, self.numbers, self.resident = storage, numbers, resident
        self.kernels = kernels[numbers.start : numbers.stop]
        self.layers = [kernel.layer for kernel in self.kernels]
        self.size = storage.graph.shapes[self.layers[-1].output][1:]
        self.escaping = {storage.layers[n] for n in numbers if storage.last_reader[n] >= numbers.stop}
        self._axes: dict[tuple[int, int], Axis] = {}

        read: dict[Store, set[int]] = {}
        made: dict[Store, set[int]] = {}
        kept: dict[Store, set[int]] = {}
        for layer in self.layers:
            for name in layer.inputs:
                read.setdefault(storage.homes[name].store, set()).update(storage.homes[name].planes)
            home = storage.homes[layer.output]
            made.setdefault(home.store, set()).update(home.planes)
            kept.setdefault(home.store, set()).update(home.planes if layer in self.escaping else ())
        self.buffers = []
        for store in {**read, **made}:
            if store not in resident:
                inputs, outputs = read.get(store, set()), made.get(store, set())
                planes = range(min(inputs | outputs), max(inputs | outputs) + 1)
                self.buffers.append(Buffer(store, planes, runs(inputs - outputs), runs(kept.get(store, ()))))

    @property
    def splits_by_plane(self) -> bool:
        """One layer that works plane by plane, and no two of whose tensors share a buffer."""
        if len(self.kernels) > 1 or not self.kernels[0].by_plane:
            return False
        return len(self.buffers) == sum(map(self._buffered, {*self.layers[0].inputs, self.layers[0].output}))

    def source_pitch(self, layer: Node, columns: Axis) -> int:
        store = self.storage.homes[layer.inputs[0]].store
        return store.row_pitch(store.width if store in self.resident else columns.held_most[store])

    def _buffered(self, tensor: str) -> bool:
        return self.storage.homes[tensor].store not in self.resident

    def axis(self, axis: int, length: int) -> Axis:
        """The axis in tiles of this many of the last layer's outputs."""
        if (axis, length) not in self._axes:
            self._axes[axis, length] = self._cut(axis, length)
        return self._axes[axis, length]

    def _cut(self, axis: int, length: int) -> Axis:
        storage, shapes, size = self.storage, self.storage.graph.shapes, self.size[axis]
        starts = np.arange(0, size, length)
        tiles = np.array([starts, np.minimum(starts + length, size)])
        needed: dict[int, np.ndarray] = {}
        owned: dict[Store, np.ndarray] = {}
        held: dict[Store, np.ndarray] = {}
        for number, layer in reversed(list(zip(self.numbers, self.layers, strict=True))):
            store, extent = storage.homes[layer.output].store, shapes[layer.output][1 + axis]
            if layer in self.escaping:
                owned[store] = np.array([tiles[0] * extent // size, -(-tiles[1] * extent // size)])
                needed[number] = hull(needed.get(number), owned[store])
            held[store] = hull(held.get(store), needed[number])
            for name in layer.inputs:
                spans = input_spans(layer.op, axis, needed[number], shapes[name][1 + axis])
                held[storage.homes[name].store] = hull(held.get(storage.homes[name].store), spans)
                for maker in storage.makers[name]:
                    if maker in self.numbers:
                        needed[maker] = hull(needed.get(maker), spans)

        lengths = {store: spans[1] - spans[0] for store, spans in held.items()}
        tap_length, layer = 0, self.layers[0]
        if len(self.layers) == 1 and isinstance(layer.op, ops.Conv) and self.kernels[0].on_array:
            window, source = layer.op.window, storage.homes[layer.inputs[0]].store
            around = (length - 1) * window.stride[axis] + 1
            apart = source is not storage.homes[layer.output].store and self._buffered(layer.inputs[0])
            if apart and window.kernel[axis] > 1 and around < window.dilation[axis]:
                tap_length = around
                lengths[source] = np.minimum(lengths[source], around * window.kernel[axis])
        layers = [needed[number] for number in self.numbers]
        count = len(starts)
        return Axis(
            count,
            layers,
            owned,
            held,
            tap_length,
            [int((spans[1] - spans[0]).sum()) / count for spans in layers],
            {store: int(values.sum()) / count for store, values in lengths.items()},
            {store: int(values.max()) for store, values in lengths.items()},
        )

    def buffer_words(self, buffer: Buffer, rows: Axis, columns: Axis, slices: int) -> int:
        """With the planes in this many slices."""
        store, width = buffer.store, buffer.store.bytes_per_value
        planes = math.ceil(len(buffer.planes) / width / slices) * width
        return store.words(planes, rows.held_most[store], columns.held_most[store])

    def words(self, rows: Axis, columns: Axis, slices: int) -> int:
        return sum(self.buffer_words(buffer, rows, columns, slices) for buffer in self.buffers)

    def traffic(self, rows: Axis, columns: Axis) -> tuple[float, float]:
        """Words' worth of bus time that a tile loads and stores. A short row wastes part of its lines."""
        loads = stores = 0.0
        for buffer in self.buffers:
            store = buffer.store
            width = columns.held_mean[store] * store.pixel_bytes / WORD_BYTES + 3 * (columns.tiles > 1)
            loads += sum(map(len, buffer.loaded)) * rows.held_mean[store] * max(width, columns.held_mean[store])
            width = store.width / columns.tiles + 3 * (columns.tiles > 1)
            stores += sum(map(len, buffer.stored)) * math.ceil(store.height / rows.tiles) * width
        return loads, stores
