"""Calibration samples, from pictures or arrays, and the input shapes that they and the model agree on."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from zynnia.errors import InputError
from zynnia.pictures import Preprocess, find_pictures, read_pixels

MOST_PICTURES = 256
MOST_VALUES = 1 << 26  # fewer pictures of a large size
HELD_BACK_EVERY = 4

Calibration = str | PathLike[str] | Sequence[Path] | np.ndarray | Sequence[np.ndarray]


def picture_paths(calibration: Calibration) -> list[Path] | None:
    if isinstance(calibration, str | PathLike):
        return find_pictures(Path(calibration))
    if isinstance(calibration, list | tuple) and calibration and isinstance(calibration[0], str | PathLike):
        return [Path(path) for path in calibration]
    return None


def picture_samples(paths: list[Path], shape: tuple[int, ...], preprocess: Preprocess) -> np.ndarray:
    """An even draw, so that every subfolder has its share."""
    if len(shape) != 4:
        raise InputError(f"the model's input, {shape}, is not a picture: calibrate with a float array")
    _, channels, height, width = shape
    if {len(preprocess.mean), len(preprocess.std)} - {1, channels} or min(preprocess.std) <= 0:
        raise InputError(f"mean and std need one value, or one for each of {channels} channels, and std above zero")
    count = min(len(paths), MOST_PICTURES, max(8, MOST_VALUES // (channels * height * width)))
    drawn = (paths[number * len(paths) // count] for number in range(count))
    return np.stack(
        [preprocess.normalise(read_pixels(path, height, width, channels)).transpose(2, 0, 1) for path in drawn]
    )


def array_samples(calibration: Calibration) -> list[np.ndarray]:
    """An array of samples for each of the model's inputs."""
    arrays = [np.asarray(item) for item in (calibration if isinstance(calibration, list | tuple) else [calibration])]
    if not arrays or any(array.dtype.kind != "f" or array.ndim < 2 or not array.size for array in arrays):
        raise InputError("calibration needs a folder of pictures, or a float array with at least one sample")
    if len({len(array) for array in arrays}) > 1:
        raise InputError("every input needs the same number of calibration samples")
    return [array.astype(np.float32, copy=False) for array in arrays]


def hold_back(samples: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Those to calibrate on, and those to check against. A single sample has to serve for both."""
    count = len(samples[0])
    held = np.arange(count) % HELD_BACK_EVERY == 1
    return (
        ([array[~held] for array in samples], [array[held] for array in samples]) if count > 1 else (samples, samples)
    )
