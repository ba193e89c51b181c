"""What calibration learns about each tensor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zynnia.errors import InputError
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser.float_model import activate, batches, run_op


@dataclass(frozen=True)
class Statistics:
    """The last axis of each is the channel."""

    lows: np.ndarray  # of each sample, and zero at most
    highs: np.ndarray  # of each sample, and zero at least
    mean: np.ndarray
    variance: np.ndarray
    drive: np.ndarray  # the RMS value before the activation, which even a channel that never fired has

    def times(self, gain: np.ndarray | float) -> Statistics:
        return Statistics(
            self.lows * gain, self.highs * gain, self.mean * gain, self.variance * gain**2, self.drive * gain
        )


def mean_square(values: Tensor) -> Tensor:
    return torch.linalg.vector_norm(values, dim=(2, 3)).double().square() / values[0, 0].numel()


@torch.no_grad()
def measure(graph: Graph, samples: Mapping[str, np.ndarray]) -> dict[str, Statistics]:
    seen, drives = defaultdict(list), dict[str, Tensor]()

    def run_node(node: Node, operands: list[Tensor]) -> Tensor:
        values = run_op(node.op, operands, graph.shapes[node.output][1:])
        if node.activation:
            drives[node.output] = mean_square(values)
        return activate(values, node.activation)

    for batch in batches(graph, samples):
        for name, values in graph.run({name: torch.tensor(x) for name, x in batch.items()}, run_node):
            power = mean_square(values)
            extremes = values.amin((2, 3)).clamp(max=0), values.amax((2, 3)).clamp(min=0)
            seen[name].append(torch.stack([*extremes, values.mean((2, 3)), power, drives.pop(name, power)]))
    statistics = {}
    for name, parts in seen.items():
        lows, highs, mean, power, drive = torch.cat(parts, 1).numpy()
        if not np.isfinite([lows, highs, drive]).all():
            raise InputError(f"{name} is NaN or infinite on the calibration samples: check their preprocessing")
        variance = (power.mean(0) - mean.mean(0) ** 2).clip(0)
        statistics[name] = Statistics(lows, highs, mean.mean(0), variance, np.sqrt(drive.mean(0)))
    return statistics
