"""The files of a data set, and finding the picture that a label file means."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

import charset_normalizer
from PIL import ExifTags, Image

from zynnia.errors import InputError
from zynnia.pictures import SUFFIXES

MASK_FOLDERS = {"segmentationclass", "masks"}
# What LabelMe and Pascal VOC put beside the pictures, under the same names.
DRAWING_FOLDERS = ("segmentation", "annotationsvisualization")
QUARTER_TURNS = {5, 6, 7, 8}  # of EXIF's orientations


def folded(name: str) -> str:
    """Without letter case, and with accents composed one way."""
    return unicodedata.normalize("NFC", name.casefold())


def read_lines(path: Path) -> list[str]:
    """Without the empty ones."""
    text = str(charset_normalizer.from_path(path).best() or "")
    return [line.strip() for line in text.splitlines() if line.strip()]


def upright_size(path: Path) -> tuple[int, int]:
    try:
        with Image.open(path) as picture:
            turned = picture.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
            return (picture.height, picture.width) if turned else picture.size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the picture {path}: {error}") from error


def shared_parts(first: Path, second: Path) -> int:
    return len(set(first.parent.parts) & set(second.parent.parts)) + (first.parent == second.parent)


class Folder:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder")
        self.root = root
        self.files = sorted(
            path
            for path in root.rglob("*")
            if path.is_file() and not any(part.startswith((".", "__")) for part in path.relative_to(root).parts)
        )
        self.masks: list[Path] = []
        self.pictures: dict[str, list[Path]] = defaultdict(list)
        for path in self.ending(*SUFFIXES):
            folders = [part.lower() for part in path.relative_to(root).parent.parts]
            if MASK_FOLDERS.intersection(folders):
                self.masks.append(path)
            elif not any(name.startswith(DRAWING_FOLDERS) for name in folders):
                self.pictures[folded(path.stem)].append(path)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def named(self, *names: str) -> list[Path]:
        return [path for path in self.files if path.name.lower() in names]

    def picture_of(self, source: Path, stated: str | None = None, by_own_name: bool = True) -> Path:
        """The picture with the label file's own name, else the one that it names; of several, the nearest.

        Its own name comes first because renaming both files leaves the stated one stale.
        """
        named = PureWindowsPath(stated or source.name)  # takes either slash
        found = self.pictures.get(folded(source.stem)) if by_own_name else None
        if not (found := found or self.pictures.get(folded(named.stem))):
            raise InputError(f"{source}: its picture {named.name if stated else source.stem} is missing")
        hints = set(named.parts) | set(source.stem.split("_"))

        def nearness(path: Path) -> tuple[int, int]:
            return shared_parts(path, source), len(hints.intersection(path.parts))

        best, *others = sorted(found, key=nearness, reverse=True)
        if others and nearness(others[0]) == nearness(best):
            raise InputError(f"{source}: its picture could be {best} or {others[0]}")
        return best
