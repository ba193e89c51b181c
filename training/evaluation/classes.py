"""Marks a classifier against class folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zynnia.errors import InputError
from zynnia.network import Network
from zynnia.pictures import find_pictures
from zynnia.tasks.findings.base import class_names
from zynnia.tasks.findings.classification import Classification
from zynnia.training.evaluation.cases import Case, Figures, Marker, folders_to_score


def true_classes(folder: Path, files: Sequence[Path], labels: Sequence[str], classes: int) -> list[int] | None:
    """From the folder that each picture is in: a label, or a class number. None if they are in no folders."""
    names = [file.relative_to(folder).parts[0] if file.parent != folder else "" for file in files]
    if not any(names):
        return None
    numbers = {str(number): number for number in range(classes)}
    if not labels and len(set(names)) == classes and not set(names) <= set(numbers):
        labels = sorted(set(names))  # the order that training frameworks give class folders
    numbers |= {label.casefold(): number for number, label in enumerate(labels)}
    numbers |= {label: number for number, label in enumerate(labels)}
    if "" in names:
        raise InputError(f"{files[names.index('')]} is in no class folder, and other pictures are")
    if unknown := sorted({name for name in names if name.casefold() not in numbers}):
        known = f"labels are {', '.join(labels[:20])}" if labels else f"classes are 0 to {classes - 1}"
        raise InputError(f"{folder} has classes that the network lacks: {', '.join(unknown[:20])}. Its {known}.")
    return [numbers.get(name, numbers[name.casefold()]) for name in names]


class ClassMarker(Marker):
    def __init__(self, network: Network, classes: int) -> None:
        super().__init__(network)
        self.names = class_names(network.labels, classes)
        self.pairs: list[tuple[int, int]] = []  # labelled and found

    def read_cases(self, data: Path, split: str | None) -> Sequence[Case]:
        cases: list[Case] = []
        for folder in folders_to_score(data, split):
            truths = true_classes(folder, files := find_pictures(folder), self.network.labels, len(self.names))
            cases += map(Case, files, truths) if truths else map(Case, files)
        if len({case.truth is None for case in cases}) > 1:
            raise InputError(f"in {data}, one folder of the split has class folders and another has none")
        return cases

    def add(self, finding: Classification, truth: int) -> None:
        self.pairs.append((self.names.index(self.names[truth]), self.names.index(finding.label)))

    def figures(self) -> Figures:
        return {"accuracy": float(np.equal(*np.transpose(self.pairs)).mean())}

    def draw(self, folder: Path) -> None:
        from zynnia.training.evaluation.plots import draw_confusion

        counts = np.zeros((len(self.names),) * 2, int)
        np.add.at(counts, tuple(np.transpose(self.pairs)), 1)
        draw_confusion(folder, counts, self.names)

    def for_sheet(self, finding: Classification, truth: int) -> tuple[Classification, Classification]:
        return Classification(finding.source, self.names[truth], 1), finding
