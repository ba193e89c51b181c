"""Quantised layers with random constants, run on one unit as the scheduler compiles them."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch

from tb.common.bench import DEVICE
from tb.common.fields import random_values, unpack
from tb.common.streams import SEED
from tb.common.sums import load_table
from tb.common.transfers import loaded_bytes, pixels
from zynnia.golden.model import node_sums, run_node
from zynnia.hardware.commands import HEADER, LIMITS, WAIT, TableOwner, Unit, command_record, operand_record
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.numbers import TABLE_SEGMENTS
from zynnia.hardware.registers import Region
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node, Port
from zynnia.ir.scaling import scaling_for
from zynnia.runtime.layout import from_planes, input_bytes
from zynnia.scheduler.program import schedule

LARGEST_WIDE_WEIGHT = 127 * 256 + 127  # its two digits are both signed


def check_tensor(name, got, expected):
    __tracebackhide__ = True
    assert got.shape == expected.shape
    for place in map(tuple, np.argwhere(got != expected).tolist()):
        raise AssertionError(
            f"{name} at (channel, y, x) = {place} is {got[place]}, golden has {expected[place]} (SEED={SEED})"
        )


def decode(commands):
    """Each command's unit, its bits, and how many commands of each unit it waits for."""
    words = np.frombuffer(commands, np.uint64)
    while len(words):
        header = unpack(HEADER, int(words[0]))
        record = command_record(DEVICE, header["unit"])
        body, waits, words = np.split(words, np.cumsum([record.words, header["waits"]]))
        counts = {wait["unit"]: wait["count"] for wait in (unpack(WAIT, word) for word in waits.tolist())}
        yield Unit(header["unit"]), int.from_bytes(body.tobytes(), "little") % (1 << record.bits), counts


def copy(unit, transfer, region, buffer):
    words = buffer.words.view(np.uint8).reshape(-1, WORD_BYTES)
    if unit == Unit.STORE:
        for chip, place in pixels(transfer):
            region[place] = words[chip]
    else:
        for chip, data in loaded_bytes(transfer, region):
            words[chip % len(words), : len(data)] = data


async def fill_array_table(bench, command, activations):
    """The one thing that the vector unit does for the array."""
    assert command["table_owner"] == TableOwner.ARRAY_OUTPUT, "a layer needs the vector unit"
    entries = activations.words[unpack(operand_record(DEVICE), command["a"])["base"] :][:TABLE_SEGMENTS]
    await load_table(bench, unpack(LIMITS, command["limits"])["table_number"], entries)


class Layers:
    """A graph that grows layer by layer. Each layer's result is an output, and golden works it out at once."""

    def __init__(self, rng):
        self.rng, self.graph, self.values = rng, Graph(), {}

    def _grid(self, channels, bits):
        zero = self.rng.integers(-1 << bits - 2, 1 << bits - 2)
        return Grid(bits, np.ones(channels), np.full(channels, float(zero)))

    def input(self, shape, bits=8, fill=None):
        name = self.graph.add_tensor("input", shape, self._grid(shape[0], bits))
        values = random_values(self.rng, shape, bits) if fill is None else np.full(shape, fill)
        self.values[name] = values.astype(f"int{bits}")
        self.graph.inputs.append(Port(name, name, (1, *shape)))
        return name

    def add(self, op, *sources, shape=None, bits=8, leaky=False, scaling=None):
        """Unless told how, scales the layer's sums to fill its range and to saturate now and then."""
        graph, shape = self.graph, shape or self.graph.shapes[sources[0]]
        moves = ops.only_moves(op)
        grid = graph.grids[sources[0]].take(np.arange(shape[0])) if moves else self._grid(shape[0], bits)
        name = graph.add_tensor(type(op).__name__, shape, grid)
        node = Node(name, op, sources, name, scaling=scaling)
        inputs = [torch.tensor(self.values[source][None], dtype=torch.int16) for source in sources]
        if not (moves or scaling):
            squares = node_sums(graph, node, inputs).double().numpy() ** 2
            spread = np.sqrt(squares.mean((0, 2, 3) if isinstance(op, ops.Conv) else None)) + 1
            slopes = self.rng.uniform(-1, 1, np.shape(spread)) if leaky else 1.0
            node = replace(node, scaling=scaling_for(0.4 * grid.limits[1] / spread, bits, int(grid.zero[0]), slopes))
        self.values[name] = run_node(graph, node, inputs)[0].numpy()
        graph.nodes.append(node)
        graph.outputs.append(Port(name, name, (1, *shape)))
        return name

    def mapped(self, source):
        """A table that the scheduler can fuse into the 8-bit layer before it, whose own result is then no output."""
        self.graph.outputs = [port for port in self.graph.outputs if port.tensor != source]
        knots = random_values(self.rng, TABLE_SEGMENTS + 1, 16).astype(np.int16)
        return self.add(ops.Table(knots), source, scaling=scaling_for(2.0**-16, 8, 0))

    def size_after(self, source, window):
        return tuple(
            (length + 2 * window.pad[axis] - window.reach(axis)) // window.stride[axis] + 1
            for axis, length in enumerate(self.graph.shapes[source][1:])
        )

    def conv(self, source, outputs, window, groups=1, weight_bits=8, fill=None, **options):
        shape = (outputs, self.graph.shapes[source][0] // groups, *window.kernel)
        weight = random_values(self.rng, shape, weight_bits) if fill is None else np.full(shape, fill)
        bias = random_values(self.rng, outputs, self.graph.grids[source].bits + weight_bits - 2)
        op = ops.Conv(weight.clip(max=LARGEST_WIDE_WEIGHT).astype(f"int{weight_bits}"), bias, window, groups)
        return self.add(op, source, shape=(outputs, *self.size_after(source, window)), **options)

    async def run(self, bench, unit, activations, weights=None):
        """Sends the unit its commands, does the loads and stores in no time, and compares with golden."""
        with patch("zynnia.scheduler.program.ArrayKernel", return_value=None):  # the array stands in for no layer
            graph, program = self.graph, schedule(self.graph, replace(DEVICE, vector_units=1))
        regions = {region: np.zeros(size, np.uint8) for region, size in program.region_bytes.items()}
        regions[Region.CONSTANTS] = np.frombuffer(program.constants, np.uint8)
        for port, offset in zip(graph.inputs, program.input_offsets, strict=True):
            data = input_bytes(self.values[port.tensor], graph.grids[port.tensor].bits)
            regions[Region.INPUT][offset : offset + len(data)] = data

        commands = list(decode(program.commands))
        driver = bench.send([], "command_valid_i", "command_ready_o")
        done = bench.expect([{} for own, _, _ in commands if own == unit], "done_o").stats
        for own, bits, waits in commands:
            if done.received_transactions < (count := waits.get(unit, 0)):
                await bench.until(lambda count=count: done.received_transactions >= count, "done_o")
                await bench.edge  # a write in the cycle of done_o lands first
            if own == unit:
                driver.extend([{"command_i": bits}])
                continue
            assert own != Unit.ARRAY, "a layer needs the array"
            fields = unpack(command_record(DEVICE, own), bits)
            if own == Unit.VECTOR:
                await fill_array_table(bench, fields, activations)
            else:
                copy(own, fields, regions[fields["region"]], weights if fields["to_weights"] else activations)

        for port, offset in zip(graph.outputs, program.output_offsets, strict=True):
            got = from_planes(regions[Region.OUTPUT][offset:], graph.shapes[port.tensor], graph.grids[port.tensor].bits)
            check_tensor(port.name, got, self.values[port.tensor])
