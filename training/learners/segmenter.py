"""A segmenter's loss: cross-entropy plus Dice."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torchmetrics.classification import MulticlassJaccardIndex

from zynnia.training.data.examples import UNLABELLED
from zynnia.training.learners.learner import Learner


class Segmenter(Learner):
    def __init__(self, network: nn.Module, classes: int, optimiser: str, rate: float, half: bool = False) -> None:
        super().__init__(network, optimiser, rate, half)
        self.mean_iou = MulticlassJaccardIndex(classes, ignore_index=UNLABELLED, validate_args=False)

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        logs = self(pictures).contiguous().log_softmax(1)
        truth = (targets[:, None] == torch.arange(logs.shape[1], device=self.device).view(-1, 1, 1)).float()
        found, pixels = logs.exp() * (targets[:, None] != UNLABELLED), (0, 2, 3)
        dice = (2 * (found * truth).sum(pixels) + 1) / (found.sum(pixels) + truth.sum(pixels) + 1)
        return -(logs * truth).sum() / truth.sum().clamp(1) + 1 - dice.mean()

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        self.mean_iou.update(self(batch[0]).argmax(1), batch[1].long())
        self.log("mean IoU", self.mean_iou, prog_bar=True)
