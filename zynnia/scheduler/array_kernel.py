"""Convolution on the array: dense, grouped, and depthwise of any shape that conv3x3 does not take."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zynnia.errors import ModelError
from zynnia.hardware.commands import GROUP_BITS, Unit
from zynnia.hardware.devices import LANES, Device
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.scheduler.balance import is_depthwise
from zynnia.scheduler.batches import batch_sizes, full_batch, stacked_rows, wrap_waste
from zynnia.scheduler.constants import Constants
from zynnia.scheduler.footprints import unclipped
from zynnia.scheduler.kernel import Kernel, bytes_of
from zynnia.scheduler.packing import Group, as_words, pack_diagonals, pack_groups
from zynnia.scheduler.tasks import Rect, Task, View

# Small commands let the next layer start early and free their weights soon; large ones cost less to fetch.
COMMAND_CYCLES = 256
BAND_CYCLES = 2048
CHUNK_ROWS = 128


@dataclass(frozen=True)
class Chunk:
    """Groups that one command can run: alike but for a fixed step through the input planes."""

    first: int
    groups: list[Group]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([group.rows for group in self.groups])

    def within(self, numbers: range) -> Chunk:
        start, stop = max(numbers.start - self.first, 0), max(numbers.stop - self.first, 0)
        return Chunk(self.first + start, self.groups[start:stop])

    @property
    def plane_step(self) -> int:
        return self.groups[1].planes.start - self.groups[0].planes.start if len(self.groups) > 1 else 0

    @property
    def input_planes(self) -> range:
        return range(min(g.planes.start for g in self.groups), max(g.planes.stop for g in self.groups))


class ArrayKernel(Kernel):
    on_array = True

    def __init__(self, graph: Graph, layer: Node, device: Device) -> None:
        super().__init__(graph, layer, device)
        assert isinstance(layer.op, ops.Conv) and layer.scaling
        self.op, self.scaling = layer.op, layer.scaling
        self.diagonal, self.stacked, wide = is_depthwise(self.op), stacked_rows(self.op, device), self.src_bytes[0] == 2
        self.by_plane = self.diagonal
        self.group_planes = 1 if self.diagonal else device.outputs // LANES
        if self.diagonal:
            groups = pack_diagonals(self.op, self.scaling, device.outputs, wide, self.stacked)
        else:
            groups = pack_groups(self.op, self.scaling, device.outputs, wide)
        self.weight_rows = sum(len(group.rows) for group in groups)
        self.step_counts = Counter(group.steps * self.src_bytes[0] for group in groups)
        if (rows := max(len(group.rows) for group in groups)) > device.weight_rows:
            raise ModelError(
                f"{layer.name}: each output needs {rows * LANES:,} bytes of weights, and the {device.name} holds "
                f"{device.weight_rows * LANES:,}. Pool before this layer, or give it fewer inputs."
            )
        self.chunks = self._chunk(groups)

    def _chunk(self, groups: list[Group]) -> list[Chunk]:
        _, height, width = self.graph.shapes[self.layer.output]
        runs = [[groups[0]]]
        for group in groups[1:]:
            run = runs[-1]
            step = group.planes.start - run[-1].planes.start
            alike = group.steps == run[0].steps and (len(run) == 1 or step == run[1].planes.start - run[0].planes.start)
            short = len(run) * self._group_cycles(group.steps, height, width) < COMMAND_CYCLES
            if alike and short and (len(run) + 1) * len(group.rows) <= CHUNK_ROWS and len(run) < 1 << GROUP_BITS:
                run.append(group)
            else:
                runs.append([group])
        firsts = np.cumsum([0] + [len(run) for run in runs]).tolist()
        return [Chunk(first, run) for first, run in zip(firsts, runs, strict=False)]

    def _group_cycles(self, steps: int, height: float, width: float) -> float:
        pixels = math.ceil(height / self.stacked) * width if self.stacked > 1 else height * width
        batch = full_batch(self.op.window.stride[1], self.device)
        return max(math.ceil(pixels / batch) * steps, pixels * self.dst_bytes) + 1

    def cycles(self, height: float, width: float) -> float:
        return sum(count * self._group_cycles(steps, height, width) for steps, count in self.step_counts.items())

    def emit(self, constants: Constants, sources: list[View], dst: View, planes: range, rect: Rect) -> None:
        self.emit_window(constants, sources[0], dst, planes, rect, self.op.window)

    def wrap_waste(self, width: int, pitch: int) -> float:
        stride_y, stride_x = self.op.window.stride
        drain_bound = max(self.step_counts) < self.device.pixels
        return (
            1.0
            if drain_bound
            else wrap_waste(width, stride_x, pitch * stride_y * self.stacked % self.device.banks, self.device)
        )

    def bands(self, steps: int, rect: Rect) -> list[range]:
        """Bands of rows, each a whole number of batches where that is possible."""
        unit = self.stacked * self.device.pixels // math.gcd(self.device.pixels, len(rect[1]))
        wanted = BAND_CYCLES / self._group_cycles(steps, *map(len, rect)) * len(rect[0])
        if wanted * 2 > len(rect[0]):
            return self.handover(rect)
        starts = rect[0][:: unit * math.ceil(wanted / unit)]
        return [range(start, min(start + starts.step, rect[0].stop)) for start in starts]

    def emit_window(
        self, constants: Constants, src: View, dst: View, planes: range, rect: Rect, window: ops.Window
    ) -> None:
        """The window differs from the layer's own when the source holds only the taps of a dilated kernel."""
        bands = self.bands(max(self.step_counts), rect)
        limits, table = self.limits(constants, self.scaling)
        chunks = (
            [part for chunk in self.chunks if (part := chunk.within(planes)).groups] if self.by_plane else self.chunks
        )
        # Band by band lets a neighbouring layer follow, but only if the weights stay on chip meanwhile.
        rounds = [[band] for band in bands] if self.weight_rows <= self.device.weight_rows // 2 else [bands]
        for some_bands in rounds:
            for chunk in chunks:
                key = (self.layer.output, chunk.first, len(chunk.groups))
                weights = constants.fetch(constants.weights, self.layer.name, key, chunk.rows)
                for rows in some_bands:
                    task, read, made = self._task(chunk, weights[0].start, src, dst, (rows, rect[1]), window)
                    task.fields["limits"] = limits
                    reads = [*weights, *table, src.box(bytes_of(chunk.input_planes, self.src_bytes[0]), read)]
                    constants.tasks.add(task, reads, [dst.box(bytes_of(made, self.dst_bytes), (rows, rect[1]))])

    def _task(
        self, chunk: Chunk, weights: int, src: View, dst: View, rect: Rect, window: ops.Window
    ) -> tuple[Task, Rect, range]:
        group, per_group = chunk.groups[0], self.group_planes
        planes = range(chunk.first * per_group, min((chunk.first + len(chunk.groups)) * per_group, self.planes))
        spans = [unclipped(ops.MaxPool(window), axis, span.start, span.stop) for axis, span in enumerate(rect)]
        (y, _), (x, _) = spans
        rows, columns = (
            range(max(start, held.start), min(stop, held.stop)) or held[:1]
            for (start, stop), held in zip(spans, src.rect, strict=True)
        )
        height, stride = -(-len(rect[0]) // self.stacked), window.stride[0] * self.stacked
        last_words = (len(rect[0]) - 1) % self.stacked if self.diagonal else (len(planes) - 1) % per_group
        dst_step = dst.plane_pitch * self.dst_bytes
        padding = np.resize(self.graph.grids[self.layer.inputs[0]].padding, LANES)
        fields = {
            "src": src.at(group.planes.start * self.src_bytes[0], y, x),
            "src_x": x - src.rect[1].start,
            "src_y": y - src.rect[0].start,
            "src_width": len(src.rect[1]),
            "src_height": rows.stop - src.rect[0].start,
            "src_row_step": src.row_pitch * stride,
            "src_tap_row_step": src.row_pitch * window.dilation[0],
            "src_plane_pitch": src.plane_pitch,
            "src_group_step": src.plane_pitch * chunk.plane_step * self.src_bytes[0],
            "stride_y": stride,
            "stride_x": window.stride[1],
            "dilation_y": window.dilation[0],
            "dilation_x": window.dilation[1],
            "last_ky": window.kernel[0] - 1 + stride - window.stride[0],
            "last_kx": window.kernel[1] - 1,
            "last_plane": len(group.planes) - 1,
            "last_y": height - 1,
            "last_x": len(rect[1]) - 1,
            "last_group": len(chunk.groups) - 1,
            "words": (1 << (self.stacked if self.diagonal else per_group)) - 1,
            "last_words": (2 << last_words) - 1,
            "weights": weights,
            "group_rows": len(group.rows),
            "dst": dst.at(planes.start * self.dst_bytes, rect[0].start, rect[1].start),
            "dst_row_pitch": dst.row_pitch * self.stacked,
            "dst_word_step": dst.row_pitch if self.diagonal else dst_step,
            "dst_group_step": dst_step * per_group,
            "diagonal": self.diagonal,
            "dst_plane_pitch": dst.plane_pitch,
            "src_wide": self.src_bytes[0] == 2,
            "weights_wide": self.op.weight.dtype == np.int16,
            "dst_wide": self.dst_bytes == 2,
            "pad": int(as_words(padding >> 8 * (self.src_bytes[0] - 1))),
            "pad_low": int(padding[0] & 0xFF ^ 0x80),
        }
        row_step = fields["src_row_step"] % self.device.banks
        sizes = batch_sizes(height, len(rect[1]), window.stride[1], row_step, self.device)
        steps = group.steps * self.src_bytes[0]
        each = sum(count * max(steps, size * self.dst_bytes) for size, count in sizes.items())
        cycles = len(chunk.groups) * max(each + 1 + self.scaling.leaky, min(steps, 8) + 17)
        return Task(Unit.ARRAY, self.layer.name, fields, cycles), (rows, columns), planes
