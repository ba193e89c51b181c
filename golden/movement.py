"""Operators that only move values, so that they serve integer and float tensors alike."""

import torch
from torch import Tensor
from torch.nn import functional

from zynnia.hardware.numbers import POSITION_FRACTION_BITS
from zynnia.ir import ops
from zynnia.ir.ops import Pair


def pad_for(values: Tensor, window: ops.Window, size: Pair, fill: float = 0) -> Tensor:
    """Pads or crops, so that the window gives an output of this size with no padding of its own."""
    edges = []
    for axis in (1, 0):
        needed = (size[axis] - 1) * window.stride[axis] + window.reach(axis)
        edges += [window.pad[axis], needed - window.pad[axis] - values.shape[2 + axis]]
    if min(edges) >= 0:
        return functional.pad(values, edges, value=fill) if any(edges) else values
    grown = functional.pad(values, [max(edge, 0) for edge in edges], value=fill)
    return functional.pad(grown, [min(edge, 0) for edge in edges])


def positions(op: ops.Resize, axis: int, outputs: int) -> Tensor:
    return op.start[axis] + op.step[axis] * torch.arange(outputs)


def sample(values: Tensor, axis: int, at: Tensor, offset: int = 0) -> Tensor:
    """The rows or columns at fixed-point positions, clamped to the edges."""
    index = ((at >> POSITION_FRACTION_BITS) + offset).clamp(0, values.shape[2 + axis] - 1)
    if axis == 0:
        return values.index_select(2, index)
    return values.gather(3, index.expand(*values.shape[:3], -1))  # five times as fast as index_select on this axis


def max_pool(values: Tensor, window: ops.Window, size: Pair, lowest: float) -> Tensor:
    padded = pad_for(values.float(), window, size, lowest)
    return functional.max_pool2d(padded, window.kernel, window.stride).to(values.dtype)


def depth_to_space(values: Tensor, block: Pair) -> Tensor:
    batch, _, height, width = values.shape
    blocks = values.reshape(batch, *block, -1, height, width).permute(0, 3, 4, 1, 5, 2)
    return blocks.reshape(batch, -1, height * block[0], width * block[1])


def move(op: ops.Op, inputs: list[Tensor], size: Pair, lowest: float) -> Tensor:
    match op:
        case ops.MaxPool():
            return max_pool(inputs[0], op.window, size, lowest)
        case ops.Concat():
            return torch.cat(inputs, 1)
        case ops.Gather():
            return inputs[0][:, torch.tensor(op.channels, dtype=torch.int64)]
        case ops.DepthToSpace():
            return depth_to_space(inputs[0], op.block)
        case ops.Reflect():
            rows, columns = (torch.tensor(op.sources(axis, range(size[axis]))) for axis in (0, 1))
            return inputs[0].index_select(2, rows).index_select(3, columns)
        case ops.Resize(bilinear=False):
            return sample(sample(inputs[0], 0, positions(op, 0, size[0])), 1, positions(op, 1, size[1]))
    raise TypeError(f"{type(op).__name__} does more than move values")
