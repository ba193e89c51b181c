"""Marks a depth network, with median scaling."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from zynnia.network import Network
from zynnia.pictures import read_picture
from zynnia.tasks.clusters import find_clusters
from zynnia.tasks.depth import depth_picture
from zynnia.tasks.findings.top_layer import TopLayer
from zynnia.training.data.depth_folders import DepthExample, examples_to_score
from zynnia.training.evaluation.cases import Case, Figures, Marker
from zynnia.training.evaluation.depth_scores import DepthScores, height_ranks

SHEET_PICTURES, PANEL_INCHES = 8, 2.2
PLOT_CLEARANCE = 10  # metres; to draw heights as a camera this far above would see them


def true_depth(example: DepthExample) -> np.ndarray:
    metres = example.metres()
    return np.nanmax(metres) + PLOT_CLEARANCE - metres if example.from_above else metres


def darkness(picture: Image.Image) -> np.ndarray:
    """The plainest guess at depth: what is bright is near."""
    return 256 - np.asarray(picture.convert("L"), np.float32)


class DepthMarker(Marker):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.scores = DepthScores()
        self.seen: list[tuple[DepthExample, np.ndarray]] = []

    def read_cases(self, data: Path, split: str | None) -> Sequence[Case]:
        cases = [Case(example.picture, example) for example in examples_to_score(data, split)]
        return cases or super().read_cases(data, split)

    def add(self, finding: TopLayer, truth: DepthExample) -> None:
        self.scores.add(finding.depth, truth)
        self.seen.append((truth, finding.depth))

    def figures(self) -> Figures:
        return self.scores.figures()

    def draw(self, folder: Path) -> None:
        self._draw_depths(folder)
        if plots := [(example, depth) for example, depth in self.seen if example.from_above]:
            draw_ranks(folder, plots)

    def _draw_depths(self, folder: Path) -> None:
        from zynnia.training.evaluation.plots import chart

        shown = self.seen[:: max(1, len(self.seen) // SHEET_PICTURES)][:SHEET_PICTURES]
        pictures = [read_picture(example.picture) for example, _ in shown]
        size = PANEL_INCHES * len(shown), 3 * PANEL_INCHES * pictures[0].height / pictures[0].width + 0.2
        with chart(folder / "depth.png", size, 3, len(shown)) as panels:
            for column, picture, (example, depth) in zip(panels.reshape(3, -1).T, pictures, shown, strict=True):
                views = picture, depth_picture(true_depth(example)), depth_picture(depth)
                for axes, view in zip(column, views, strict=True):
                    axes.imshow(view, extent=(0, picture.width, picture.height, 0))
                    axes.set(xticks=[], yticks=[])
            for axes, name in zip(panels[:: len(shown)], ("picture", "true", "estimated"), strict=True):
                axes.set_ylabel(name)

    def for_sheet(self, finding: TopLayer, truth: DepthExample) -> tuple[TopLayer, TopLayer]:
        depth, top = true_depth(truth), truth.top_layer()
        depth = np.nan_to_num(depth, nan=np.nanmax(depth))
        clusters = find_clusters(depth if top is None else np.where(top, 1, 100), finding.picture.size)
        return TopLayer(finding.picture, depth, clusters), finding


def draw_ranks(folder: Path, plots: Sequence[tuple[DepthExample, np.ndarray]]) -> None:
    from zynnia.training.evaluation.plots import chart

    guesses = {
        "the network": [depth for _, depth in plots],
        "brightness": [darkness(read_picture(example.picture)) for example, _ in plots],
    }
    with chart(folder / "ranks.png", (8, 3.6), 1, 2) as panels:
        for axes, (name, depths) in zip(panels, guesses.items(), strict=True):
            ranks = [height_ranks(depth, example.metres()) for depth, (example, _) in zip(depths, plots, strict=True)]
            axes.plot(*np.hstack(ranks), ".", markersize=2, alpha=0.4)
            axes.set(xlabel="rank by measured height, within its plot", ylabel=f"rank by {name}", aspect=1)
