"""Scores as a table, with a column for each place that ran."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

STYLES = {"pictures": ",", "cycles": ",", "psnr": ".2f", "equal_to_golden": ".0%"}  # the others are shares
STYLES |= dict.fromkeys(["abs_rel", "sq_rel", "rmse", "log_rmse", "rank_correlation"], ".3f")
SPELLINGS = {
    "rmse": "RMSE",
    "otsu": "Otsu",
    "iou": "IoU",
    "psnr": "PSNR (dB)",
    "map50": "mAP@0.5",
    "ap50": "AP@0.5",
    "f1": "F1",
}


def cells(figures: Mapping[str, Any]) -> dict[str, str]:
    found = {}
    for name, figure in figures.items():
        heading = " ".join(SPELLINGS.get(word, word) for word in name.split("_"))
        for label, value in figure.items() if isinstance(figure, Mapping) else [(None, figure)]:
            found[heading if label is None else f"{heading}: {label}"] = format(value, STYLES.get(name, ".1%"))
    return found


def print_scores(title: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    headings = (Column(Text("RTL" if name == "sim" else name), justify="right") for name in columns)
    table = Table(Column(Text(title), overflow="fold"), *headings, box=box.SIMPLE_HEAD, pad_edge=False)
    filled = [cells(figures) for figures in columns.values()]
    for row in dict.fromkeys(row for column in filled for row in column):
        table.add_row(Text(row), *(column.get(row, "") for column in filled))
    Console().print(table)
