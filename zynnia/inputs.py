"""From what a user gives, a picture or an array, to the integers that the engine takes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zynnia.errors import InputError
from zynnia.ir.graph import Grid, Port, Shape
from zynnia.pictures import Preprocess, is_picture

MOST_OVERSHOOT = 0.25  # the RMS of what saturation cuts off an input, over the width of its range


def picture_grid(port: Port, channels: int, preprocess: Preprocess) -> Grid:
    """The grid on which a pixel, less 128, is its own quantised value."""
    mean, std, gain, offset = (
        np.resize(np.array(values, np.float64), channels)
        for values in (preprocess.mean, preprocess.std, port.gain, port.offset)
    )
    return Grid(8, gain / (255 * std), 255 * (mean - offset * std / gain) - 128)


def check_range(port: Port, tensors: np.ndarray, grid: Grid, what: str = "the calibrated range") -> None:
    """Some saturation is normal. A great deal means that the input was not prepared as the network expects."""
    if not np.isfinite(tensors).all():
        raise InputError(f"{port.name} holds NaN or infinity")
    low, high = (edge[:, None, None].astype(np.float32) for edge in grid.span)
    overshoot = (tensors - tensors.clip(low, high)) / (high.max() - low.min())
    if np.square(overshoot).mean((1, 2, 3)).max() > MOST_OVERSHOOT**2:
        gain, offset = np.reshape(port.gain, (-1, 1, 1)), np.reshape(port.offset, (-1, 1, 1))
        given, low, high = ((values - offset) / gain for values in (tensors, low, high))
        raise InputError(
            f"{port.name} runs from {given.min():.3g} to {given.max():.3g}, far outside {what}: "
            f"{low.min():.3g} to {high.max():.3g}. Was it normalised twice, or not at all?"
        )


@dataclass(frozen=True)
class InputGate:
    port: Port
    shape: Shape
    grid: Grid
    preprocess: Preprocess | None  # None if nobody said how a picture becomes this input

    def quantise(self, item: Any) -> np.ndarray:
        """A batch of the input's tensors."""
        port = self.port
        if is_picture(item) and not (
            isinstance(item, np.ndarray) and item.shape[1:] == port.shape[1:] and port.integer
        ):
            if self.preprocess is None:
                raise InputError(
                    f"{port.name} was calibrated on arrays that are not pixels / 255, so it takes only an array of "
                    f"shape {port.shape}. For pictures, compile it with its mean, std and scale."
                )
            pixels = self.preprocess.pixels(item, self.shape)
            if self._table is None:
                return (pixels ^ 0x80).view(np.int8).transpose(2, 0, 1)[None]
            return np.stack([row.take(pixels[..., channel]) for channel, row in enumerate(self._table)])[None]
        values = np.asarray(item)
        fits = port.shape[1:] in (values.shape, values.shape[1:]) and values.size
        if not fits or not (values.dtype.kind == "f" or values.dtype == port.dtype):
            raise InputError(
                f"{port.name} takes a picture or a {port.dtype} array of shape {port.shape}, "
                f"not {values.dtype} of shape {values.shape}"
            )
        tensors = port.to_tensors(values, self.shape)
        check_range(port, tensors, self.grid)
        return self.grid.quantise(tensors)

    @cached_property
    def _table(self) -> np.ndarray | None:
        """Each channel's integer for each pixel value, unless that is just the pixel less 128."""
        assert self.preprocess
        ramp = np.arange(256).repeat(self.shape[0]).reshape(1, 256, -1)
        real = self.port.scaled(self.preprocess.normalise(ramp).transpose(2, 0, 1))
        table = self.grid.quantise(real)[:, 0]
        return None if self.grid.bits == 8 and (table == np.arange(-128, 128)).all() else table
