"""The graph under construction, and what the model's values mean in it.

Reshapes, transposes and slices make no nodes: they rearrange an array of element numbers. When a
layer needs the value, that array is recognised as a pick of channels, a crop or a pixel shuffle.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from zynnia.hardware.numbers import POSITION_FRACTION_BITS
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Graph, Node, Port, Shape

ONE = 1 << POSITION_FRACTION_BITS


class UnsupportedError(Exception):
    """One node's reason. The importer collects them all."""


@dataclass(frozen=True, eq=False)
class Value:
    tensor: str
    shape: tuple[int, ...]  # in the model, with a batch of one
    order: np.ndarray | None = None  # each element's number in the tensor, unless that is just 0, 1, 2...

    @property
    def elements(self) -> np.ndarray:
        order = np.arange(math.prod(self.shape), dtype=np.int32) if self.order is None else self.order
        return order.reshape(self.shape)


def tensor_shape(shape: tuple[int, ...]) -> Shape:
    if not 2 <= len(shape) <= 4 or shape[0] != 1:
        raise UnsupportedError(f"its shape {shape} is not a batch of vectors or of feature maps")
    height, width = (1, 1, *shape[2:])[-2:]
    return shape[1], height, width


class Builder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.label = ""  # of the model's node that is being imported
        self._arranged: dict[Value, str] = {}

    def add(self, op: ops.Op, inputs: tuple[str, ...], shape: Shape, activation: Activation | None = None) -> str:
        if min(shape) < 1:
            raise UnsupportedError(f"its output, {shape}, is empty")
        output = self.graph.add_tensor(self.label, shape)
        self.graph.nodes.append(Node(self.label, op, inputs, output, activation))
        return output

    def rearranged(self, tensor: str, elements: np.ndarray) -> Value:
        plain = np.array_equal(elements.ravel(), np.arange(math.prod(self.graph.shapes[tensor])))
        return Value(tensor, elements.shape, None if plain else elements)

    def gather(self, tensor: str, channels: np.ndarray) -> str:
        count, height, width = self.graph.shapes[tensor]
        if np.array_equal(channels, np.arange(count)):
            return tensor
        return self.add(ops.Gather(channels.astype(np.int32)), (tensor,), (len(channels), height, width))

    def crop(self, tensor: str, start: ops.Pair, step: ops.Pair, size: ops.Pair) -> str:
        """Positions outside the tensor repeat its edge."""
        channels, *whole = self.graph.shapes[tensor]
        if start == (0, 0) and list(size) == whole:
            return tensor
        op = ops.Resize(False, (start[0] * ONE, start[1] * ONE), (step[0] * ONE, step[1] * ONE))
        return self.add(op, (tensor,), (channels, *size))

    def tensor(self, value: Value | np.ndarray | None) -> str:
        """A tensor that holds the value as channels x height x width."""
        if not isinstance(value, Value):
            raise UnsupportedError("it has a constant where the engine needs a computed tensor")
        if value.order is None and tensor_shape(value.shape) == self.graph.shapes[value.tensor]:
            return value.tensor
        if value not in self._arranged:
            self._arranged[value] = self._arrange(value)
        return self._arranged[value]

    def _arrange(self, value: Value) -> str:
        shape, (_, height, width) = tensor_shape(value.shape), self.graph.shapes[value.tensor]
        channel, pixel = np.divmod(value.elements.reshape(shape), height * width)
        rows, columns = pixel[0, :, 0] // width, pixel[0, 0, :] % width
        if (pixel == rows[:, None] * width + columns).all():
            steps = [set(np.diff(places).tolist()) or {1} for places in (rows, columns)]
            if (channel == channel[:, :1, :1]).all() and all(len(step) == 1 and min(step) > 0 for step in steps):
                picked = self.gather(value.tensor, channel[:, 0, 0])
                return self.crop(picked, (int(rows[0]), int(columns[0])), (min(steps[0]), min(steps[1])), shape[1:])
            block = (shape[1] // height, shape[2] // width)
            corner = channel[:, : block[0], : block[1]]
            repeats = zip((rows, columns), (height, width), block, strict=True)
            if np.array_equal(channel, np.tile(corner, (1, height, width))) and all(
                np.array_equal(places, np.arange(size).repeat(times)) for places, size, times in repeats
            ):
                phases = self.gather(value.tensor, corner.transpose(1, 2, 0).ravel())
                return self.add(ops.DepthToSpace(block), (phases,), shape)
        raise UnsupportedError("its input is reshaped in a way that mixes channels with rows or columns")

    def port(self, name: str, value: Value) -> Port:
        """An output. The host transposes and reshapes; the engine does any other rearranging."""
        shape = self.graph.shapes[value.tensor]
        if math.prod(shape) == math.prod(value.shape):
            for axes in permutations(range(3)):
                if value.order is None or np.array_equal(
                    Value("", shape).elements.transpose(axes).ravel(), value.order.ravel()
                ):
                    return Port(name, value.tensor, value.shape, axes)
        return Port(name, self.tensor(value), value.shape)
