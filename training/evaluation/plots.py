"""The report's pictures: confusion matrix, precision against recall, training curves and a sheet of predictions."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from zynnia.files import replacing

MOST_NAMED = 24  # classes whose names and shares still fit on a matrix
SHEET_COLUMNS = 3  # of pairs


@contextmanager
def chart(path: Path, size: tuple[float, float], rows: int = 1, columns: int = 1) -> Iterator[Any]:
    with matplotlib.rc_context({"text.parse_math": False}):  # labels are users' text
        figure = Figure(size, layout="constrained")
        yield figure.subplots(rows, columns, squeeze=False).ravel()
        with replacing(path) as file:
            figure.savefig(file, format="png", dpi=110)


def draw_confusion(folder: Path, counts: np.ndarray, names: Sequence[str]) -> None:
    shares, side = counts / counts.sum(1, keepdims=True).clip(1), min(3.5 + 0.5 * len(names), 14)
    with chart(folder / "confusion.png", (side, side)) as (axes,):
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set(xlabel="found", ylabel="labelled", title="Share of each labelled class")
        if len(names) <= MOST_NAMED:
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
            axes.set_yticks(range(len(names)), names)
            for (row, column), share in np.ndenumerate(shares):
                text, colour = f"{share:.0%}\n{counts[row, column]:,}", "white" if share > 0.5 else "black"
                axes.text(column, row, text, ha="center", va="center", color=colour, size="small")


def draw_precision_recall(folder: Path, curves: Mapping[str, np.ndarray]) -> None:
    """Each curve is the precision at evenly spaced recalls."""
    with chart(folder / "precision-recall.png", (6, 4.5)) as (axes,):
        lines = [axes.plot(np.linspace(0, 1, len(curve)), curve)[0] for curve in curves.values()]
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.legend(lines[:MOST_NAMED], list(curves)[:MOST_NAMED], loc="lower left")


def draw_training(run: Path) -> None:
    """From Lightning's logs, of which a resumed stage has several."""
    curves: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for log in sorted(run.glob("*/log/*/metrics.csv"), key=lambda path: path.stat().st_mtime):
        for row in csv.DictReader(log.read_text().splitlines()):
            for name in row.keys() - {"epoch", "step"}:
                if row[name]:
                    curves[name][log.relative_to(run).parts[0]][int(row["epoch"]) + 1] = float(row[name])
    with chart(run / "training.png", (5 * len(curves) or 5, 4), 1, len(curves) or 1) as panels:
        for axes, (name, stages) in zip(panels, sorted(curves.items()), strict=False):
            for stage, values in stages.items():
                axes.plot(*zip(*sorted(values.items()), strict=True), ".-", label=stage)
            axes.set(xlabel="epoch of the stage", title=name if name == "loss" else f"{name}, on validation")
            axes.legend()


def draw_sheet(folder: Path, pairs: Sequence[tuple[str, Image.Image, Image.Image]]) -> None:
    """For each picture's name, what is labelled and what was found."""
    rows = -(-len(pairs) // SHEET_COLUMNS)
    with chart(folder / "predictions.png", (6 * SHEET_COLUMNS, 3.1 * rows), rows, 2 * SHEET_COLUMNS) as panels:
        for axes in panels:
            axes.set_axis_off()
        for (name, truth, found), (left, right) in zip(pairs, panels.reshape(-1, 2), strict=False):
            for axes, picture, title in ((left, truth, f"{name[:28]}: labelled"), (right, found, "found")):
                axes.imshow(picture)
                axes.set_title(title, size="small")
