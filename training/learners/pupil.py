"""SEMD's loss under a teacher: its context imitates the teacher's patches, and its decoder learns the masks."""

from __future__ import annotations

import random

import torch
from torch import Tensor, nn

from zynnia.training.learners.learner import half_precision
from zynnia.training.learners.segmenter import Segmenter, entropy_and_dice, one_hot
from zynnia.training.networks.semd import SEMD, resized

WINDOW = 0.4  # of each side. The decoder is most of the work and little of what there is to learn, so it sees a part
CLASS_WEIGHT, FEATURE_WEIGHT = 0.5, 3.0


def window(side: int) -> slice:
    length = max(1, round(WINDOW * side))
    start = min(max(0, random.randint(-length // 2, side - length // 2)), side - length)  # so that edges get their turn
    return slice(start, start + length)


class Pupil(Segmenter):
    network: SEMD

    def __init__(self, network: SEMD, imitator: nn.Module, classes: int, rate: float) -> None:
        """The imitator turns the context into the teacher's rows, and is no part of the finished network."""
        super().__init__(network, classes, "muon", rate, half=True)
        self.imitator, self.classes = imitator, classes

    def loss(self, pictures: Tensor, targets: tuple[Tensor, Tensor]) -> Tensor:
        masks, rows = targets
        with half_precision(self.device):
            fine, context = self.network.encode(pictures.contiguous(memory_format=torch.channels_last))
            part = ..., window(fine.shape[2]), window(fine.shape[3])
            scores = self.network.decode(fine[part], resized(context, fine)[part]).float()
            guesses = self.imitator(context).float()
        truth = resized(one_hot(masks, self.classes), fine)[part]
        chances, features = rows[:, : self.classes], rows[:, self.classes :]
        distances = (guesses[:, self.classes :] - features).square().sum(1) * chances.sum(1)
        coarse = entropy_and_dice(guesses[:, : self.classes], chances)
        return entropy_and_dice(scores, truth) + CLASS_WEIGHT * coarse + FEATURE_WEIGHT * distances.mean()
