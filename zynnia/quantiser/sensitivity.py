"""How much of the outputs' error comes from rounding each tensor, and each layer's weights, to 8 bits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np
import torch

from zynnia.ir import ops
from zynnia.ir.graph import Graph
from zynnia.quantiser import float_model

SAMPLES = 4

Source = tuple[str, bool]  # a tensor, and whether it is the weights that make it


def scored_outputs(graph: Graph) -> list[str]:
    """An arg-max has no gradient, so its scores stand in for it."""
    scores = {node.output: node.inputs[0] for node in graph.nodes if isinstance(node.op, ops.ArgMax)}
    return [scores.get(port.tensor, port.tensor) for port in graph.outputs]


def error_shares(graph: Graph, quantised: Graph, samples: Mapping[str, np.ndarray]) -> dict[Source, float]:
    """Carries each rounding error to the outputs by the gradient of a random mix of them. Largest first."""
    random, shares = torch.Generator().manual_seed(0), Counter[Source]()
    for number in range(min(SAMPLES, len(next(iter(samples.values()))))):
        inputs = {
            name: torch.tensor(values[number : number + 1], requires_grad=True) for name, values in samples.items()
        }
        tensors = {name: values for name, values in float_model.trace(graph, inputs) if values.requires_grad}
        outputs = [tensors[name] for name in scored_outputs(graph) if name in tensors]
        mixes = [torch.randn(y.shape, generator=random) / y.detach().norm().clamp(1e-12) for y in outputs]
        gradients = dict(
            zip(
                tensors,
                torch.autograd.grad(outputs, list(tensors.values()), mixes, allow_unused=True),
                strict=True,
            )
        )
        for node, rounded in zip(graph.nodes, quantised.nodes, strict=True):
            if (gradient := gradients.get(node.output)) is None or ops.only_moves(node.op):
                continue
            values, grid = tensors[node.output].detach(), quantised.grids[node.output]
            gain = (gradient * (values != 0)).square().sum((0, 2, 3)).numpy()  # zero is always exact
            shares[node.output, False] += gain @ grid.scale**2 / 12
            if isinstance(node.op, ops.Conv) and isinstance(rounded.op, ops.Conv):
                source, groups = quantised.grids[node.inputs[0]], node.op.groups
                spread = tensors.get(node.inputs[0], torch.zeros(1, len(source.scale), 1, 1)).detach()
                power = spread.square().mean((0, 2, 3)).numpy().reshape(groups, -1).repeat(len(gain) // groups, 0)
                steps = source.scale.reshape(groups, -1).repeat(len(gain) // groups, 0)[..., None, None]
                unit = np.abs(node.op.weight * steps).max((1, 2, 3), keepdims=True) / 127
                error = ((rounded.op.weight * unit / steps - node.op.weight) ** 2).sum((2, 3))
                shares[node.output, True] += gain @ (error * power).sum(1)
        for name in inputs:
            if (gradient := gradients[name]) is not None:
                shares[name, False] += gradient.square().sum((0, 2, 3)).numpy() @ quantised.grids[name].scale ** 2 / 12
    total = sum(shares.values()) or 1
    return {source: share / total for source, share in shares.most_common()}
