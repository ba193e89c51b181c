"""Rounding and saturation, defined once."""

import numpy as np
import torch
from torch import Tensor

from zynnia.hardware.numbers import HEADROOM_BITS, PRODUCT_SHIFT, SHIFTED_BITS
from zynnia.ir.scaling import Scaling


def per_channel(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.int64).view(-1, 1, 1)


def requantise(sums: Tensor, scaling: Scaling) -> Tensor:
    """The output stage: shift (towards minus infinity), saturate, scale, round half up and clamp."""
    bound = 1 << SHIFTED_BITS - 1
    values = sums.long() << HEADROOM_BITS
    values >>= per_channel(scaling.shift)
    values.clamp_(-bound, bound - 1)
    multiplier = per_channel(scaling.multiplier)
    values *= torch.where(values < 0, per_channel(scaling.leak), multiplier) if scaling.leaky else multiplier
    values += (scaling.zero << PRODUCT_SHIFT) + (1 << PRODUCT_SHIFT - 1)
    values >>= PRODUCT_SHIFT
    return values.clamp_(scaling.low, scaling.high).to(torch.int16)


def centre(values: Tensor, zero: int, bits: int) -> Tensor:
    """Values less their zero point, on the 16-bit scale."""
    return values.long() - zero << 16 - bits
