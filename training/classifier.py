"""Loss, metric and optimiser for a classifier, with an optional teacher to distil from."""

from __future__ import annotations

from typing import Any

import lightning
import torch
from timm.optim import create_optimizer_v2
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics.classification import MulticlassAccuracy
from torchvision.transforms import v2

from zynnia.training.loop import fast_inference

TEMPERATURE = 2.0
TEACHER_SHARE = 0.7


class Classifier(lightning.LightningModule):
    def __init__(
        self, network: nn.Module, classes: int, optimiser: str, rate: float, teacher: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.network = network
        self.teacher = None if teacher is None else teacher.requires_grad_(False)
        self.optimiser, self.rate = optimiser, rate
        self.mix = v2.MixUp(alpha=0.4, num_classes=classes)
        self.accuracy = MulticlassAccuracy(classes, average="micro")
        self.to(memory_format=torch.channels_last)

    def training_step(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        pictures, targets = self.mix(*batch)
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        logits = self.network(pictures)
        loss = functional.cross_entropy(logits, targets, label_smoothing=0.05)
        if self.teacher is not None:
            with fast_inference(self.device):
                advice = (self.teacher.eval()(pictures).float() / TEMPERATURE).softmax(1)
            imitation = functional.cross_entropy(logits / TEMPERATURE, advice) * TEMPERATURE**2
            loss = torch.lerp(loss, imitation, TEACHER_SHARE)
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True)
        return loss

    def validation_step(self, batch: tuple[Tensor, Tensor]) -> None:
        self.accuracy(self.network(batch[0]), batch[1])
        self.log("accuracy", self.accuracy, prog_bar=True)

    def configure_optimizers(self) -> Any:
        optimiser = create_optimizer_v2(self.network, self.optimiser, self.rate, weight_decay=0.05)
        steps = int(self.trainer.estimated_stepping_batches) + 1
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.rate, steps, pct_start=0.1, cycle_momentum=False)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
