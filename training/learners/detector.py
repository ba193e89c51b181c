"""A YOLO detector's anchors and loss: CIoU for the boxes, and cross-entropy for objectness and class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from zynnia.tasks.detect import corners, detect
from zynnia.tasks.kinds import Detect
from zynnia.training.evaluation.boxes import LEAST_SCORE, AveragePrecision
from zynnia.training.learners.learner import Learner

ANCHOR_REACH = 3.0  # an anchor learns the boxes whose sides are within this factor of its own
BOX_WEIGHT, OBJECT_WEIGHT, CLASS_WEIGHT = 2.0, 1.0, 0.5


def fit_anchors(sides: np.ndarray, outputs: int, each: int) -> tuple[tuple[tuple[float, float], ...], ...]:
    """By k-means on the logarithms of the boxes' sides. The first output is the coarsest, and gets the largest."""
    random = np.random.default_rng(0)
    logs = np.resize(np.log(sides.clip(2), dtype=float), (max(len(sides), 1000), 2))
    logs += random.normal(0, 0.1, logs.shape)  # so that even one box gives distinct anchors
    centres = np.exp(kmeans2(logs, outputs * each, iter=30, minit="++", rng=random)[0])
    groups = centres[np.argsort(-centres.prod(1))].round(1).reshape(outputs, each, 2).tolist()
    return tuple(tuple((width, height) for width, height in group) for group in groups)


class Detector(Learner):
    anchors: Tensor

    def __init__(self, network: nn.Module, task: Detect, optimiser: str, rate: float, half: bool = False) -> None:
        super().__init__(network, optimiser, rate, half)
        self.task = replace(task, threshold=LEAST_SCORE)
        self.register_buffer("anchors", torch.tensor(task.anchors))
        self.precision = AveragePrecision()

    @staticmethod
    def collate(items: Sequence[Any]) -> Any:
        pictures, boxes = zip(*items, strict=True)
        return torch.stack(pictures), list(boxes)

    def loss(self, pictures: Tensor, targets: list[Tensor]) -> Tensor:
        boxes = torch.cat(targets)
        owners = torch.cat([each.new_full([len(each)], n, dtype=torch.long) for n, each in enumerate(targets)])
        misfit = ((boxes[:, 2:4] - boxes[:, :2])[:, None, None] / self.anchors).log().abs().amax(-1)
        fits = (misfit < np.log(ANCHOR_REACH)) | (misfit == misfit.amin((1, 2), keepdim=True))
        total, matches = pictures.new_zeros(()), 0
        for level, output in enumerate(self(pictures)):
            raw = output.unflatten(1, (self.anchors.shape[1], -1)).permute(0, 1, 3, 4, 2)
            stride = pictures.shape[-1] / raw.shape[3]
            box, anchor, cells = self.assign(boxes, fits[:, level], stride, raw.shape[3])
            places = owners[box], anchor, cells[:, 1], cells[:, 0]
            chosen = raw[places]
            found = torch.cat(corners(chosen[:, :4].sigmoid(), cells, stride, self.anchors[level, anchor]), 1)
            errors = complete_box_iou_loss(found, boxes[box, :4])
            # Objectness learns how good the box is, so that suppression keeps the best.
            quality = torch.zeros_like(raw[..., 4]).index_put_(places, (1 - errors.detach()).clamp(0))
            classes = functional.one_hot(boxes[box, 4].long(), raw.shape[-1] - 5).float()
            total += BOX_WEIGHT * errors.sum()
            total += OBJECT_WEIGHT * functional.binary_cross_entropy_with_logits(raw[..., 4], quality, reduction="sum")
            total += CLASS_WEIGHT * functional.binary_cross_entropy_with_logits(chosen[:, 5:], classes, reduction="sum")
            matches += len(box)
        return total / max(matches, 8 * len(pictures))

    @staticmethod
    def assign(boxes: Tensor, fits: Tensor, stride: float, side: int) -> tuple[Tensor, Tensor, Tensor]:
        """A box goes to each anchor that fits it, in its own cell and the nearer neighbour along each axis."""
        box, anchor = fits.nonzero(as_tuple=True)
        centres = (boxes[box, :2] + boxes[box, 2:4]) / (2 * stride)
        steps = boxes.new_tensor([[0, 0], [1, 0], [0, 1]])[:, None] * (centres.frac() - 0.5).sign()
        cells = (centres.floor() + steps).flatten(0, 1).long()
        inside = ((cells >= 0) & (cells < side)).all(1)
        return box.repeat(3)[inside], anchor.repeat(3)[inside], cells[inside]

    def validation_step(self, batch: tuple[Tensor, list[Tensor]]) -> None:
        pictures, targets = batch
        for *outputs, truth in zip(*self(pictures), targets, strict=True):
            found = detect(
                [output.numpy(force=True) for output in outputs], self.task, (pictures.shape[2], pictures.shape[3])
            )
            self.precision.add(found, truth.numpy(force=True))

    def on_validation_epoch_end(self) -> None:
        self.log("mAP@0.5", self.precision.mean(), prog_bar=True)
        self.precision = AveragePrecision()
