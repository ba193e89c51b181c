"""Marks a segmenter, over all labelled pixels at each picture's own size."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchmetrics import MetricCollection, classification
from torchmetrics.image import PeakSignalNoiseRatio

from zynnia.network import Network
from zynnia.tasks.findings.segmentation import Segmentation
from zynnia.training.data.examples import UNLABELLED, Example
from zynnia.training.evaluation.cases import Figures
from zynnia.training.evaluation.labelled import LabelledMarker
from zynnia.training.evaluation.plots import draw_confusion


class MaskMarker(LabelledMarker):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        settings: dict[str, Any] = {"num_classes": len(self.names), "validate_args": False}
        self.metrics = MetricCollection(
            {
                "confusion": classification.MulticlassConfusionMatrix(**settings),
                "iou": classification.MulticlassJaccardIndex(average="none", **settings),
                "precision": classification.MulticlassPrecision(average="none", **settings),
                "recall": classification.MulticlassRecall(average="none", **settings),
                "f1": classification.MulticlassF1Score(average="none", **settings),
            },
            compute_groups=[["confusion", "iou"], ["precision", "recall", "f1"]],
        )
        self.psnr = PeakSignalNoiseRatio(data_range=len(self.names) - 1)

    def truth_for(self, finding: Segmentation, example: Example) -> np.ndarray:
        return np.array(example.mask(self.names).resize(finding.mask.shape[::-1], Image.Resampling.NEAREST))

    def add(self, finding: Segmentation, truth: Example) -> None:
        mask = self.truth_for(finding, truth)
        marked = (mask != UNLABELLED) & (finding.mask < len(self.names))
        found, labelled = (torch.from_numpy(values[marked].astype(int)) for values in (finding.mask, mask))
        self.metrics.update(found, labelled)
        self.psnr.update(found.double(), labelled.double())

    def figures(self) -> Figures:
        each = {name: values.numpy() for name, values in self.metrics.compute().items()}
        counts = each.pop("confusion")
        labelled, seen = counts.sum(1) > 0, counts.sum(0) + counts.sum(1) > 0
        return {
            "mean_iou": float(each["iou"][seen].mean()),
            "pixel_accuracy": float(counts.trace() / counts.sum()),
            "mean_pixel_accuracy": float(each["recall"][labelled].mean()),
            "psnr": min(float(self.psnr.compute()), 100.0),  # JSON has no infinity
            "iou": self.by_class(each["iou"], seen),
            "class_pixel_accuracy": self.by_class(each["recall"], labelled),
            "precision": self.by_class(each["precision"], seen),
            "f1": self.by_class(each["f1"], seen),
        }

    def draw(self, folder: Path) -> None:
        draw_confusion(folder, self.metrics.compute()["confusion"].numpy(), self.names)

    def for_sheet(self, finding: Segmentation, truth: Example) -> tuple[Segmentation, Segmentation]:
        return Segmentation(finding.picture, self.truth_for(finding, truth), self.names), finding
