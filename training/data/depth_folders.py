"""Pictures with their true depth (rgb/, depth/ and perhaps top/), or with a canopy height model (rgb/ and chm/)."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from zynnia.errors import InputError
from zynnia.pictures import find_pictures, read_picture
from zynnia.training.data.folder import read_lines
from zynnia.training.data.splits import Splits, split_folders, split_named

MAP_SUFFIXES = (".tif", ".tiff", ".npy", ".png")
NEAREST, FARTHEST = 1e-3, 200.0  # metres; a depth outside these counts as no reading


@dataclass(frozen=True)
class DepthExample:
    picture: Path
    truth: Path
    from_above: bool = False  # the truth is height over the ground, which says only what is nearer
    top: Path | None = None

    @property
    def looks_down(self) -> bool:
        return not self.picture.stem.endswith("-oblique")

    def metres(self) -> np.ndarray:
        """Depths or heights, with NaN where there is no reading. A 16-bit picture holds millimetres."""
        try:
            values = np.load(self.truth) if self.truth.suffix.lower() == ".npy" else np.asarray(Image.open(self.truth))
        except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"cannot read {self.truth}: {error}") from error
        millimetres = values.dtype.kind == "u" and values.itemsize == 2 and not self.from_above
        if values.ndim != 2 or not (values.dtype.kind == "f" or millimetres or self.from_above):
            raise InputError(f"{self.truth} is not one channel of float metres or of 16-bit millimetres")
        values = values.astype(np.float32) / (1000 if millimetres else 1)
        known = (values > (-FARTHEST if self.from_above else NEAREST)) & (values < FARTHEST)
        if not known.any():
            raise InputError(f"{self.truth} has no reading between 0 and {FARTHEST:.0f} metres")
        return np.where(known, values, np.nan)

    def top_layer(self) -> np.ndarray | None:
        """Clusters are sought only straight down."""
        return np.asarray(read_picture(self.top, "L")) > 0 if self.top and self.looks_down else None


def entries(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def maps_in(folder: Path | None) -> dict[Path, Path]:
    paths = sorted(folder.rglob("*")) if folder else []
    return {p.relative_to(folder or "").with_suffix(""): p for p in paths if p.suffix.lower() in MAP_SUFFIXES}


def read_examples(folder: Path) -> list[DepthExample]:
    """Empty if the folder is not laid out like this."""
    inside = entries(folder)
    if "rgb" not in inside or not (truths := inside.get("depth") or inside.get("chm")):
        return []
    maps, tops, examples = maps_in(truths), maps_in(inside.get("top")), []
    for picture in find_pictures(inside["rgb"]):
        if (name := picture.relative_to(inside["rgb"]).with_suffix("")) not in maps:
            raise InputError(f"{picture} has no map of the same name in {truths}")
        examples.append(DepthExample(picture, maps[name], "depth" not in inside, tops.get(name)))
    return examples


def listed(path: Path, examples: list[DepthExample]) -> list[DepthExample]:
    by_name = {name: example for example in examples for name in (example.picture.stem, example.picture.name)}
    names = read_lines(path)
    if unknown := [name for name in names if name not in by_name]:
        raise InputError(f"{path} lists {unknown[0]}, which is not among the pictures")
    return [by_name[name] for name in names]


def read_depth_splits(folder: Path) -> Splits[DepthExample]:
    """A split is in folders such as train/ and train2/, or lists such as test.txt. With neither, all is training."""
    examples = read_examples(folder)
    found = {
        split: [example for path in paths for example in read_examples(path)]
        for split, paths in split_folders(folder).items()
    }
    for path in entries(folder).values():
        if examples and path.suffix.lower() == ".txt" and (split := split_named(path.stem)):
            found.setdefault(split, []).extend(listed(path, examples))
    held = {*found.get("validation", []), *found.get("test", [])}
    train = found.get("train", [example for example in examples if example not in held])
    return Splits([], train, found.get("validation", []), found.get("test", []))


def examples_to_score(folder: Path, split: str | None) -> list[DepthExample]:
    """With no split named: the test split, or else the validation split, or else all."""
    splits = read_depth_splits(folder)
    return getattr(splits, split) if split else splits.test or splits.validation or splits.train


def no_depths(folder: Path, split: str | None = None) -> InputError:
    which = f"{split} pictures" if split else "pictures"
    return InputError(f"{folder} has no {which} in rgb/ with depth/ or chm/ beside it; zynnia forest makes some")
