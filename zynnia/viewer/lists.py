"""The list beside the pictures: clusters, boxes or classes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

from zynnia.tasks.drawing import BLACK, Colour, class_colour
from zynnia.tasks.findings.base import Finding
from zynnia.tasks.findings.detection import Detection
from zynnia.tasks.findings.segmentation import Segmentation
from zynnia.tasks.findings.top_layer import TopLayer

MOST_ROWS = 50

Row = tuple[Colour, list[str]]


def point(x: float, y: float) -> str:
    return f"{x:.0f}, {y:.0f}"


def cluster_rows(finding: TopLayer) -> Iterator[Row]:
    from zynnia.tasks.clusters import RANK_COLOURS  # SciPy

    for cluster, colour in zip(finding.clusters.clusters, cycle(RANK_COLOURS), strict=False):
        share = cluster.area / finding.clusters.ranks.size
        yield colour, [str(cluster.rank), point(*cluster.centre), f"{share:.1%}", f"{cluster.depth:#.3g}"]


def box_rows(finding: Detection) -> Iterator[Row]:
    for box in finding.boxes:
        left, top, right, bottom = box.xyxy
        centre = point((left + right) / 2, (top + bottom) / 2)
        yield class_colour(finding.labels.index(box.label)), [box.label, centre, f"{box.score:.0%}"]


def class_rows(finding: Segmentation) -> Iterator[Row]:
    for label, share in sorted(finding.cover.items(), key=lambda item: -item[1]):
        number = finding.labels.index(label)
        yield class_colour(number) if number else BLACK, [label, f"{share:.1%}"]


def list_of(finding: Finding) -> dict[str, Any]:
    match finding:
        case TopLayer():
            headings, rows = ["Rank", "Centre", "Area", "Depth"], cluster_rows(finding)
        case Detection():
            headings, rows = ["Class", "Centre", "Score"], box_rows(finding)
        case Segmentation():
            headings, rows = ["Class", "Cover"], class_rows(finding)
        case _:
            headings, rows = [], iter([])
    return {"headings": headings, "rows": list(islice(rows, MOST_ROWS))}
