"""Rounds a layer's weights one input at a time, and lets those still to come make up for each error.

Neighbouring pixels and related channels move together, so errors in their weights can be made to
cancel. This is the method of GPTQ (Frantar et al., 2022), over blocks of a few hundred inputs.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zynnia.golden.movement import pad_for
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser.float_model import batches, sample_count, trace

BLOCK = 320  # inputs whose errors may cancel one another
SAMPLES, PLACES = 32, 128  # and the windows taken from each
DAMPING = 0.01  # so that an input that was quiet in calibration is not leant on


@dataclass(frozen=True)
class Moments:
    """The mean products of a window's values with one another, for each block of input channels."""

    products: np.ndarray  # block, value, value
    windows: int


def window_values(values: Tensor, op: ops.Conv, size: ops.Pair, random: torch.Generator) -> Tensor | None:
    """Some windows, as block x value x window."""
    inputs, taps, window = op.weight.shape[1], op.weight[0, 0].size, op.window
    each = next((n for n in range(min(inputs, BLOCK // taps), 0, -1) if inputs % n == 0), 0)
    if each * taps <= 1:
        return None
    places = torch.randperm(size[0] * size[1], generator=random)[:PLACES]
    rows, columns = (
        at[:, None] * window.stride[axis] + torch.arange(window.kernel[axis]) * window.dilation[axis]
        for axis, at in enumerate((places // size[1], places % size[1]))
    )
    picked = pad_for(values, window, size)[:, :, rows[:, :, None], columns[:, None, :]]
    return picked.permute(1, 3, 4, 0, 2).reshape(-1, each * taps, len(values) * len(places))


@torch.no_grad()
def measure_moments(graph: Graph, samples: Mapping[str, np.ndarray]) -> dict[str, Moments]:
    """For each convolution, by its output."""
    readers, random = graph.consumers(), torch.Generator().manual_seed(0)
    sums, counts = dict[Node, Tensor](), dict[Node, int]()
    drawn = np.unique(np.arange(SAMPLES) * sample_count(samples) // SAMPLES)
    for batch in batches(graph, {name: values[drawn] for name, values in samples.items()}):
        for name, values in trace(graph, {name: torch.tensor(x) for name, x in batch.items()}):
            for node in readers[name]:
                size = graph.shapes[node.output][1:]
                if isinstance(node.op, ops.Conv) and (x := window_values(values, node.op, size, random)) is not None:
                    sums[node], counts[node] = sums.get(node, 0) + x @ x.mT, counts.get(node, 0) + x.shape[2]
    return {node.output: Moments((sums[node] / count).numpy(), count) for node, count in counts.items()}


def feedback_factors(moments: Moments, steps: np.ndarray) -> Tensor:
    """The upper Cholesky factor of the inverse moments, for inputs counted in their grid's steps."""
    blocks, size, _ = moments.products.shape
    steps = steps.repeat(blocks * size // len(steps)).reshape(blocks, size)
    products = torch.from_numpy(moments.products / steps[:, :, None] / steps[:, None, :])
    own = products.diagonal(dim1=1, dim2=2)
    # Few windows show correlations that are not there.
    own += own * size / moments.windows + DAMPING * own.mean(1, keepdim=True) + 1e-6
    return torch.linalg.cholesky(torch.cholesky_inverse(torch.linalg.cholesky(products)), upper=True)


def round_with_feedback(weight: np.ndarray, groups: int, factors: Tensor, limit: int) -> np.ndarray:
    """Integers for weights that are counted in their own steps."""
    blocks, size, _ = factors.shape
    by_block = torch.from_numpy(weight).reshape(groups, len(weight) // groups, -1, size).permute(0, 2, 3, 1)
    wanted = by_block.reshape(blocks, size, -1).float()
    shares = (factors / factors.diagonal(dim1=1, dim2=2)[:, :, None]).mT.float().contiguous()
    integers, errors = torch.empty_like(wanted), torch.zeros_like(wanted)
    for k in range(size):
        value = wanted[:, k] - torch.bmm(shares[:, k, None, :k], errors[:, :k])[:, 0]
        integers[:, k] = value.round().clamp(-limit, limit)
        errors[:, k] = value - integers[:, k]
    return integers.reshape(by_block.shape).permute(0, 3, 1, 2).reshape(weight.shape).double().numpy()
