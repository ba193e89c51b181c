"""The output stage's settings, and how real factors become them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from zynnia.hardware import numbers
from zynnia.ir.ops import AvgPool


@dataclass(frozen=True, eq=False)
class Scaling:
    """The arrays have an entry for each channel of a convolution, and one entry otherwise."""

    multiplier: np.ndarray
    leak: np.ndarray  # the multiplier for sums below zero
    shift: np.ndarray
    zero: int
    low: int
    high: int

    @property
    def leaky(self) -> bool:
        return bool((self.leak != self.multiplier).any())

    def take(self, channels: np.ndarray) -> Scaling:
        return replace(self, **{name: getattr(self, name)[channels] for name in ("multiplier", "leak", "shift")})


def scaling_for(factor: np.ndarray | float, bits: int, zero: int, slopes: np.ndarray | float = 1.0) -> Scaling:
    """Scales sums by a factor into integers of that many bits, and saturates."""
    factor = np.atleast_1d(np.asarray(factor, np.float64))
    # An 8-bit result gives two of the multiplier's bits to the fraction of the shifted sum.
    digits = numbers.MULTIPLIER_BITS - (3 if bits == 8 else 1)
    fixed = numbers.PRODUCT_SHIFT - numbers.HEADROOM_BITS
    _, exponent = np.frexp(factor * np.maximum(1, np.abs(slopes)))
    shift = (digits - exponent - fixed).clip(0, (1 << numbers.SHIFT_BITS) - 1)
    largest = (1 << numbers.MULTIPLIER_BITS - 1) - 1

    def multiplier(real: np.ndarray) -> np.ndarray:
        return np.rint(np.ldexp(real, shift + fixed)).clip(-largest, largest).astype(np.int32)

    half = 1 << bits - 1
    return Scaling(multiplier(factor), multiplier(factor * slopes), shift.astype(np.int8), zero, -half, half - 1)


def pooling_unit(op: AvgPool) -> int:
    """What an average is multiplied by, so that a tap's weight, this over the count, is an integer."""
    taps = op.window.kernel[0] * op.window.kernel[1]
    return (1 << 2 * numbers.BLEND_FRACTION_BITS) // taps * taps


def pooling_weights(op: AvgPool, height: int, width: int) -> np.ndarray:
    counts = np.outer(op.counts(0, height), op.counts(1, width))
    return (pooling_unit(op) + counts // 2) // counts
