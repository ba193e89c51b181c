"""What the array's and the vector unit's layers have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from zynnia.hardware.commands import LIMITS, TableOwner
from zynnia.hardware.devices import Device
from zynnia.ir.graph import Graph, Node
from zynnia.ir.scaling import Scaling
from zynnia.scheduler.balance import MappedScaling
from zynnia.scheduler.batches import handover_bands
from zynnia.scheduler.constants import Constants
from zynnia.scheduler.lower import planes_for
from zynnia.scheduler.tasks import Box, Rect, View


class Kernel(ABC):
    """Turns one layer into tasks, for any rectangle of its output."""

    on_array = False
    by_plane = False  # an output plane needs only the same plane of its inputs
    weight_rows = 0
    stand_in: Kernel | None = None  # on the array, to take the last planes when the vector unit is behind
    next_tables: tuple[bytes, ...] = ()  # of the layers that follow on the same unit
    hands_over = False  # on either side of a step from the vector unit to a dense layer

    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        self.graph, self.layer, self.device = graph, layer, device
        self.planes = planes_for(graph.shapes[layer.output][0])  # of eight channels, whatever their width
        self.src_bytes = [graph.grids[name].bits // 8 for name in layer.inputs]
        self.dst_bytes = graph.grids[layer.output].bits // 8

    def wrap_waste(self, width: int, pitch: int) -> float:
        """How much longer it takes than `cycles` says, on rows of this width whose source has this pitch."""
        return 1.0

    def gains_from_bands(self) -> bool:
        """Whether working in bands adds little to its time."""
        _, height, width = self.graph.shapes[self.layer.output]
        return self.cycles(height, width) > 1000 and 3 * self.cycles(height / 3, width) < 1.3 * self.cycles(
            height, width
        )

    def handover(self, rect: Rect) -> list[range]:
        """Tiles overlap one another; a tensor that is done whole needs bands for that."""
        whole = tuple(map(len, rect)) == self.graph.shapes[self.layer.output][1:]
        return handover_bands(rect[0], len(rect[1]), self.device) if self.hands_over and whole else [rect[0]]

    def limits(self, constants: Constants, scaling: Scaling) -> tuple[int, list[Box]]:
        """The command's limits field, and the table that it reads, if any."""
        fields = {"zero": scaling.zero, "low": scaling.low, "high": scaling.high, "leaky": scaling.leaky}
        if not isinstance(scaling, MappedScaling):
            return LIMITS.pack(**fields), []
        owner = TableOwner.ARRAY_OUTPUT if self.on_array else TableOwner.VECTOR_OUTPUT
        entries = [np.frombuffer(table, np.uint8).astype(np.uint64) for table in (scaling.entries, *self.next_tables)]
        number, table = constants.fetch_table(owner, self.layer.name, entries)
        return LIMITS.pack(**fields, mapped=1, table_number=number), [table]

    @abstractmethod
    def cycles(self, height: float, width: float) -> float:
        """About how long all planes of such a rectangle take."""

    @abstractmethod
    def emit(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None: ...


def bytes_of(planes: range, width: int) -> range:
    """The stored planes of these eights of channels."""
    return range(planes.start * width, planes.stop * width)
