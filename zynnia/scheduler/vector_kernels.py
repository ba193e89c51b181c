"""Layers on the vector unit."""

from __future__ import annotations

import math
from abc import abstractmethod
from itertools import groupby, pairwise, product

import numpy as np

from zynnia.hardware.commands import LINE_WORDS, Mode, TableOwner, Unit, operand_record
from zynnia.hardware.devices import Device
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.ir.ops import ONE
from zynnia.ir.scaling import Scaling, pooling_weights, scaling_for
from zynnia.scheduler.balance import PartialAvgPool
from zynnia.scheduler.constants import CONSTANT_WORDS, TABLE_CYCLES, Constants
from zynnia.scheduler.footprints import input_rect, split
from zynnia.scheduler.kernel import Kernel, bytes_of
from zynnia.scheduler.lower import planes_for
from zynnia.scheduler.packing import pack_depthwise, pack_table
from zynnia.scheduler.tasks import Box, Rect, Task, View

PIPELINE_CYCLES = 32  # a command drains before the next one starts
COMMAND_CYCLES = 700
BAND_CYCLES = 1500
Fields = dict[str, int]


class VectorKernel(Kernel):
    """Cuts a rectangle into commands. A subclass says what one command computes."""

    by_plane = True
    most_planes = 256  # in one command

    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        self.grids = [graph.grids[name] for name in layer.inputs]
        # Comparisons and tables count from the lowest value, which is then also the padding.
        from_lowest = isinstance(layer.op, ops.MaxPool | ops.ArgMax | ops.Table)
        self.zeros = [grid.limits[0] if from_lowest else int(grid.padding[0]) for grid in self.grids]
        self.steps_per_tap = max(self.src_bytes)

    @abstractmethod
    def plane_cycles(self, height: float, width: float) -> float: ...

    @abstractmethod
    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None: ...

    def cycles(self, height: float, width: float) -> float:
        total = self.planes * self.plane_cycles(height, width)
        return total + PIPELINE_CYCLES * max(1, total / BAND_CYCLES)

    def emit(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        bands = split(rect[0], int(self.plane_cycles(*map(len, rect)) // BAND_CYCLES))
        for rows in max(bands, self.handover(rect), key=len):
            each = math.ceil(COMMAND_CYCLES / self.plane_cycles(len(rows), len(rect[1])))
            each = min(each + each % 2 * (each > 1), self.most_planes)  # the array makes planes in pairs
            for start in planes[::each]:
                self.command(constants, sources, dst, range(start, min(start + each, planes.stop)), (rows, rect[1]))

    @property
    def scaling(self) -> Scaling:
        """Values that are only moved come back from the 16-bit scale unchanged."""
        bits = self.grids[0].bits
        return self.layer.scaling or scaling_for(2.0 ** (bits - 16), bits, self.zeros[0])

    def operand(self, index: int, view: View, plane: int, rect: Rect, weight: int = 0) -> int:
        return operand_record(self.device).pack(
            base=view.at(plane * self.src_bytes[index], rect[0].start, rect[1].start),
            row_pitch=view.row_pitch,
            plane_pitch=view.plane_pitch,
            last_y=len(rect[0]) - 1,
            last_x=len(rect[1]) - 1,
            wide=self.src_bytes[index] == 2,
            zero=self.zeros[index] << 16 - self.grids[index].bits,
            weight=weight,
        )

    def source(self, index: int, view: View, planes: range, rect: Rect, weight: int = 0) -> tuple[int, Rect, Box]:
        """An operand that covers what the rectangle of outputs needs."""
        needed = input_rect(self.graph, self.layer, self.layer.inputs[index], rect)
        box = view.box(bytes_of(planes, self.src_bytes[index]), needed)
        return self.operand(index, view, planes.start, needed, weight), needed, box

    def clashes(self, reads: list[Box]) -> int:
        """Steps that take a cycle more because both operands lie in one bank."""
        return 0

    def add(self, constants: Constants, fields: Fields, reads: list[Box], dst: View, planes: range, rect: Rect) -> None:
        scaling = self.scaling
        limits, table = self.limits(constants, scaling)
        defaults = {
            "x_step": ONE,
            "y_step": ONE,
            "last_y": len(rect[0]) - 1,
            "last_x": len(rect[1]) - 1,
            "last_plane": len(planes) - 1,
            "dst": dst.at(planes.start * self.dst_bytes, rect[0].start, rect[1].start),
            "dst_x_step": rect[1].step,
            "dst_row_pitch": dst.row_pitch * rect[0].step,
            "dst_plane_pitch": dst.plane_pitch,
            "dst_wide": self.dst_bytes == 2,
            "shift": scaling.shift[0],
            "multiplier": scaling.multiplier[0],
            "leak": scaling.leak[0],
            "limits": limits,
        }
        cycles = len(planes) * self.plane_cycles(*map(len, rect)) + PIPELINE_CYCLES + self.clashes(reads)
        task = Task(Unit.VECTOR, self.layer.name, defaults | fields, round(cycles), pinned=fields["mode"] == Mode.TABLE)
        constants.tasks.add(task, reads + table, [dst.box(bytes_of(planes, self.dst_bytes), rect)])


def sampling(start: tuple[int, ...], step: tuple[int, ...], rect: Rect, needed: Rect) -> Fields:
    """Fixed-point positions of the first output within the operand, and their steps."""
    y, x = (start[axis] + step[axis] * rect[axis].start - needed[axis].start * ONE for axis in (0, 1))
    return {"y_start": y, "x_start": x, "y_step": step[0], "x_step": step[1]}


def window_sampling(window: ops.Window, rect: Rect, needed: Rect) -> Fields:
    return sampling(tuple(-pad * ONE for pad in window.pad), tuple(step * ONE for step in window.stride), rect, needed)


class WindowKernel(VectorKernel):
    """A 3x3 window through the line buffer: by itself, max pooling."""

    constant_steps = 0

    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        assert isinstance(layer.op, ops.Conv | ops.MaxPool)
        self.window = layer.op.window

    def columns(self, width: float) -> float:
        return (width - 1) * self.window.stride[1] + 3

    def plane_cycles(self, height: float, width: float) -> float:
        return (height + 1) * self.columns(width) + self.constant_steps + 1

    def emit(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        for columns in split(rect[1], math.ceil(len(rect[1]) / ((LINE_WORDS - 3) // self.window.stride[1]))):
            super().emit(constants, sources, dst, planes, (rect[0], columns))

    def prepare(self, constants: Constants, planes: range) -> tuple[Fields, list[Box]]:
        return {"mode": Mode.MAX3X3}, []

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        fields, held = self.prepare(constants, planes)
        operand, needed, box = self.source(0, sources[0], planes, rect)
        skip_rows, skip_columns = (stride == 2 for stride in self.window.stride)
        fields |= window_sampling(self.window, rect, needed)
        fields["y_start"] -= skip_rows * ONE  # then the first pass needs only its lower row
        fields |= {"a": operand, "b": operand, "x_step": ONE, "skip_rows": skip_rows, "skip_columns": skip_columns}
        fields |= {"last_y": len(rect[0]), "last_x": int(self.columns(len(rect[1]))) - 1}
        self.add(constants, fields, [*held, box], dst, planes, rect)


class DepthwiseKernel(WindowKernel):
    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        assert isinstance(layer.op, ops.Conv)
        self.constants = pack_depthwise(layer.op, self.scaling)
        self.constant_steps = self.constants.shape[1] // 2
        self.most_planes = CONSTANT_WORDS // 4 // self.constants.shape[1] & ~1

    def prepare(self, constants: Constants, planes: range) -> tuple[Fields, list[Box]]:
        self.limits(constants, self.scaling)  # a table passes through the same ring, so it goes first
        words = self.constants[planes.start : planes.stop]
        held = constants.fetch(constants.others, self.layer.name, (self.layer.output, planes), words)
        return {"mode": Mode.CONV3X3, "constants": held[0].start}, held


class PoolKernel(VectorKernel):
    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        assert isinstance(layer.op, ops.MaxPool | ops.AvgPool)
        self.op = layer.op
        if isinstance(self.op, ops.AvgPool):
            size = graph.shapes[layer.output][1:]
            self.weights = pooling_weights(self.op.whole if isinstance(self.op, PartialAvgPool) else self.op, *size)
            self.counts = [self.op.counts(axis, size[axis]) for axis in (0, 1)]

    def plane_cycles(self, height: float, width: float) -> float:
        rows, columns = self.op.window.kernel
        return height * width * max(rows * math.ceil(columns / 2) * self.steps_per_tap, self.dst_bytes) + 1

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        parts = [(rect, 0)]
        if isinstance(self.op, ops.AvgPool):  # a command has one divisor
            runs = [[list(run) for _, run in groupby(rect[axis], self.counts[axis].__getitem__)] for axis in (0, 1)]
            parts = [
                ((range(y[0], y[-1] + 1), range(x[0], x[-1] + 1)), self.weights[y[0], x[0]]) for y, x in product(*runs)
            ]
        for part, weight in parts:
            operand, needed, box = self.source(0, sources[0], planes, part, weight)
            fields = {"mode": Mode.SUM if weight else Mode.MAX, "a": operand, "b": operand}
            fields |= {"last_ky": self.op.window.kernel[0] - 1, "last_kx": self.op.window.kernel[1] - 1}
            self.add(constants, fields | window_sampling(self.op.window, part, needed), [box], dst, planes, part)


class ResizeKernel(VectorKernel):
    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        assert isinstance(layer.op, ops.Resize)
        self.op = layer.op

    def plane_cycles(self, height: float, width: float) -> float:
        return height * width * max((1 + self.op.bilinear) * self.steps_per_tap, self.dst_bytes) + 1

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        operand, needed, box = self.source(0, sources[0], planes, rect, weight=1)
        fields = {
            "mode": Mode.BILINEAR if self.op.bilinear else Mode.SUM,
            "a": operand,
            "b": operand,
            "clamp": 1,
        }
        fields |= dict.fromkeys(("last_ky", "last_kx"), self.op.bilinear)
        self.add(constants, fields | sampling(self.op.start, self.op.step, rect, needed), [box], dst, planes, rect)


class ElementKernel(VectorKernel):
    """Add and Mul."""

    def clashes(self, reads: list[Box]) -> int:
        if len(self.layer.inputs) < 2 or reads[0].shape != reads[1].shape:
            return 0
        a, b = (box.addresses() for box in reads)
        return int(np.sum((a - b) % self.device.banks == 0))

    def plane_cycles(self, height: float, width: float) -> float:
        return height * width * max(self.steps_per_tap, self.dst_bytes) + 1

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        op = self.layer.op
        mode, weights = (Mode.ADD, op.weights) if isinstance(op, ops.Add) else (Mode.PRODUCT, (0, 0))
        (a, _, a_box), (b, _, b_box) = (self.source(n, sources[n], planes, rect, int(weights[n])) for n in (0, 1))
        # Clamping spreads an operand of one pixel over the rectangle.
        self.add(constants, {"mode": mode, "a": a, "b": b, "clamp": 1}, [a_box, b_box], dst, planes, rect)


class TableKernel(ElementKernel):
    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        assert isinstance(layer.op, ops.Table)
        self.entries = pack_table(layer.op)

    def cycles(self, height: float, width: float) -> float:
        return super().cycles(height, width) + TABLE_CYCLES

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        _, table = constants.fetch_table(TableOwner.BLEND, self.layer.name, [self.entries])
        operand, _, box = self.source(0, sources[0], planes, rect, weight=256)
        self.add(constants, {"mode": Mode.TABLE, "a": operand, "b": operand}, [box, table], dst, planes, rect)


class DepthToSpaceKernel(ElementKernel):
    """A copy for each place in the block, written with a stride."""

    by_plane = False

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        assert isinstance(self.layer.op, ops.DepthToSpace)
        block = self.layer.op.block
        for phase, offsets in enumerate(product(*map(range, block))):
            rows, columns = (
                span[(at - span.start) % size :: size] for span, at, size in zip(rect, offsets, block, strict=True)
            )
            if rows and columns:
                shifted = range(planes.start + phase * self.planes, planes.stop + phase * self.planes)
                hull = (range(rows[0], rows[-1] + 1), range(columns[0], columns[-1] + 1))
                operand, _, box = self.source(0, sources[0], shifted, hull, weight=1)
                self.add(
                    constants,
                    {"mode": Mode.SUM, "a": operand, "b": operand},
                    [box],
                    dst,
                    planes,
                    (rows, columns),
                )


class ReflectKernel(ElementKernel):
    """A copy for the middle and for each edge and corner, which are read backwards."""

    def runs(self, axis: int, span: range) -> list[tuple[range, int]]:
        """The parts of a span of outputs, each with its direction through the input."""
        op = self.layer.op
        assert isinstance(op, ops.Reflect)
        cuts = np.clip([op.pad[axis], op.pad[axis] + op.size[axis]], span.start, span.stop).tolist()
        parts = (range(*ends) for ends in pairwise([span.start, *cuts, span.stop]))
        return [(part, direction) for part, direction in zip(parts, (-1, 1, -1), strict=True) if part]

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        for (rows, down), (columns, across) in product(self.runs(0, rect[0]), self.runs(1, rect[1])):
            operand, _, box = self.source(0, sources[0], planes, (rows, columns), weight=1)
            fields = {"mode": Mode.SUM, "a": operand, "b": operand, "y_step": down * ONE, "x_step": across * ONE}
            fields |= {
                "y_start": (down < 0) * (len(rows) - 1) * ONE,
                "x_start": (across < 0) * (len(columns) - 1) * ONE,
            }
            self.add(constants, fields, [box], dst, planes, (rows, columns))


class ArgMaxKernel(VectorKernel):
    """A window down the planes: the command's rows are the tensor's planes, and it runs on one row."""

    by_plane = False

    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        self.channels = graph.shapes[layer.inputs[0]][0]

    def plane_cycles(self, height: float, width: float) -> float:
        return height * (width * planes_for(self.channels) * self.steps_per_tap + PIPELINE_CYCLES)

    def command(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        src, inputs = sources[0], range(planes_for(self.channels))
        for y in rect[0]:
            row = (range(y, y + 1), rect[1])
            turned = View(
                src.space,
                src.at(0, y, rect[1].start),
                (inputs, rect[1]),
                src.plane_pitch * self.src_bytes[0],
                src.plane_pitch,
            )
            operand = self.operand(0, turned, 0, turned.rect)
            fields = {
                "mode": Mode.ARGMAX,
                "a": operand,
                "b": operand,
                "last_ky": inputs[-1],
                "last_channel": self.channels - 1,
            }
            self.add(constants, fields, [src.box(bytes_of(inputs, self.src_bytes[0]), row)], dst, planes, row)
