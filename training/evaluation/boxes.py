"""Marks a detector at an IoU of 0.5: COCO's average precision, and counts at the network's own threshold."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torchmetrics.detection import MeanAveragePrecision
from torchmetrics.functional import classification

from zynnia.network import Network
from zynnia.tasks.detect import Boxes, overlaps
from zynnia.tasks.findings.detection import Box, Detection
from zynnia.training.data.examples import Example
from zynnia.training.evaluation.cases import Figures
from zynnia.training.evaluation.labelled import LabelledMarker
from zynnia.training.evaluation.plots import draw_confusion, draw_precision_recall

LEAST_SCORE = 0.005  # average precision wants the whole curve
MATCH = 0.5
MOST_BOXES = 1000  # in a picture; COCO's 100 would cut an orchard short


class AveragePrecision:
    def __init__(self) -> None:
        self.metric = MeanAveragePrecision(
            iou_thresholds=[MATCH], max_detection_thresholds=[1, 10, MOST_BOXES], extended_summary=True
        )
        self.metric.warn_on_many_detections = False

    def add(self, found: Boxes, truth: np.ndarray) -> None:
        """`truth` is as `Example.boxes` gives it."""
        predicted = {"boxes": found.xyxy, "scores": found.scores, "labels": found.classes}
        true = {"boxes": truth[:, :4], "labels": truth[:, 4].astype(int), "iscrowd": truth[:, 5].astype(int)}
        self.metric.update(*([{name: torch.tensor(x) for name, x in side.items()}] for side in (predicted, true)))

    def curves(self) -> dict[int, np.ndarray]:
        """For each class that is labelled, the precision at 101 recalls. Their mean is its average precision."""
        summary = self.metric.compute()
        classes = summary["classes"].reshape(-1).tolist()
        curves = summary["precision"][0, :, :, 0, -1].T.numpy() if classes else []
        return {number: curve for number, curve in zip(classes, curves, strict=True) if curve[0] >= 0}

    def mean(self) -> float:
        return float(np.mean([*self.curves().values()] or 0))


def paired(found: Boxes, truth: np.ndarray, nothing: int) -> list[tuple[int, int]]:
    """Labelled and found classes. The surest box takes its best match first, of its own class if there is one."""
    pairs, free = [], np.ones(len(truth), bool)
    for box, number in zip(found.xyxy, found.classes, strict=True):
        shared = overlaps(box, truth[:, :4])
        if not (merits := (shared + (truth[:, 4] == number)) * (free & (shared >= MATCH))).any():
            pairs.append((nothing, number))
        elif not truth[best := merits.argmax(), 5]:
            pairs.append((int(truth[best, 4]), number))
            free[best] = False
    return pairs + [(int(row[4]), nothing) for row in truth[free] if not row[5]]


class BoxMarker(LabelledMarker):
    options: ClassVar[dict[str, Any]] = {"threshold": LEAST_SCORE}

    def __init__(self, network: Network, threshold: float) -> None:
        super().__init__(network)
        self.threshold, self.precision = threshold, AveragePrecision()
        self.pairs = [(len(self.names),) * 2]  # never empty; nothing against nothing is in no figure

    def arrays(self, boxes: list[Box]) -> Boxes:
        classes = np.array([self.names.index(box.label) for box in boxes], int)
        return Boxes(np.reshape([box.xyxy for box in boxes], (-1, 4)), np.array([box.score for box in boxes]), classes)

    def truth_for(self, finding: Detection, example: Example) -> np.ndarray:
        return example.boxes(self.names) * [*np.divide(finding.picture.size * 2, example.size * 2), 1, 1]

    def reported(self, finding: Detection) -> list[Box]:
        return [box for box in finding.boxes if box.score >= self.threshold]

    def add(self, finding: Detection, truth: Example) -> None:
        boxes = self.truth_for(finding, truth)
        self.precision.add(self.arrays(finding.boxes), boxes)
        self.pairs += paired(self.arrays(self.reported(finding)), boxes, len(self.names))

    def score(self, metric: Any, **settings: Any) -> np.ndarray:
        labelled, found = torch.tensor(self.pairs).T
        return metric(found, labelled, len(self.names) + 1, **settings).numpy()

    def figures(self) -> Figures:
        averages = {self.names[number]: float(curve.mean()) for number, curve in self.precision.curves().items()}
        metrics = {
            "precision": classification.multiclass_precision,
            "recall": classification.multiclass_recall,
            "f1": classification.multiclass_f1_score,
        }
        seen = np.isin(range(len(self.names)), self.pairs)
        counted = {name: self.by_class(self.score(metric, average="none"), seen) for name, metric in metrics.items()}
        return {"map50": self.precision.mean(), "ap50": averages, **counted}

    def draw(self, folder: Path) -> None:
        counts = self.score(classification.multiclass_confusion_matrix)
        counts[-1, -1] = 0
        draw_confusion(folder, counts, [*self.names, "nothing"])
        draw_precision_recall(folder, {self.names[number]: curve for number, curve in self.precision.curves().items()})

    def for_sheet(self, finding: Detection, truth: Example) -> tuple[Detection, Detection]:
        boxes = [Box(self.names[int(row[4])], 1, row[:4].tolist()) for row in self.truth_for(finding, truth)]
        return replace(finding, boxes=boxes), replace(finding, boxes=self.reported(finding))
