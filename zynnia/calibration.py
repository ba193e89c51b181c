"""Calibration samples, from pictures or arrays."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from zynnia.errors import InputError
from zynnia.ir.graph import Port, Shape
from zynnia.pictures import MODES, Preprocess, find_pictures, read_pixels

MOST_SAMPLES = 256
MOST_VALUES = 1 << 26  # fewer samples of a large size
HELD_BACK_EVERY = 4
BLANK = "the calibration samples are blank: use real inputs, like those that the network will meet"

Calibration = str | PathLike[str] | Sequence[Path] | np.ndarray | Sequence[np.ndarray] | Mapping[str, np.ndarray]
Arrays = dict[str, np.ndarray]  # for each input, by its name if the user gave that


def read_calibration(calibration: Calibration) -> list[Path] | Arrays:
    if isinstance(calibration, str | PathLike):
        path = Path(calibration)
        if path.suffix.lower() not in (".npy", ".npz"):
            return [path] if path.is_file() else find_pictures(path)
        try:
            loaded = np.load(path, allow_pickle=False)
            return checked_arrays(loaded if isinstance(loaded, np.ndarray) else dict(loaded))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the samples in {path}: {error}") from error
    if isinstance(calibration, list | tuple) and calibration and isinstance(calibration[0], str | PathLike):
        return [Path(path) for path in calibration]
    return checked_arrays(calibration)


def checked_arrays(given: object) -> Arrays:
    items = given if isinstance(given, list | tuple) else [given]
    named = given if isinstance(given, Mapping) else {f"#{number}": item for number, item in enumerate(items)}
    arrays = {name: np.asarray(item.detach() if hasattr(item, "detach") else item) for name, item in named.items()}
    if not arrays or any(x.dtype.kind not in "fiu" or not x.ndim or not x.size for x in arrays.values()):
        raise InputError("calibration has no samples: give a folder of pictures, or a float array with some in it")
    if len({len(array) for array in arrays.values()}) > 1:
        raise InputError("every input needs the same number of calibration samples")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError("the calibration samples hold NaN or infinity")
    return arrays


def in_input_order(arrays: Arrays, names: Sequence[str]) -> list[np.ndarray]:
    if set(arrays) == set(names):
        return [arrays[name] for name in names]
    if len(arrays) == len(names) and (len(names) == 1 or all(name.startswith(("#", "arr_")) for name in arrays)):
        return list(arrays.values())
    raise InputError(f"calibration needs one array of samples for each of the model's inputs: {', '.join(names)}")


def even_draw(count: int, values_each: int) -> np.ndarray:
    """Spread over all that there are, so that every subfolder has its share."""
    drawn = min(count, MOST_SAMPLES, max(8, MOST_VALUES // values_each))
    return np.arange(drawn) * count // drawn


def picture_samples(paths: list[Path], port: Port, shape: Shape, preprocess: Preprocess) -> np.ndarray:
    """As the model takes them."""
    if shape[0] not in MODES or shape[1] == 1:
        raise InputError(
            f"the input {port.name}, {port.shape}, is not a picture: calibrate with an array or a .npy file"
        )
    if {len(preprocess.mean), len(preprocess.std)} - {1, shape[0]}:
        raise InputError(f"mean and std need one value, or one for each of the input's {shape[0]} channels")
    drawn = even_draw(len(paths), int(np.prod(shape)))
    stretched = (read_pixels(paths[number], *shape[1:], shape[0]) for number in drawn)  # with no border
    if not any(np.ptp(pixels, (0, 1)).any() for pixels in stretched):
        raise InputError(BLANK)
    return np.stack([model_input(preprocess.pixels(paths[number], shape), port, preprocess) for number in drawn])


def model_input(pixels: np.ndarray, port: Port, preprocess: Preprocess) -> np.ndarray:
    """One picture as the model takes it, without the batch axis."""
    return preprocess.normalise(pixels).transpose(2, 0, 1).transpose(port.axes).reshape(port.shape[1:])


def is_blank(tensors: np.ndarray) -> bool:
    """Whether each sample is one flat colour, or each vector one number."""
    return not np.ptp(tensors, (2, 3) if tensors[0, 0].size > 1 else (1, 2, 3) if tensors[0].size > 1 else None).any()


def held_back(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples to calibrate on, and those to check against. A single sample has to serve for both."""
    numbers = np.arange(count)
    held = numbers % HELD_BACK_EVERY == 1
    return (numbers[~held], numbers[held]) if count > 1 else (numbers, numbers)
