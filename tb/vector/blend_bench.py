import random

import numpy as np
import torch

from tb.common.bench import bench_test
from tb.common.fields import random_values
from zynnia.golden import sums
from zynnia.hardware.commands import Mode
from zynnia.hardware.devices import LANES
from zynnia.hardware.numbers import BLEND_FRACTION_BITS, POSITION_FRACTION_BITS, TABLE_SEGMENTS
from zynnia.ir import ops
from zynnia.ir.scaling import pooling_weights
from zynnia.scheduler.packing import pack_table

ONE = 1 << BLEND_FRACTION_BITS


def centred(bench, rows):
    """A patch of two columns, as golden takes it."""
    return torch.tensor(random_values(bench.rng, (1, LANES, rows, 2), 17))


def steps(patch):
    rows = patch[0].permute(1, 2, 0).numpy()
    return [{"a_i": a, "b_i": b, "first_i": n == 0, "last_i": n == len(rows) - 1} for n, (a, b) in enumerate(rows)]


def blend(bench, mode, weights, cases):
    bench.drive(mode_i=mode, a_weight_i=weights[0], b_weight_i=weights[1])
    bench.send([step for sent, _ in cases for step in sent], "valid_i")
    bench.expect([{"sums_o": result.numpy()} for _, result in cases], "valid_o")


@bench_test
async def average(bench):
    op = ops.AvgPool(ops.Window((3, 2)), ((0, 3), (0, 2)))
    patches = [centred(bench, 3) for _ in range(50)]
    weight = pooling_weights(op, 1, 1).item()
    blend(bench, Mode.SUM, (weight, weight), [(steps(x), sums.average(x, op, (1, 1))) for x in patches])


@bench_test
async def add(bench):
    weights, patches = (random.getrandbits(22), -random.getrandbits(22)), [centred(bench, 1) for _ in range(100)]
    blend(bench, Mode.ADD, weights, [(steps(x), x[..., 0] * weights[0] + x[..., 1] * weights[1]) for x in patches])


@bench_test
async def multiply(bench):
    patches = [centred(bench, 1) for _ in range(100)]
    blend(bench, Mode.PRODUCT, (0, 0), [(steps(x), x[..., 0] * x[..., 1]) for x in patches])


@bench_test
async def bilinear(bench):
    cases = []
    for y, x in (random_values(bench.rng, (100, 2), BLEND_FRACTION_BITS) + ONE // 2).tolist():
        patch, spare_bits = centred(bench, 2), POSITION_FRACTION_BITS - BLEND_FRACTION_BITS
        result = sums.interpolate(patch, ops.Resize(True, (y << spare_bits, x << spare_bits), (0, 0)), (1, 1))
        upper, lower = (step | {"x_fraction_i": x} for step in steps(patch))
        cases.append(([upper | {"y_weight_i": ONE - y}, lower | {"y_weight_i": y}], result))
    blend(bench, Mode.BILINEAR, (1, 1), cases)


@bench_test
async def table(bench):
    for _ in range(2):  # the second table replaces the first
        op = ops.Table(random_values(bench.rng, TABLE_SEGMENTS + 1, 16).astype(np.int32))
        bench.send([{"entry_i": entry} for entry in pack_table(op)], "entry_valid_i")
        await bench.finish()
    patches = [centred(bench, 1) & 0xFFFF for _ in range(150)]
    blend(bench, Mode.TABLE, (256, 256), [(steps(x), sums.look_up(x[..., 0], op)) for x in patches])
