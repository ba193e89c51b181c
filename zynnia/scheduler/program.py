"""Schedules a quantised graph for a device."""

from __future__ import annotations

from dataclasses import dataclass

from zynnia.hardware.commands import WAIT, Unit, command_record, unit_count
from zynnia.hardware.devices import Device
from zynnia.hardware.registers import Region
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node, Port
from zynnia.scheduler import vector_kernels
from zynnia.scheduler.array_kernel import ArrayKernel
from zynnia.scheduler.balance import (
    CentreTap,
    MappedScaling,
    PartialAvgPool,
    balance,
    fits_conv3x3,
    fits_max3x3,
    is_depthwise,
)
from zynnia.scheduler.constants import CONSTANT_WORDS
from zynnia.scheduler.kernel import Kernel
from zynnia.scheduler.lower import lower
from zynnia.scheduler.planner import Planner
from zynnia.scheduler.search import search
from zynnia.scheduler.storage import Storage
from zynnia.scheduler.timeline import Slot

TABLES_AHEAD = 3
KERNELS: dict[type, type[Kernel]] = {
    ops.Conv: ArrayKernel,
    ops.MaxPool: vector_kernels.PoolKernel,
    ops.AvgPool: vector_kernels.PoolKernel,
    PartialAvgPool: vector_kernels.PoolKernel,
    ops.Resize: vector_kernels.ResizeKernel,
    ops.Reflect: vector_kernels.ReflectKernel,
    ops.Add: vector_kernels.ElementKernel,
    ops.Mul: vector_kernels.ElementKernel,
    ops.Table: vector_kernels.TableKernel,
    ops.DepthToSpace: vector_kernels.DepthToSpaceKernel,
    ops.ArgMax: vector_kernels.ArgMaxKernel,
}


@dataclass(frozen=True)
class Program:
    device: Device
    commands: bytes
    constants: bytes
    region_bytes: dict[Region, int]
    input_offsets: list[int]  # of each port in its region
    output_offsets: list[int]
    estimated_cycles: int
    timeline: list[Slot]  # of the commands, as estimated


def kernel_for(graph: Graph, layer: Node, device: Device) -> Kernel:
    if fits_conv3x3(graph, layer):
        kernel = vector_kernels.DepthwiseKernel(graph, layer, device)
        kernel.stand_in = None if isinstance(layer.op, CentreTap) else ArrayKernel(graph, layer, device)
        return kernel
    if fits_max3x3(graph, layer, device):
        return vector_kernels.WindowKernel(graph, layer, device)
    return KERNELS[type(layer.op)](graph, layer, device)


def make_kernels(storage: Storage, device: Device) -> list[Kernel]:
    kernels = [kernel_for(storage.graph, layer, device) for layer in storage.layers]
    for kernel in kernels:
        if kernel.on_array and not is_depthwise(kernel.layer.op):
            for maker in (kernels[number] for number in storage.makers[kernel.layer.inputs[0]]):
                if not maker.on_array and maker.gains_from_bands():
                    maker.hands_over = kernel.hands_over = True
    following: tuple[bytes, ...] = ()
    for kernel in reversed(kernels):
        if kernel.on_array and isinstance(kernel.layer.scaling, MappedScaling):
            kernel.next_tables, following = following, (kernel.layer.scaling.entries, *following)[:TABLES_AHEAD]
    return kernels


def encode(slots: list[Slot], device: Device) -> bytes:
    """Each command is followed by a wait for each unit that it needs more of than its unit had seen."""
    stream = bytearray()
    given = [0] * unit_count(device)
    seen = [given.copy() for _ in given]
    places: dict[int, tuple[int, int]] = {}
    for slot in slots:
        task, known, waits = slot.task, seen[slot.unit], {}
        if task.unit == Unit.VECTOR:  # it finishes one command before it starts the next
            known[slot.unit] = given[slot.unit]
        for unit, count in sorted(places[earlier] for earlier in task.after):
            if count > known[unit]:
                waits[unit] = known[unit] = count
        record = command_record(device, task.unit)
        stream += record.sealed(record.pack(unit=slot.unit, waits=len(waits), **task.fields))
        for unit, count in waits.items():
            stream += WAIT.sealed(WAIT.pack(unit=unit, count=count))
        given[slot.unit] += 1
        places[slot.number] = (slot.unit, given[slot.unit])
    return bytes(stream)


def schedule(graph: Graph, device: Device, capacity: int | None = None) -> Program:
    """A capacity, in words, keeps tensors to part of the buffer, so that small ones are tiled too."""
    capacity = capacity or device.activation_words - CONSTANT_WORDS
    lowered = balance(lower(graph), device)
    storage = Storage(lowered, device)
    best = search(Planner(storage, make_kernels(storage, device), device, capacity))
    emitter, slots = best.emitter, best.slots

    def offset(port: Port) -> int:
        home = storage.homes[port.tensor]
        return emitter.places[home.store].offset + home.planes.start * home.store.memory_bytes // home.store.planes

    inputs, outputs = [list(map(offset, ports)) for ports in (lowered.inputs, lowered.outputs)]
    constants = bytes(emitter.constants.data)
    sizes = emitter.sizes | {Region.CONSTANTS: len(constants)}
    return Program(device, encode(slots, device), constants, sizes, inputs, outputs, round(best.cycles), slots)
