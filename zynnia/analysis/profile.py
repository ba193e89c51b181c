"""Where a frame's cycles go, layer by layer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from zynnia.hardware.commands import Unit, unit_count
from zynnia.network import Network
from zynnia.progress import working
from zynnia.runtime.driver import Driver
from zynnia.runtime.simulator.backend import Simulator
from zynnia.scheduler.timeline import Slot


@dataclass
class LayerProfile:
    """Layers overlap. A cycle goes to the array's layer, else the vector unit's, else the next to start."""

    name: str
    macs: int = 0
    bytes_moved: int = 0  # over the bus, in whole lines
    array_cycles: int = 0
    vector_cycles: int = 0  # while the array waited
    memory_cycles: int = 0  # while both waited

    @property
    def cycles(self) -> int:
        return self.array_cycles + self.vector_cycles + self.memory_cycles

    @property
    def waited_for(self) -> str:
        """What took most of its time."""
        shares = {"array": self.array_cycles, "vector unit": self.vector_cycles, "memory": self.memory_cycles}
        return max(shares, key=shares.__getitem__) if self.cycles else ""


def measured_timeline(network: Network) -> list[Slot]:
    """The commands' real times on the RTL. They do not depend on the input's values."""
    graph, program = network.graph, network.program
    simulator = Simulator(program.device)
    blank = {port.tensor: np.zeros(graph.shapes[port.tensor], np.int16) for port in graph.inputs}
    with working("Simulating a frame"):
        total = Driver(simulator, graph, program).run(blank).cycles or 0
    events = simulator.take_events()
    cycles = events["cycle"].astype(np.int64) - events["cycle"][-1] + total
    times = {
        unit: zip(*(cycles[events[kind] >> unit & 1 == 1] for kind in ("started", "done")), strict=True)
        for unit in range(unit_count(program.device))
    }
    return [
        replace(slot, start=start, finish=finish)
        for slot in program.timeline
        for start, finish in [next(times[slot.unit])]
    ]


def profile(network: Network, on: Literal["estimate", "sim"] = "estimate") -> list[LayerProfile]:
    graph = network.graph
    timeline = measured_timeline(network) if on == "sim" else network.program.timeline
    layers = {node.name: LayerProfile(node.name) for node in graph.nodes}
    for node in graph.nodes:
        layers[node.name].macs += graph.macs(node)
    for slot in timeline:
        layers.setdefault(slot.task.layer, LayerProfile(slot.task.layer)).bytes_moved += slot.task.bus_bytes

    # Between two neighbouring moments, nothing starts or finishes.
    moments = np.unique([0, *(round(time) for slot in timeline for time in (slot.start, slot.finish))])
    work = sorted((s for s in timeline if s.task.unit in (Unit.ARRAY, Unit.VECTOR)), key=lambda slot: slot.start)
    owners = np.searchsorted([round(slot.start) for slot in work], moments[1:]).clip(max=len(work) - 1)
    busy = np.zeros(len(owners), bool)
    for unit in (Unit.VECTOR, Unit.ARRAY):
        for number, slot in reversed(list(enumerate(work))):
            if slot.task.unit == unit:
                span = slice(*np.searchsorted(moments, [round(slot.start), round(slot.finish)]))
                owners[span], busy[span] = number, True
    for owner, active, length in zip(owners, busy, np.diff(moments).tolist(), strict=True):
        layer = layers[work[owner].task.layer]
        if not active:
            layer.memory_cycles += length
        elif work[owner].unit == Unit.ARRAY:
            layer.array_cycles += length
        else:
            layer.vector_cycles += length
    return list(layers.values())
