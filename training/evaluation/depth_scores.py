"""A depth map's scores: against true depth, against the top layer's mask, or against heights from above."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from PIL import Image
from scipy.stats import rankdata

from zynnia.tasks.clusters import THRESHOLDS, find_clusters
from zynnia.tasks.segment import resize_map
from zynnia.training.data.depth_folders import FARTHEST, NEAREST, DepthExample

ALIGNMENTS = {
    "median": "each map is scaled so that its median is the true median",
    "affine": "each map's inverse is scaled and shifted to the true inverse by least squares",
    "none": "maps are taken as metres",
}


def aligned(depth: np.ndarray, truth: np.ndarray, alignment: str) -> np.ndarray:
    if alignment == "median":
        depth = depth * (np.median(truth) / np.median(depth))
    elif alignment == "affine":
        terms = np.stack([np.median(depth) / depth, np.ones(len(depth))], 1)
        depth = 1 / (terms @ np.linalg.lstsq(terms, 1 / truth, rcond=1e-6)[0]).clip(1 / FARTHEST)
    return depth.clip(NEAREST, FARTHEST)


def depth_errors(depth: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    ratio, squares = np.maximum(depth / truth, truth / depth), (depth - truth) ** 2
    return {f"delta_{power}": np.mean(ratio < 1.25**power) for power in (1, 2, 3)} | {
        "abs_rel": np.mean(np.abs(depth - truth) / truth),
        "sq_rel": np.mean(squares / truth),
        "rmse": np.sqrt(squares.mean()),
        "log_rmse": np.sqrt(np.mean(np.log(ratio) ** 2)),
    }


def overlaps(found: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """IoU and F1."""
    iou = (found & truth).sum() / either if (either := (found | truth).sum()) else 1.0
    return iou, 2 * iou / (1 + iou)


def height_ranks(depth: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """For each cell of the height model, its true and its estimated rank, from 0 for the lowest to 1."""
    cells = np.asarray(Image.fromarray(depth.astype(np.float32)).resize(heights.shape[::-1], Image.Resampling.BOX))
    known = np.isfinite(heights)
    return (rankdata([heights[known], -cells[known]], axis=1) - 0.5) / known.sum()


def rank_correlation(ranks: np.ndarray) -> float:
    """Spearman's; a flat map ranks nothing."""
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, 1).all() else 0.0


class DepthScores:
    """Each figure is the mean of the pictures' own."""

    def __init__(self, alignment: str = "median") -> None:
        self.alignment = alignment
        self.each: dict[str, list[float]] = defaultdict(list)

    def add(self, depth: np.ndarray, example: DepthExample) -> None:
        truth = example.metres()
        if example.from_above:
            found = {"rank_correlation": rank_correlation(height_ranks(depth, truth))}
        else:
            known = np.isfinite(truth)
            estimate = resize_map(depth, (truth.shape[1], truth.shape[0]))[known]
            found = depth_errors(aligned(estimate, truth[known], self.alignment), truth[known])
        if (top := example.top_layer()) is not None:
            for method in THRESHOLDS:
                mask = find_clusters(depth, (top.shape[1], top.shape[0]), method).ranks > 0
                found[f"{method}_iou"], found[f"{method}_f1"] = overlaps(mask, top)
        for name, figure in found.items():
            self.each[name].append(figure)

    def figures(self) -> dict[str, float]:
        return {name: float(np.mean(figures)) for name, figures in self.each.items()}
