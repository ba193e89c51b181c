"""Operators. Their arrays are float before quantisation and integer after. Pairs are (y, x)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from zynnia.hardware.numbers import POSITION_FRACTION_BITS

Pair = tuple[int, int]
ONE = 1 << POSITION_FRACTION_BITS  # a pixel, as a sampling position


@dataclass(frozen=True)
class Window:
    """Where a kernel samples. Padding at the far edges follows from the output's size."""

    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    pad: Pair = (0, 0)

    def reach(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1


@dataclass(frozen=True, eq=False)
class Conv:
    """Quantised, the bias also takes away the input's zero point, which the padding holds."""

    weight: np.ndarray  # outputs, inputs of a group, height, width
    bias: np.ndarray
    window: Window = Window()
    groups: int = 1


@dataclass(frozen=True)
class MaxPool:
    window: Window


@dataclass(frozen=True)
class AvgPool:
    """Divides by the taps that fall in the counted span of each axis. 1x1 pads with zeros."""

    window: Window
    counted: tuple[Pair, Pair]

    def counts(self, axis: int, outputs: int) -> np.ndarray:
        starts = np.arange(outputs) * self.window.stride[axis] - self.window.pad[axis]
        low, high = self.counted[axis]
        return (np.minimum(starts + self.window.kernel[axis], high) - np.maximum(starts, low)).clip(1)


@dataclass(frozen=True)
class Resize:
    """Samples at start + index * step, in fixed point, clamped to the edges. Also crops."""

    bilinear: bool
    start: Pair
    step: Pair


@dataclass(frozen=True)
class Reflect:
    """Pads with the mirror image about the edge pixels, by less than the input's size."""

    pad: Pair  # above and to the left; the rest follows from the output's size
    size: Pair  # of the input

    def sources(self, axis: int, outputs: range) -> np.ndarray:
        return mirrored(np.array(outputs) - self.pad[axis], self.size[axis])


@dataclass(frozen=True)
class Add:
    weights: tuple[float, float] = (1, 1)


@dataclass(frozen=True)
class Mul:
    """The second input may be one pixel: a gate for each channel."""


@dataclass(frozen=True)
class Function:
    """Any function of one value, on torch tensors. Quantisation turns it into a Table."""

    apply: Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Table:
    knots: np.ndarray  # at every 256th 16-bit input, and one past the last


@dataclass(frozen=True)
class Concat:
    """Along the channels."""


@dataclass(frozen=True, eq=False)
class Gather:
    """Picks channels: a slice, a split or a shuffle."""

    channels: np.ndarray


@dataclass(frozen=True)
class DepthToSpace:
    """Output channel c at (y, x) of a block is input channel (y * block width + x) * channels + c."""

    block: Pair


@dataclass(frozen=True)
class ArgMax:
    """The number of the first largest channel."""


Moving = MaxPool | Reflect | Concat | Gather | DepthToSpace
Op = Conv | AvgPool | Resize | Add | Mul | Function | Table | ArgMax | Moving


def only_moves(op: Op) -> bool:
    """Whether every output value is one of the input values, so that both share a grid."""
    nearest = isinstance(op, Resize) and not op.bilinear
    return nearest or isinstance(op, Moving)


def mirrored(places: np.ndarray, size: int) -> np.ndarray:
    return size - 1 - abs(size - 1 - abs(places))


def channelwise(scale: np.ndarray, offset: np.ndarray) -> Conv:
    return Conv(scale.reshape(-1, 1, 1, 1), offset, groups=len(scale))
