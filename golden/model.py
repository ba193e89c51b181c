"""Runs a quantised graph."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor

from zynnia.golden import sums
from zynnia.golden.arithmetic import centre, requantise
from zynnia.golden.movement import move
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node


def node_sums(graph: Graph, node: Node, inputs: list[Tensor]) -> Tensor:
    grids = [graph.grids[name] for name in node.inputs]
    size = graph.shapes[node.output][1:]

    def centred(index: int) -> Tensor:
        return centre(inputs[index], int(grids[index].zero[0]), grids[index].bits)

    match op := node.op:
        case ops.Conv():
            return sums.convolve(inputs[0], op, size, grids[0].padding, grids[0].bits)
        case ops.AvgPool():
            return sums.average(centred(0), op, size)
        case ops.Resize():
            return sums.interpolate(centred(0), op, size)
        case ops.Add():
            return centred(0) * int(op.weights[0]) + centred(1) * int(op.weights[1])
        case ops.Mul():
            return centred(0) * centred(1)
        case ops.Table():
            return sums.look_up(centre(inputs[0], grids[0].limits[0], grids[0].bits), op)
        case ops.ArgMax():
            return inputs[0].argmax(1, keepdim=True) << 8
    raise TypeError(f"{type(op).__name__} has no integer model")


def run_node(graph: Graph, node: Node, inputs: list[Tensor]) -> Tensor:
    if node.scaling is None:
        return move(node.op, inputs, graph.shapes[node.output][1:], graph.grids[node.output].limits[0])
    return requantise(node_sums(graph, node, inputs), node.scaling)


def trace(graph: Graph, inputs: Mapping[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """Every tensor in turn, for a batch of quantised inputs."""
    tensors = {name: torch.tensor(values, dtype=torch.int16) for name, values in inputs.items()}
    return ((name, values.numpy()) for name, values in graph.run(tensors, partial(run_node, graph)))


def run_graph(graph: Graph, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    wanted = {port.tensor for port in graph.outputs}
    return {name: values for name, values in trace(graph, inputs) if name in wanted}
