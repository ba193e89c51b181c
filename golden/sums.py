"""The exact sums that each operator hands to the output stage."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from zynnia.golden.arithmetic import per_channel
from zynnia.golden.movement import pad_for, positions, sample
from zynnia.hardware.numbers import BLEND_FRACTION_BITS, POSITION_FRACTION_BITS
from zynnia.ir import ops
from zynnia.ir.ops import Pair
from zynnia.ir.scaling import pooling_weights


def convolve(values: Tensor, op: ops.Conv, size: Pair, padding: np.ndarray, bits: int) -> Tensor:
    # A direct float convolution is exact while no partial sum outgrows the significand.
    largest = np.abs(op.weight, dtype=np.int32).sum((1, 2, 3)).max() * 2.0 ** (bits - 1)
    dtype = torch.float32 if bits == 8 and op.weight.dtype == np.int8 and largest < 2**24 else torch.float64
    fill = per_channel(padding).to(dtype)
    padded = pad_for(values.to(dtype) - fill, op.window, size).add_(fill)
    weight = torch.tensor(op.weight, dtype=dtype)
    with torch.backends.nnpack.flags(enabled=False):  # its Winograd kernels round
        sums = functional.conv2d(padded, weight, None, op.window.stride, 0, op.window.dilation, op.groups)
    return sums.long().add_(per_channel(op.bias))


def average(centred: Tensor, op: ops.AvgPool, size: Pair) -> Tensor:
    padded = pad_for(centred.double(), op.window, size)
    totals = functional.avg_pool2d(padded, op.window.kernel, op.window.stride, divisor_override=1)
    return totals.long() * torch.from_numpy(pooling_weights(op, *size))


def interpolate(centred: Tensor, op: ops.Resize, size: Pair) -> Tensor:
    one = 1 << BLEND_FRACTION_BITS
    for axis, shape in enumerate([(-1, 1), (-1,)]):
        at = positions(op, axis, size[axis])
        fraction = (at >> POSITION_FRACTION_BITS - BLEND_FRACTION_BITS).remainder(one).view(shape)
        centred = sample(centred, axis, at) * (one - fraction) + sample(centred, axis, at, 1) * fraction
    return centred


def look_up(level: Tensor, op: ops.Table) -> Tensor:
    """Interpolates between knots. A level is a 16-bit value counted from the lowest."""
    knots = torch.tensor(op.knots, dtype=torch.int64)
    segment, fraction = level >> 8, level & 0xFF
    return (knots[segment] << 8) + knots.diff()[segment] * fraction
