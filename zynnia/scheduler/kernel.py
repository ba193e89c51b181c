"""What the array's and the vector unit's layers have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

from zynnia.hardware.commands import LIMITS
from zynnia.hardware.devices import Device
from zynnia.ir.graph import Graph, Node
from zynnia.ir.scaling import Scaling
from zynnia.scheduler.lower import planes_for
from zynnia.scheduler.tasks import Rect, View
from zynnia.scheduler.transfers import Constants


def limits_field(scaling: Scaling) -> int:
    return LIMITS.pack(zero=scaling.zero, low=scaling.low, high=scaling.high, leaky=scaling.leaky)


class Kernel(ABC):
    """Turns one layer into tasks, for any rectangle of its output."""

    on_array = False
    by_plane = False  # an output plane needs only the same plane of its inputs
    weight_rows = 0

    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        self.graph, self.layer, self.device = graph, layer, device
        self.planes = planes_for(graph.shapes[layer.output][0])  # of eight channels, whatever their width
        self.src_bytes = [graph.grids[name].bits // 8 for name in layer.inputs]
        self.dst_bytes = graph.grids[layer.output].bits // 8

    @abstractmethod
    def cycles(self, height: float, width: float) -> float:
        """About how long all planes of such a rectangle take."""

    @abstractmethod
    def emit(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None: ...


def bytes_of(planes: range, width: int) -> range:
    """The stored planes of these eights of channels."""
    return range(planes.start * width, planes.stop * width)
