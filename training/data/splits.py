"""Which pictures are for training, for validation and for the test."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

VALIDATION_SHARE = 0.1
SPLIT_NAME = re.compile(r"(?:.*_)?(?:(?P<train>train(?:ing)?)|(?P<validation>val(?:id(?:ation)?)?)|(?P<test>test))\d*")

Item = TypeVar("Item")


def split_named(name: str) -> str | None:
    """For names such as Train, valid, val2017 and instances_test."""
    return match.lastgroup if (match := SPLIT_NAME.fullmatch(name.lower())) else None


def split_folders(root: Path) -> dict[str, list[Path]]:
    """The folders of each split that has any, such as train/ and train2/."""
    found: dict[str, list[Path]] = {}
    for path in sorted(root.iterdir()) if root.is_dir() else ():
        if path.is_dir() and not path.name.startswith((".", "__")) and (split := split_named(path.name)):
            found.setdefault(split, []).append(path)
    return found


@dataclass
class Splits(Generic[Item]):
    labels: list[str]
    train: list[Item]
    validation: list[Item]
    test: list[Item]

    def with_validation(self, seed: int) -> Splits[Item]:
        """Holds back some of the training pictures, if the data set did not."""
        if self.validation:
            return self
        random.Random(seed).shuffle(shuffled := list(self.train))
        held = max(1, round(len(shuffled) * VALIDATION_SHARE))
        return Splits(self.labels, shuffled[held:], shuffled[:held], self.test)
