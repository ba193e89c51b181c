"""The graph under construction, and what the model's values mean in it.

Reshapes, transposes and slices make no nodes: they rearrange an array of element numbers. When a
layer needs the value, that array is recognised as a pick of channels, a crop or a pixel shuffle.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from zynnia.importer.refusals import UnsupportedError
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Graph, Node, Shape
from zynnia.ir.ops import ONE

LARGEST_SIDE = 4096
MOST_CHANNELS = 16_384
MOST_ELEMENTS = 1 << 28  # in one tensor


@dataclass(frozen=True)
class Code:
    """How a quantised model holds real values as integers."""

    scale: float
    zero: int
    dtype: str


@dataclass(frozen=True, eq=False)
class Value:
    tensor: str
    shape: tuple[int, ...]  # in the model, with a batch of one
    order: np.ndarray | None = None  # each element's number in the tensor, unless that is just 0, 1, 2...
    code: Code | None = None  # if the model has integers where the tensor has their real values
    earlier: tuple[np.ndarray, ...] = ()  # the elements at each step of the rearranging that led here

    @property
    def elements(self) -> np.ndarray:
        order = np.arange(math.prod(self.shape), dtype=np.int32) if self.order is None else self.order
        return order.reshape(self.shape)


def tensor_shape(shape: tuple[int, ...]) -> Shape:
    if not 1 <= len(shape) <= 4 or shape[0] != 1:
        raise UnsupportedError(
            f"its shape {shape} is not a batch of vectors or of feature maps",
            "keep the tensor as batch x channels x height x width",
        )
    height, width = (1, 1, *shape[2:])[-2:]
    return (*shape, 1)[1], height, width


def check_size(shape: Shape) -> None:
    if min(shape) < 1:
        raise UnsupportedError(f"its output, {'x'.join(map(str, shape))}, is empty", "give the model a larger input")
    if shape[0] > MOST_CHANNELS or max(shape[1:]) > LARGEST_SIDE or math.prod(shape) > MOST_ELEMENTS:
        raise UnsupportedError(
            f"a tensor of {'x'.join(map(str, shape))} is past the limits: {MOST_CHANNELS:,} channels, "
            f"{LARGEST_SIDE:,} pixels a side and {MOST_ELEMENTS:,} values",
            "give the model a smaller input, and run large pictures in tiles",
        )


def transposition(elements: np.ndarray, shape: Shape) -> tuple[int, ...] | None:
    """The axes that make the elements, read in order, a transpose of a whole tensor of this shape."""
    if elements.size == math.prod(shape):
        numbers = np.arange(elements.size, dtype=np.int32).reshape(shape)
        for axes in permutations(range(3)):
            if np.array_equal(numbers.transpose(axes).ravel(), elements.ravel()):
                return axes
    return None


class Builder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.label = ""  # of the model's node that is being imported
        self.makers: dict[str, Node] = {}
        self.stand_ins: set[str] = set()  # for the outputs of refused nodes, so that later nodes are still judged
        self.requantised: dict[tuple[str, Code], str] = {}
        self._arranged: dict[Value, str] = {}

    def add(self, op: ops.Op, inputs: tuple[str, ...], shape: Shape, activation: Activation | None = None) -> str:
        check_size(shape)
        output = self.graph.add_tensor(self.label, shape)
        self.makers[output] = Node(self.label, op, inputs, output, activation)
        self.graph.nodes.append(self.makers[output])
        return output

    def stand_in(self, shape: tuple[int, ...]) -> Value:
        plain = len(shape) <= 4 and shape[:1] == (1,)
        tensor = self.graph.add_tensor(self.label, tensor_shape(shape) if plain else (1, 1, math.prod(shape)))
        self.stand_ins.add(tensor)
        return Value(tensor, shape)

    def rearranged(self, tensor: str, elements: np.ndarray) -> Value:
        plain = np.array_equal(elements.ravel(), np.arange(math.prod(self.graph.shapes[tensor]), dtype=np.int32))
        return Value(tensor, elements.shape, None if plain else elements)

    def viewed(self, value: Value, elements: np.ndarray) -> Value:
        """The value, rearranged one step further."""
        earlier = value.earlier if value.order is None else (*value.earlier, value.elements)
        return replace(self.rearranged(value.tensor, elements), code=value.code, earlier=earlier)

    def transposed(self, value: Value, axes: Sequence[int] | np.ndarray) -> Value:
        return value if list(axes) == sorted(axes) else self.viewed(value, value.elements.transpose(axes))

    def upright(self, value: Value) -> tuple[Value, list[int]]:
        """The value with its channels on axis 1, which NHWC models have last, and the axes that put them there."""
        axes = list(range(len(value.shape)))
        for order in (axes, [0, axes[-1], *axes[1:-1]] if len(axes) > 2 else axes):
            with suppress(UnsupportedError):
                self.tensor(turned := self.transposed(value, order))
                return turned, order
        return value, axes

    def whole(self, value: Value) -> Value:
        """The value as some order of all of a tensor, which a function of one element can leave as it is."""
        return value if math.prod(value.shape) == math.prod(self.graph.shapes[value.tensor]) else self.arranged(value)

    def arranged(self, value: Value) -> Value:
        """The value with all its rearranging done on the engine, but for having its channels last."""
        turned, axes = self.upright(value)
        return self.transposed(Value(self.tensor(turned), turned.shape, code=value.code), np.argsort(axes))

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

    def concat(self, parts: Sequence[str]) -> str:
        shapes = [self.graph.shapes[part] for part in parts]
        if len({shape[1:] for shape in shapes}) > 1:
            raise UnsupportedError("its inputs differ in size", "use an input size that every stride divides")
        joined = (sum(shape[0] for shape in shapes), *shapes[0][1:])
        return parts[0] if len(parts) == 1 else self.add(ops.Concat(), tuple(parts), joined)

    def tensor(self, value: Value) -> str:
        """A tensor that holds the value as channels x height x width."""
        shape = tensor_shape(value.shape)
        if value.order is None and shape == self.graph.shapes[value.tensor]:
            return value.tensor
        if value.tensor in self.stand_ins:
            return self.stand_in(value.shape).tensor
        if value not in self._arranged:
            if not (found := self._in_steps(value.tensor, [*value.earlier, value.elements])):
                raise UnsupportedError(
                    "its input is rearranged in a way that mixes channels, rows and columns",
                    "before a layer, only pick channels, crop, or shuffle pixels",
                )
            self._arranged[value] = found
        return self._arranged[value]

    def _in_steps(self, tensor: str, steps: list[np.ndarray]) -> str | None:
        """Goes as far along the steps as one move can, and on from there."""
        for reached in reversed(range(len(steps))):
            if steps[reached].ndim > 4 or steps[reached].shape[:1] != (1,) or not steps[reached].size:
                continue
            elements = steps[reached].reshape(tensor_shape(steps[reached].shape))
            places = np.unravel_index(elements, self.graph.shapes[tensor])
            if found := self._as_crops(tensor, *places) or self._as_blocks(tensor, *places):
                numbers = np.zeros(math.prod(self.graph.shapes[tensor]), np.int32)
                numbers[elements.ravel()] = np.arange(elements.size)
                rest = [numbers[step] for step in steps[reached + 1 :]]
                return self._in_steps(found, rest) if rest else found
        return None

    def _as_crops(self, tensor: str, channel: np.ndarray, row: np.ndarray, column: np.ndarray) -> str | None:
        """Each channel is a strided crop of one channel. Space-to-depth has a crop for each place in a block."""
        _, height, width = channel.shape
        step = int(row[0, 1 % height, 0] - row[0, 0, 0]), int(column[0, 0, 1 % width] - column[0, 0, 0])
        if (
            (height > 1 and step[0] < 1)
            or (width > 1 and step[1] < 1)
            or (channel != channel[:, :1, :1]).any()
            or (row != row[:, :1, :1] + np.arange(height)[:, None] * step[0]).any()
            or (column != column[:, :1, :1] + np.arange(width) * step[1]).any()
        ):
            return None
        starts, crop_of = np.unique(np.stack([row[:, 0, 0], column[:, 0, 0]], 1), axis=0, return_inverse=True)
        if len(starts) > max(1, step[0]) * max(1, step[1]) * 4:
            return None  # a flattened map, which would take a pass for each pixel
        parts = [
            self.crop(
                self.gather(tensor, channel[crop_of == number, 0, 0]),
                (y, x),
                (max(1, step[0]), max(1, step[1])),
                (height, width),
            )
            for number, (y, x) in enumerate(starts.tolist())
        ]
        return self.gather(self.concat(parts), np.argsort(np.argsort(crop_of, kind="stable")))

    def _as_blocks(self, tensor: str, channel: np.ndarray, row: np.ndarray, column: np.ndarray) -> str | None:
        """Each pixel becomes a block: a pixel shuffle, or plain repetition."""
        _, height, width = self.graph.shapes[tensor]
        block = (channel.shape[1] // height, channel.shape[2] // width)
        corner = channel[:, : block[0], : block[1]]
        if (
            not np.array_equal(channel, np.tile(corner, (1, height, width)))
            or (row != np.arange(height).repeat(block[0])[:, None]).any()
            or (column != np.arange(width).repeat(block[1])).any()
        ):
            return None
        if (corner == corner[:, :1, :1]).all():
            op = ops.Resize(False, (0, 0), (-(-ONE // block[0]), -(-ONE // block[1])))
            return self.add(op, (self.gather(tensor, corner[:, 0, 0]),), channel.shape)
        phases = self.gather(tensor, corner.transpose(1, 2, 0).ravel())
        return self.add(ops.DepthToSpace(block), (phases,), channel.shape)
