"""What all findings offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

from PIL import Image

from zynnia.files import replacing
from zynnia.pictures import Picture, read_picture

LONGEST_OVERLAY_SIDE = 4096
OVERLAY = ".overlay.jpg"

Writer = Callable[[BinaryIO], object]


def class_names(labels: Sequence[str], classes: int) -> tuple[str, ...]:
    return tuple(labels[number] if number < len(labels) else str(number) for number in range(classes))


@dataclass(eq=False)
class Finding(ABC):
    source: Picture
    cycles: int | None = field(default=None, kw_only=True)  # the engine's count; golden has none

    ENDINGS: ClassVar[dict[str, str]] = {}  # for each file's field in the record, how its name ends

    @cached_property
    def picture(self) -> Image.Image:
        """Upright, in RGB."""
        return read_picture(self.source)

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """The task's fields of `zynnia run --json`, less the paths that `save` gives."""

    @abstractmethod
    def caption(self) -> str: ...

    @abstractmethod
    def draw(self, picture: Image.Image) -> None:
        """On a copy of the picture."""

    def overlay(self) -> Image.Image:
        self.draw(picture := self.picture.copy())
        return picture

    def views(self) -> dict[str, Image.Image]:
        """RGB pictures of the finding, all of one size."""
        return {"overlay": self.overlay()}

    def writers(self, brief: bool) -> dict[str, Writer]:
        return {"overlay": self._write_overlay} if "overlay" in self.ENDINGS and not brief else {}

    def save(self, stem: str | PathLike[str], brief: bool = False) -> dict[str, str]:
        """Writes files whose paths start with the stem, and gives the paths. Brief is for a video's frames."""
        paths = {}
        for name, write in self.writers(brief).items():
            paths[name] = f"{stem}{self.ENDINGS[name]}"
            with replacing(Path(paths[name])) as file:
                write(file)
        return paths

    def _write_overlay(self, file: BinaryIO) -> None:
        overlay = self.overlay()
        overlay.thumbnail((LONGEST_OVERLAY_SIDE,) * 2)
        overlay.save(file, "JPEG", quality=92, subsampling=0)
