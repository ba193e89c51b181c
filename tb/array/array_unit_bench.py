from itertools import cycle, product

from tb.common.bench import DEVICE, bench_test
from tb.common.layers import Layers
from tb.common.memories import GATHER_LATENCY, WEIGHT_LATENCY, Buffer
from zynnia.hardware.commands import Unit
from zynnia.ir.ops import Window


async def run(bench, layers):
    activations, weights = Buffer(bench), Buffer(bench, (DEVICE.weight_rows, DEVICE.outputs))
    activations.serve_reads("gather_o", "gather_addr_o", "gather_data_i", GATHER_LATENCY, banked=True)
    activations.serve_writes("write_o", "write_addr_o", "write_data_o")
    weights.serve_reads("weight_read_o", "weight_row_o", "weights_i", WEIGHT_LATENCY)
    await layers.run(bench, Unit.ARRAY, activations, weights)


@bench_test
async def dense_pointwise_and_linear(bench):
    layers = Layers(bench.rng)
    dense = layers.conv(layers.input((11, 4, 5)), 20, Window((3, 3), pad=(1, 1)), leaky=True)
    layers.conv(dense, 40, Window())
    layers.conv(layers.input((30, 1, 1)), 50, Window())
    await run(bench, layers)


@bench_test
async def strided_dilated_and_grouped(bench):
    layers = Layers(bench.rng)
    layers.conv(layers.input((3, 7, 9)), 9, Window((2, 3), stride=(3, 2), dilation=(2, 3), pad=(1, 2)))
    layers.conv(layers.input((32, 2, 4)), 32, Window((1, 2)), groups=4)
    await run(bench, layers)


@bench_test
async def depthwise_that_conv3x3_does_not_take(bench):
    layers = Layers(bench.rng)
    narrow, wide = layers.input((12, 5, 4)), layers.input((8, 3, 3), bits=16)
    layers.conv(narrow, 12, Window((5, 3), pad=(2, 1)), groups=12, leaky=True)
    layers.conv(narrow, 12, Window((2, 2), stride=(2, 2), pad=(1, 0)), groups=12)
    layers.conv(narrow, 12, Window((3, 3), dilation=(2, 2), pad=(1, 1)), groups=12)
    layers.conv(wide, 8, Window((3, 3), pad=(1, 1)), groups=8, weight_bits=16, bits=16)
    await run(bench, layers)


@bench_test
async def tables_fused_into_the_layer_before(bench):
    layers = Layers(bench.rng)
    source = layers.input((8, 3, 4))
    for leaky, groups in product((False, True), (1, 24)):
        source = layers.conv(source, 24, Window() if groups == 1 else Window((2, 1), pad=(1, 0)), groups, leaky=leaky)
        source = layers.mapped(source) if DEVICE.lookup_tables else source
    await run(bench, layers)


@bench_test
async def sixteen_bit_digits(bench):
    layers = Layers(bench.rng)
    narrow, wide = layers.input((9, 2, 3)), layers.input((9, 2, 3), bits=16)
    window = Window((1, 2), pad=(0, 1))
    layers.conv(wide, 10, window)
    layers.conv(narrow, 10, window, weight_bits=16, bits=16)
    layers.conv(wide, 20, window, weight_bits=16, bits=16, leaky=True)
    await run(bench, layers)


@bench_test
async def every_pairing_of_widths(bench):
    layers = Layers(bench.rng)
    windows = (Window(), Window((2, 1), dilation=(2, 1), pad=(1, 0)), Window((1, 2), dilation=(1, 2), pad=(0, 1)))
    for bits in (8, 16):
        source = layers.input((8, 2, 2), bits)
        for (weight_bits, result_bits), window in zip(product((8, 16), repeat=2), cycle(windows)):
            layers.conv(source, 8, window, weight_bits=weight_bits, bits=result_bits)
    await run(bench, layers)


@bench_test
async def most_negative_operands_on_every_lane(bench):
    layers = Layers(bench.rng)
    layers.conv(layers.input((32, 2, 3), fill=-128), 16, Window(), fill=-128, bits=16)
    layers.conv(layers.input((32, 2, 3), bits=16, fill=-32768), 16, Window(), weight_bits=16, fill=-32768, bits=16)
    await run(bench, layers)
