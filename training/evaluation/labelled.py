"""What marking masks and marking boxes share: reading a labelled folder for a network's classes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zynnia.errors import InputError
from zynnia.network import Network
from zynnia.tasks.findings.base import class_names
from zynnia.tasks.kinds import Segment
from zynnia.tasks.layouts import count_classes
from zynnia.training.data.labelled import NoLabelsError, read_labelled
from zynnia.training.evaluation.cases import Case, Marker


class LabelledMarker(Marker):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        assert network.task
        self.names = class_names(network.labels, count_classes(network.graph, network.task))

    def read_cases(self, data: Path, split: str | None) -> Sequence[Case]:
        try:
            splits = read_labelled(data, isinstance(self.network.task, Segment), self.names)
        except NoLabelsError:
            return super().read_cases(data, split)
        if not (examples := getattr(splits, split) if split else splits.test or splits.validation or splits.train):
            raise InputError(f"{data} has no {split} split")
        return [Case(example.picture, example) for example in examples]

    def by_class(self, values: np.ndarray, present: np.ndarray) -> dict[str, float]:
        return {self.names[number]: float(values[number]) for number in np.flatnonzero(present)}
