"""A segmenter's loss: cross-entropy plus Dice."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torchmetrics.classification import MulticlassJaccardIndex

from zynnia.training.data.examples import UNLABELLED
from zynnia.training.learners.learner import Learner


def one_hot(masks: Tensor, classes: int) -> Tensor:
    """All zero where unlabelled."""
    return (masks[:, None] == torch.arange(classes, device=masks.device).view(-1, 1, 1)).float()


def entropy_and_dice(scores: Tensor, truth: Tensor) -> Tensor:
    logs = scores.contiguous().log_softmax(1)
    found, pixels = logs.exp() * truth.sum(1, True), (0, 2, 3)
    dice = (2 * (found * truth).sum(pixels) + 1) / (found.sum(pixels) + truth.sum(pixels) + 1)
    return -(logs * truth).sum() / truth.sum().clamp(1) + 1 - dice.mean()


class Segmenter(Learner):
    def __init__(self, network: nn.Module, classes: int, optimiser: str, rate: float, half: bool = False) -> None:
        super().__init__(network, optimiser, rate, half)
        self.mean_iou = MulticlassJaccardIndex(classes, ignore_index=UNLABELLED, validate_args=False)

    def loss(self, pictures: Tensor, targets: Any) -> Tensor:
        scores = self(pictures)
        return entropy_and_dice(scores, one_hot(targets, scores.shape[1]))

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        self.mean_iou.update(self(batch[0]).argmax(1), batch[1].long())
        self.log("mean IoU", self.mean_iou, prog_bar=True)
