"""A picture with its right answer, and what marks a network's findings against those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from zynnia.errors import InputError
from zynnia.network import Network
from zynnia.pictures import find_pictures
from zynnia.training.data.splits import split_folders

Figures = dict[str, Any]  # each a number, or a number for each class


@dataclass(frozen=True)
class Case:
    picture: Path
    truth: Any = None  # of the kind that the task's marker takes; None if it is not labelled


def folders_to_score(data: Path, split: str | None) -> list[Path]:
    inside = split_folders(data)
    if split and split not in inside:
        raise InputError(f"{data} has no {split} split")
    return inside[split] if split else inside.get("test") or inside.get("validation") or [data]


class Marker:
    """Each task has a subclass. This one is for outputs that cannot be marked."""

    options: ClassVar[dict[str, Any]] = {}  # for finding what it marks

    def __init__(self, network: Network) -> None:
        self.network = network

    def read_cases(self, data: Path, split: str | None) -> Sequence[Case]:
        """With no split named: the test split, or else the validation split, or else all."""
        return [Case(path) for folder in folders_to_score(data, split) for path in find_pictures(folder)]

    def add(self, finding: Any, truth: Any) -> None:
        raise NotImplementedError

    def figures(self) -> Figures:
        raise NotImplementedError

    def draw(self, folder: Path) -> None:
        """Writes its charts."""
        raise NotImplementedError

    def for_sheet(self, finding: Any, truth: Any) -> tuple[Any, Any]:
        """The right answer as a finding, and the finding as a user would get it."""
        raise NotImplementedError
