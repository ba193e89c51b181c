from itertools import product

import numpy as np

from tb.common.bench import bench_test
from tb.common.fields import random_values
from tb.common.layers import Layers
from tb.common.memories import READ_LATENCY, Buffer
from zynnia.hardware.commands import TableOwner, Unit
from zynnia.hardware.numbers import POSITION_FRACTION_BITS, TABLE_SEGMENTS
from zynnia.ir import ops
from zynnia.ir.ops import Window
from zynnia.ir.scaling import scaling_for

ONE = 1 << POSITION_FRACTION_BITS
WIDTHS = (8, 16)


async def run(bench, layers):
    def feed_own_tables():
        write = bench.read("table_write_o") == TableOwner.VECTOR_OUTPUT
        bench.drive(table_write_i=write, table_entry_i=bench.read("table_entry_o") if write else 0)

    activations = Buffer(bench)
    bench.each_cycle(feed_own_tables, bench.middle)
    bench.grant("read_grant_i", "read_o")
    bench.grant("write_grant_i", "write_o")
    activations.serve_reads("read_grant_i", "read_addr_o", "read_data_i", READ_LATENCY)
    activations.serve_writes("write_grant_i", "write_addr_o", "write_data_o")
    await layers.run(bench, Unit.VECTOR, activations)


@bench_test
async def depthwise_3x3(bench):
    layers = Layers(bench.rng)
    source = layers.input((19, 5, 6))
    layers.conv(source, 19, Window((3, 3), pad=(1, 1)), groups=19, leaky=True)
    layers.conv(source, 19, Window((3, 3), stride=(2, 2), pad=(1, 1)), groups=19, bits=16)
    layers.conv(source, 19, Window((3, 3), stride=(1, 2)), groups=19)
    layers.conv(source, 19, Window((3, 3), stride=(2, 1)), groups=19)
    layers.conv(layers.input((32, 1, 1)), 32, Window((3, 3), pad=(1, 1)), groups=32, leaky=True)
    layers.conv(layers.input((8, 3, 4), fill=-128), 8, Window((3, 3)), groups=8, fill=-128, bits=16)
    await run(bench, layers)


@bench_test
async def max_and_average_pooling(bench):
    layers = Layers(bench.rng)
    for bits in WIDTHS:
        source = layers.input((10, 4, 5), bits)
        for window in (Window((3, 3), stride=(2, 2), pad=(1, 1)), Window((2, 2), stride=(2, 1)), Window((4, 5))):
            shape = (10, *layers.size_after(source, window))
            layers.add(ops.MaxPool(window), source, shape=shape)
            layers.add(ops.AvgPool(window, ((0, 4), (0, 5))), source, shape=shape, bits=bits)
    await run(bench, layers)


@bench_test
async def max_pooling_on_the_line_buffer(bench):
    layers = Layers(bench.rng)
    source = layers.input((10, 5, 6))
    for stride in product((1, 2), repeat=2):
        window = Window((3, 3), stride=stride, pad=(1, 1))
        layers.add(ops.MaxPool(window), source, shape=(10, *layers.size_after(source, window)))
    await run(bench, layers)


@bench_test
async def add_and_multiply(bench):
    layers = Layers(bench.rng)
    narrow, wide, gate = layers.input((12, 3, 4)), layers.input((12, 3, 4), 16), layers.input((12, 1, 1))
    total = layers.add(ops.Add((3_000_001, -1_234_567)), narrow, wide, leaky=True)
    layers.add(ops.Add((70_001, 99_999)), total, narrow, bits=16)
    layers.add(ops.Add((5, 3)), wide, narrow)
    layers.add(ops.Add((-9, 8)), wide, wide)
    layers.add(ops.Mul(), narrow, wide)
    layers.add(ops.Mul(), wide, wide, bits=16)
    layers.add(ops.Mul(), wide, narrow)
    layers.add(ops.Mul(), narrow, gate)
    await run(bench, layers)


@bench_test
async def resize_reflect_and_depth_to_space(bench):
    layers = Layers(bench.rng)
    for bits in WIDTHS:
        source = layers.input((9, 3, 4), bits)
        start, step = (-ONE // 5, -ONE // 6), (ONE * 3 // 5, ONE * 2 // 3)
        layers.add(ops.Resize(True, start, step), source, shape=(9, 5, 6), bits=bits)
        layers.add(ops.Resize(False, (0, ONE), (ONE // 2, ONE * 2)), source, shape=(9, 6, 2))
        layers.add(ops.Reflect((2, 1), (3, 4)), source, shape=(9, 7, 8))
    layers.add(ops.DepthToSpace((2, 2)), layers.input((32, 2, 3)), shape=(8, 4, 6))
    await run(bench, layers)


@bench_test
async def tables(bench):
    layers = Layers(bench.rng)
    for bits in WIDTHS:
        knots = random_values(bench.rng, TABLE_SEGMENTS + 1, 16).astype(np.int32)
        layers.add(ops.Table(knots), layers.input((12, 3, 4), bits), bits=bits)
    await run(bench, layers)


@bench_test
async def tables_fused_into_the_layer_before(bench):
    layers = Layers(bench.rng)
    source = layers.input((12, 3, 4))
    for leaky in (False, True):
        layers.mapped(layers.conv(source, 12, Window((3, 3), pad=(1, 1)), groups=12, leaky=leaky))
        layers.mapped(layers.add(ops.Add((2, 1)), source, source, leaky=leaky))
    layers.mapped(layers.add(ops.Mul(), source, source))
    await run(bench, layers)


@bench_test
async def arg_max(bench):
    layers, as_bytes = Layers(bench.rng), scaling_for(1 / 256, 8, -128)
    for channels, bits in ((5, 8), (21, 8), (19, 16)):
        layers.add(ops.ArgMax(), layers.input((channels, 2, 5), bits), shape=(1, 2, 5), scaling=as_bytes)
    await run(bench, layers)
