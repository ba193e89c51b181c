"""What follows a model's last convolution and runs on the host: softmax, box decoding, reshapes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


def view(x: np.ndarray, start: int, sizes: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    """Any run of slices, reshapes and transposes. NumPy checks that it stays within the array."""
    x = np.ascontiguousarray(x)
    return np.ndarray(sizes, x.dtype, x.data, start * x.itemsize, tuple(step * x.itemsize for step in strides))


def shifted(x: np.ndarray, axis: tuple[int, ...]) -> np.ndarray:
    return x - x.max(axis, keepdims=True)


def softmax(x: np.ndarray, axis: tuple[int, ...]) -> np.ndarray:
    powers = np.exp(shifted(x, axis))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x: np.ndarray, axis: tuple[int, ...]) -> np.ndarray:
    x = shifted(x, axis)
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


# A .zyn file can name only these, so that opening one runs nobody's code.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "view": view,
    "softmax": softmax,
    "log_softmax": log_softmax,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "concatenate": lambda *parts, axis: np.concatenate(parts, axis),
    "cast": lambda x, dtype: x.astype(dtype),
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "power", "minimum", "maximum")},
    **{name: getattr(np, name) for name in ("abs", "negative", "exp", "log", "sqrt", "tanh", "floor", "rint")},
    **{name: getattr(np, name) for name in ("sum", "mean", "max", "min", "argmax", "take", "greater", "less", "where")},
}


@dataclass(frozen=True, eq=False)
class Step:
    node: str  # the model's node that this is part of
    function: str
    inputs: tuple[str | np.ndarray, ...]  # names, or constants
    settings: dict[str, Any]
    output: str
    shape: tuple[int, ...]
    kind: str = ""  # the node's ONNX operator

    def __post_init__(self) -> None:
        if self.function not in FUNCTIONS:
            raise ValueError(f"the host has no function {self.function!r}")

    def run(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        operands = (arrays[item] if isinstance(item, str) else item for item in self.inputs)
        return np.asarray(FUNCTIONS[self.function](*operands, **self.settings)).reshape(self.shape)


@dataclass(frozen=True)
class Tail:
    steps: tuple[Step, ...]
    outputs: dict[str, str]  # the array that is each of the model's outputs, in its order

    def run(self, from_engine: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        # Sums round differently in another order, and every back end must give the same result.
        arrays = {name: np.asarray(array, order="C") for name, array in from_engine.items()}
        with np.errstate(all="ignore"):  # infinities pass without a word, as in the model's own framework
            for step in self.steps:
                arrays[step.output] = step.run(arrays)
        return [arrays[name].astype(np.float32) for name in self.outputs.values()]

    def costs(self) -> Counter[str]:
        """The values that each node makes in a frame."""
        values = Counter[str]()
        for step in self.steps:
            values[step.node] += math.prod(step.shape)
        return values
