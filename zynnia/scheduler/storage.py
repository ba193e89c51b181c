"""Where tensors live.

A tensor is a run of planes in a store. A plane is rows of words of eight channels; a 16-bit tensor
has a plane of high bytes, then one of low bytes, for each eight channels.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from zynnia.hardware.devices import LANES, Device
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node, Shape
from zynnia.scheduler.balance import fits_conv3x3, fits_max3x3
from zynnia.scheduler.batches import Reader, stacked_rows
from zynnia.scheduler.lower import planes_for
from zynnia.scheduler.tasks import Rect


@dataclass(eq=False)
class Store:
    name: str
    planes: int
    height: int
    width: int
    bytes_per_value: int
    first_use: int = -1  # layer numbers
    last_use: int = -1
    is_input: bool = False
    is_output: bool = False
    pixel_bytes: int = LANES  # in memory; fewer for a packed input
    odd_rows: bool = False  # on chip, rows must start in different banks
    reader: Reader | None = None

    def row_pitch(self, width: int) -> int:
        return self.reader.best_pitch(width, self.odd_rows) if self.reader else width | self.odd_rows

    def plane_pitch(self, height: int, width: int) -> int:
        """Odd, so that the array writes the planes of a pixel to different banks."""
        return height * self.row_pitch(width) | 1

    def words(self, planes: int, height: int, width: int) -> int:
        """Odd too, so that neighbours, which an Add may read together, start in different banks."""
        return planes * self.plane_pitch(height, width) | 1

    @property
    def rect(self) -> Rect:
        return range(self.height), range(self.width)

    @cached_property
    def chip_words(self) -> int:
        return self.words(self.planes, self.height, self.width)

    @property
    def memory_bytes(self) -> int:
        return self.planes * self.height * self.width * self.pixel_bytes


@dataclass(frozen=True)
class Home:
    store: Store
    planes: range


def pixel_bytes(shape: Shape, bits: int) -> int:
    """An input of few 8-bit channels is packed HWC, as a camera gives it."""
    return min(shape[0], LANES) if bits == 8 else LANES


class Storage:
    """The layers that do work, in order, and the home of every tensor."""

    def __init__(self, graph: Graph, device: Device) -> None:
        self.graph = graph
        self.layers = [node for node in graph.nodes if not isinstance(node.op, ops.Concat | ops.Gather)]
        self.homes: dict[str, Home] = {}
        self._place_tensors()
        self.stores = list(dict.fromkeys(home.store for home in self.homes.values()))
        for index, layer in enumerate(self.layers):
            for store in self.touched(layer):
                store.first_use, store.last_use = index if store.first_use < 0 else store.first_use, index
            self._suit_layout(layer, device)
        self.makers: dict[str, list[int]] = {}  # the layers that write part of a tensor
        # The host counts as one past the last layer, and as the reader of what nobody reads.
        self.last_reader = [len(self.layers)] * len(self.layers)
        self._link_layers()
        for port in graph.inputs:
            store = self.homes[port.tensor].store
            store.is_input = True
            store.pixel_bytes = pixel_bytes(graph.shapes[port.tensor], graph.grids[port.tensor].bits)
        for port in graph.outputs:
            self.homes[port.tensor].store.is_output = True

    def planes(self, tensor: str, channels: int | None = None) -> int:
        channels = self.graph.shapes[tensor][0] if channels is None else channels
        return planes_for(channels) * self.graph.grids[tensor].bits // 8

    def touched(self, layer: Node) -> set[Store]:
        return {self.homes[name].store for name in (*layer.inputs, layer.output)}

    def _suit_layout(self, layer: Node, device: Device) -> None:
        op, source, result = layer.op, self.homes[layer.inputs[0]].store, self.homes[layer.output].store
        if fits_conv3x3(self.graph, layer) or fits_max3x3(self.graph, layer, device):
            assert isinstance(op, ops.Conv | ops.MaxPool)
            source.odd_rows |= op.window.stride[0] == 2  # it reads two rows at once
        if not isinstance(op, ops.Conv):
            return
        stacked = stacked_rows(op, device)
        result.odd_rows |= stacked > 1  # it writes several rows at once
        if source.reader is None or op.window.reach(1) > source.reader.window.reach(1):
            source.reader = Reader(device, op.window.stride[0] * stacked, op.window, (source.width, result.width))

    def _place_tensors(self) -> None:
        inside: dict[str, tuple[str, int]] = {}
        for node in self.graph.nodes:
            if isinstance(node.op, ops.Concat):
                offset = 0
                for name in node.inputs:
                    inside[name], offset = (node.output, offset), offset + self.planes(name)
            elif isinstance(node.op, ops.Gather):
                inside[node.output] = (node.inputs[0], self.planes(node.output, int(node.op.channels[0])))
        stores = {
            name: Store(name, self.planes(name), *shape[1:], self.graph.grids[name].bits // 8)
            for name, shape in self.graph.shapes.items()
            if name not in inside
        }
        for name in self.graph.shapes:
            root, offset = name, 0
            while root in inside:
                root, offset = inside[root][0], offset + inside[root][1]
            self.homes[name] = Home(stores[root], range(offset, offset + self.planes(name)))

    def _link_layers(self) -> None:
        made: dict[Store, list[int]] = {store: [] for store in self.stores}
        for number, layer in enumerate(self.layers):
            made[self.homes[layer.output].store].append(number)
        for name, home in self.homes.items():
            parts = ((number, self.homes[self.layers[number].output].planes) for number in made[home.store])
            self.makers[name] = [
                n for n, part in parts if part.start < home.planes.stop and home.planes.start < part.stop
            ]
        uses = [(number, name) for number, layer in enumerate(self.layers) for name in layer.inputs]
        for number, name in [*uses, *((len(self.layers), port.tensor) for port in self.graph.outputs)]:
            for maker in self.makers[name]:
                self.last_reader[maker] = number
