"""A classifier's loss, with an optional teacher to distil from."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics.classification import MulticlassAccuracy
from torchvision.transforms import v2

from zynnia.training.learners.learner import Learner, half_precision

TEMPERATURE = 2.0
TEACHER_SHARE = 0.7


class Classifier(Learner):
    def __init__(
        self, network: nn.Module, classes: int, optimiser: str, rate: float, teacher: nn.Module | None = None
    ) -> None:
        super().__init__(network, optimiser, rate)
        self.teacher = None if teacher is None else teacher.requires_grad_(False)
        self.mix = v2.MixUp(alpha=0.4, num_classes=classes)
        self.accuracy = MulticlassAccuracy(classes, average="micro")

    def loss(self, pictures: Tensor, targets: Tensor) -> Tensor:
        pictures, targets = self.mix(pictures, targets)
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        logits = self(pictures)
        loss = functional.cross_entropy(logits, targets, label_smoothing=0.05)
        if self.teacher is None:
            return loss
        with half_precision(self.device):
            advice = (self.teacher.eval()(pictures).float() / TEMPERATURE).softmax(1)
        imitation = functional.cross_entropy(logits / TEMPERATURE, advice) * TEMPERATURE**2
        return torch.lerp(loss, imitation, TEACHER_SHARE)

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        self.accuracy(self(batch[0]), batch[1])
        self.log("accuracy", self.accuracy, prog_bar=True)
