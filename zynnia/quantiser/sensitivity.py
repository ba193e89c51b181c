"""How much of the outputs' error comes from rounding each tensor, and each layer's weights."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser import float_model
from zynnia.quantiser.accuracy import spread
from zynnia.quantiser.calibrated import Calibrated, Rounding
from zynnia.quantiser.feedback import feedback_factors
from zynnia.quantiser.integers import WEIGHT_LIMITS, per_input
from zynnia.quantiser.tables import interpolation_noise

SAMPLES = 8


def scored_outputs(graph: Graph) -> list[str]:
    """An arg-max has no gradient, so its scores stand in for it."""
    scores = {node.output: node.inputs[0] for node in graph.nodes if isinstance(node.op, ops.ArgMax)}
    return [scores.get(port.tensor, port.tensor) for port in graph.outputs]


def channel_gains(calibrated: Calibrated) -> dict[str, np.ndarray]:
    """The outputs' squared error for a unit of noise in each channel, from gradients of random mixes of them."""
    graph, random, gains = calibrated.graph, torch.Generator().manual_seed(0), dict[str, np.ndarray]()
    for number in np.linspace(0, float_model.sample_count(calibrated.samples) - 1, SAMPLES).round().astype(int):
        inputs = {name: torch.tensor(x[number, None], requires_grad=True) for name, x in calibrated.samples.items()}
        tensors: dict[str, Tensor] = {name: x for name, x in float_model.trace(graph, inputs) if x.requires_grad}
        outputs = [tensors[name] for name in scored_outputs(graph) if name in tensors]
        mixes = [torch.randn(y.shape, generator=random) / spread(y.detach().numpy()) for y in outputs]
        gradients = torch.autograd.grad(outputs, list(tensors.values()), mixes, allow_unused=True)
        for (name, values), gradient in zip(tensors.items(), gradients, strict=True):
            if gradient is not None:
                felt = gradient.nan_to_num(0, 0, 0) * (values != 0)  # zero is always exact
                gains[name] = gains.get(name, 0) + felt.square().sum((0, 2, 3)).double().numpy() / SAMPLES
    return gains


def weight_noise(calibrated: Calibrated, quantised: Graph, node: Node, op: ops.Conv) -> np.ndarray:
    """The variance that rounding its weights to 8 bits adds to each output."""
    steps = quantised.grids[node.inputs[0]].scale
    unit = (np.abs(op.weight).max((2, 3)) * per_input(op, steps)).max(1) / WEIGHT_LIMITS[8]
    variance = calibrated.statistics[node.inputs[0]].variance / steps**2
    if moments := calibrated.moments.get(node.output):  # only what the other inputs do not foretell is left
        fresh = feedback_factors(moments, steps).diagonal(dim1=1, dim2=2).numpy() ** -2
        variance = np.minimum(variance, fresh.reshape(len(steps), -1).mean(1))
    return unit**2 / 12 * per_input(op, variance).sum(1) * op.weight[0, 0].size


@torch.enable_grad()
def error_shares(calibrated: Calibrated, quantised: Graph) -> dict[Rounding, float]:
    """The squared error that each 8-bit rounding is expected to add, largest first."""
    gains, shares = channel_gains(calibrated), defaultdict[Rounding, float](float)
    makers = calibrated.graph.makers()
    for name, gain in gains.items():
        node, grid = makers.get(name), quantised.grids[name]
        if grid.bits == 8 and name not in calibrated.graph.grids and not (node and ops.only_moves(node.op)):
            shares[Rounding(min(calibrated.families[name]))] += gain @ grid.scale**2 / 12
        if node and isinstance(node.op, ops.Conv):
            shares[Rounding(name, weights=True)] = gain @ weight_noise(calibrated, quantised, node, node.op)
        if node and isinstance(node.op, ops.Function):
            seen, source = calibrated.statistics[node.inputs[0]], quantised.grids[node.inputs[0]]
            shares[Rounding(name, weights=True)] = gain @ interpolation_noise(node.op, source, seen.mean, seen.variance)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
