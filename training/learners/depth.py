"""A depth network's loss: log depth where a camera's is known, and correlation where only heights are."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from zynnia.training.learners.learner import Learner

TOLERANCE = 0.2  # errors in log depth beyond this pull less and less: most are leaves at a crown's edge
METRIC_SHARE = 0.3
HEIGHT_WEIGHT = 0.15


def errors(logs: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """For each known pixel: as it is, and with each picture at its best scale."""
    known, plain = truth.isfinite(), logs - truth.nan_to_num()
    shifts = plain.where(known, torch.nan).flatten(1)[:, ::7].detach().nanmedian(1).values.nan_to_num()
    return plain[known].abs(), (plain - shifts.view(-1, 1, 1, 1))[known].abs()


def correlations(logs: Tensor, truth: Tensor) -> Tensor:
    known = truth.isfinite().flatten(1)
    maps = (values.nan_to_num().flatten(1) * known for values in (logs, truth))
    first, second = ((values - values.sum(1, True) / known.sum(1, True).clamp(1)) * known for values in maps)
    return functional.cosine_similarity(first, second, eps=1.0)  # a flat map has no direction to follow


class DepthLearner(Learner):
    def loss(self, pictures: Tensor, targets: tuple[Tensor, Tensor]) -> Tensor:
        logs, (truth, ranked) = self(pictures), targets
        plain, scaled = (TOLERANCE * (error / TOLERANCE).log1p() for error in errors(logs[~ranked], truth[~ranked]))
        depth = torch.lerp(scaled, plain, METRIC_SHARE).sum() / truth[0].numel()
        return (depth + HEIGHT_WEIGHT * (1 - correlations(logs[ranked], truth[ranked])).sum()) / len(pictures)

    def validation_step(self, batch: tuple[Tensor, tuple[Tensor, Tensor]]) -> None:
        logs, (truth, ranked) = self(batch[0]), batch[1]
        if count := int((~ranked).sum()):
            close = errors(logs[~ranked], truth[~ranked])[1] < math.log(1.25)
            self.log("delta-1 at the best scale", close.float().mean(), prog_bar=True, batch_size=count)
        if count := int(ranked.sum()):
            self.log("correlation with height", correlations(logs[ranked], truth[ranked]).mean(), batch_size=count)
