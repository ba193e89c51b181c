"""A network as nodes in running order, over named tensors of channels x height x width."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from zynnia.ir.ops import Conv, Op
from zynnia.ir.scaling import Scaling
from zynnia.ir.tail import Tail

Shape = tuple[int, int, int]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Grid:
    """The values that a quantised tensor can hold: (integer - zero) * scale, for each channel.

    Zero points are one integer for all channels, except in a picture, whose means set them.
    """

    bits: int
    scale: np.ndarray
    zero: np.ndarray

    @property
    def limits(self) -> tuple[int, int]:
        return -(1 << self.bits - 1), (1 << self.bits - 1) - 1

    @property
    def padding(self) -> np.ndarray:
        return np.rint(self.zero).clip(*self.limits).astype(np.int64)

    @property
    def span(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest real value of each channel."""
        return (self.limits[0] - self.zero) * self.scale, (self.limits[1] - self.zero) * self.scale

    def matches(self, other: Grid | None) -> bool:
        return (
            other is not None
            and self.bits == other.bits
            and np.allclose(self.scale, other.scale, rtol=1e-6, atol=0)
            and np.allclose(self.zero, other.zero, rtol=0, atol=1e-3)
        )

    def take(self, channels: np.ndarray) -> Grid:
        return Grid(self.bits, self.scale[channels], self.zero[channels])

    def quantise(self, values: np.ndarray) -> np.ndarray:
        steps = values / self.scale[:, None, None] + self.zero[:, None, None]
        return np.rint(steps).clip(*self.limits).astype(f"int{self.bits}")

    def dequantise(self, integers: np.ndarray) -> np.ndarray:
        return ((integers - self.zero[:, None, None]) * self.scale[:, None, None]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Activation:
    """What a float node does last: values below zero take each channel's slope, then all are clamped."""

    low: float = -math.inf
    high: float = math.inf
    slopes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    op: Op
    inputs: tuple[str, ...]
    output: str
    activation: Activation | None = None  # in a float graph
    scaling: Scaling | None = None  # in a quantised one, unless the operator only moves values


@dataclass(frozen=True)
class Port:
    """An array that the host gives or takes: tensor.transpose(axes).reshape(shape), for one frame.

    Each channel of the tensor holds the array's values * gain + offset. That takes in a model's own
    first step of normalising, and the scale of an integer input or output.
    """

    name: str
    tensor: str
    shape: tuple[int, ...]
    axes: tuple[int, ...] = (0, 1, 2)
    gain: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] = (0.0,)
    dtype: str = "float32"  # in the model

    @property
    def integer(self) -> bool:
        return "int" in self.dtype

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """What the tensor holds for values that are already channels x height x width."""
        if (self.gain, self.offset) == ((1,), (0,)):
            return values
        return (values * np.reshape(self.gain, (-1, 1, 1)) + np.reshape(self.offset, (-1, 1, 1))).astype(np.float32)

    def from_tensor(self, tensor: np.ndarray) -> np.ndarray:
        if (self.gain, self.offset) != ((1,), (0,)):
            tensor = (tensor - np.reshape(self.offset, (-1, 1, 1))) / np.reshape(self.gain, (-1, 1, 1))
            tensor = (np.rint(tensor) if self.integer else tensor).astype(np.float32)
        return tensor.transpose(self.axes).reshape(self.shape)

    def to_tensors(self, frames: np.ndarray, shape: Shape) -> np.ndarray:
        stacked = frames.astype(np.float32, copy=False).reshape(-1, *(shape[axis] for axis in self.axes))
        return self.scaled(stacked.transpose(0, *(np.argsort(self.axes) + 1)))


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    shapes: dict[str, Shape] = field(default_factory=dict)
    grids: dict[str, Grid] = field(default_factory=dict)  # in a float graph, only those that the model states
    inputs: list[Port] = field(default_factory=list)
    outputs: list[Port] = field(default_factory=list)  # the engine's, which are the model's if there is no tail
    tail: Tail | None = None

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.tail.outputs if self.tail else (port.name for port in self.outputs))

    def model_outputs(self, tensors: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """The model's outputs for one frame, from the real values of the engine's."""
        arrays = [port.from_tensor(tensors[port.tensor]) for port in self.outputs]
        if self.tail is None:
            return arrays
        return self.tail.run({port.name: array for port, array in zip(self.outputs, arrays, strict=True)})

    def with_nodes(self, nodes: list[Node]) -> Graph:
        """A copy with these nodes, less any that no output needs."""
        needed = {port.tensor for port in [*self.inputs, *self.outputs]}
        kept = []
        for node in reversed(nodes):
            if node.output in needed:
                needed.update(node.inputs)
                kept.append(node)
        shapes = {name: shape for name, shape in self.shapes.items() if name in needed}
        grids = {name: grid for name, grid in self.grids.items() if name in needed}
        return replace(self, nodes=kept[::-1], shapes=shapes, grids=grids)

    def add_tensor(self, hint: str, shape: Shape, grid: Grid | None = None) -> str:
        name, copies = hint, len(self.shapes)
        while name in self.shapes:
            name, copies = f"{hint}#{copies}", copies + 1
        self.shapes[name] = shape
        if grid is not None:
            self.grids[name] = grid
        return name

    def run(self, inputs: Mapping[str, T], run_node: Callable[[Node, list[T]], T]) -> Iterator[tuple[str, T]]:
        """Every tensor in turn. Each is let go after its last use."""
        yield from inputs.items()
        live, last_user = dict(inputs), {name: node for node in self.nodes for name in node.inputs}
        for node in self.nodes:
            live[node.output] = run_node(node, [live[name] for name in node.inputs])
            yield node.output, live[node.output]
            live = {name: values for name, values in live.items() if last_user.get(name, node) is not node}

    def makers(self) -> dict[str, Node]:
        return {node.output: node for node in self.nodes}

    def consumers(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            for name in node.inputs:
                found[name].append(node)
        return found

    def macs(self, node: Node) -> int:
        """In a frame. Only convolutions count."""
        return node.op.weight.size * math.prod(self.shapes[node.output][1:]) if isinstance(node.op, Conv) else 0

    def private_tensors(self) -> set[str]:
        """Those that one node reads and the host does not."""
        single = {name for name, nodes in self.consumers().items() if len(nodes) == 1}
        return single - {port.tensor for port in self.outputs}
