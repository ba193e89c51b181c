"""Runs a float graph in PyTorch, for calibration."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from zynnia.golden import movement
from zynnia.ir import ops
from zynnia.ir.graph import Activation, Graph, Node

BATCH_VALUES = 1 << 22  # in a batch's largest tensor


def activate(values: Tensor, activation: Activation | None) -> Tensor:
    if activation and activation.slopes is not None:
        slopes = values.new_tensor(activation.slopes)
        values = functional.prelu(values, slopes)
    return values.clamp(activation.low, activation.high) if activation else values


def run_op(op: ops.Op, inputs: list[Tensor], size: ops.Pair) -> Tensor:
    x = inputs[0]
    match op:
        case ops.Conv():
            weight, bias = (torch.as_tensor(part, dtype=x.dtype) for part in (op.weight, op.bias))
            padded = movement.pad_for(x, op.window, size)
            return functional.conv2d(padded, weight, bias, op.window.stride, 0, op.window.dilation, op.groups)
        case ops.AvgPool():
            totals = functional.avg_pool2d(
                movement.pad_for(x, op.window, size), op.window.kernel, op.window.stride, divisor_override=1
            )
            return totals / x.new_tensor(np.outer(op.counts(0, size[0]), op.counts(1, size[1])))
        case ops.Resize(bilinear=True):
            for axis, shape in enumerate([(-1, 1), (-1,)]):
                at = movement.positions(op, axis, size[axis])
                fraction = (at.double() / ops.ONE).remainder(1).float().view(shape)
                x = movement.sample(x, axis, at).lerp(movement.sample(x, axis, at, 1), fraction)
            return x
        case ops.Add():
            return x * op.weights[0] + inputs[1] * op.weights[1]
        case ops.Mul():
            return x * inputs[1]
        case ops.Function():
            return op.apply(x)
        case ops.ArgMax():
            return x.argmax(1, keepdim=True).float()
    return movement.move(op, inputs, size, -math.inf)


def trace(graph: Graph, inputs: Mapping[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    def run_node(node: Node, operands: list[Tensor]) -> Tensor:
        return activate(run_op(node.op, operands, graph.shapes[node.output][1:]), node.activation)

    return graph.run(inputs, run_node)


def sample_count(samples: Mapping[str, np.ndarray]) -> int:
    return len(next(iter(samples.values())))


def batches(graph: Graph, samples: Mapping[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    size = max(1, BATCH_VALUES // max(math.prod(shape) for shape in graph.shapes.values()))
    for start in range(0, sample_count(samples), size):
        yield {name: values[start : start + size] for name, values in samples.items()}
