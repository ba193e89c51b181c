"""What calibration learns about each tensor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch

from zynnia.errors import InputError
from zynnia.ir.graph import Graph
from zynnia.quantiser.float_model import batches, trace


@dataclass(frozen=True)
class Statistics:
    """For each channel. The range always takes in zero."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


@torch.no_grad()
def measure(graph: Graph, samples: Mapping[str, np.ndarray]) -> dict[str, Statistics]:
    seen = defaultdict(list)
    for batch in batches(graph, samples):
        for name, values in trace(graph, {name: torch.tensor(x) for name, x in batch.items()}):
            flat = values.flatten(2)
            seen[name].append(torch.stack([flat.amin(2), flat.amax(2), flat.mean(2), flat.square().mean(2)]))
    statistics = {}
    for name, parts in seen.items():
        low, high, mean, power = torch.cat(parts, 1).double().numpy()
        if not np.isfinite([low, high]).all():
            raise InputError(f"{name} is NaN or infinite on the calibration samples")
        variance = (power.mean(0) - mean.mean(0) ** 2).clip(0)
        statistics[name] = Statistics(low.min(0).clip(max=0), high.max(0).clip(min=0), mean.mean(0), variance)
    return statistics
