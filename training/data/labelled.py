"""Reads a folder of masks, outlines or boxes in any of the formats, checks it, and splits it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from zynnia.errors import InputError
from zynnia.training.data.examples import BACKGROUND, UNLABELLED, Example, read_mask
from zynnia.training.data.folder import Folder, folded, read_lines, upright_size
from zynnia.training.data.formats import coco, labelme, voc, yolo
from zynnia.training.data.splits import Splits, split_named

CLASS_LISTS = ("labels.txt", "classes.txt", "class_names.txt", "obj.names")
IGNORED = "__ignore__"  # LabelMe's name for what is neither a class nor background
SLACK = 0.02  # of a side: the tools let a shape stray a little past the edge
MOST_PROBLEMS_SHOWN = 20


class NoLabelsError(InputError):
    """The folder has no label file of a kind that the task can use."""


class Problems(list[str]):
    """Gathered, so that a user fixes a data set in one go."""

    @contextmanager
    def of(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.append(str(error))
        except KeyError as error:
            self.append(f"{path}: it lacks {error}")
        except (
            OSError,
            OverflowError,
            ValueError,
            TypeError,
            AttributeError,
            SyntaxError,
            RecursionError,
            yaml.YAMLError,
        ) as error:
            self.append(f"{path}: {error}")

    def refuse(self) -> None:
        if self:
            more = [f"and {len(self) - MOST_PROBLEMS_SHOWN} more"] if len(self) > MOST_PROBLEMS_SHOWN else []
            raise InputError("\n".join([*self[:MOST_PROBLEMS_SHOWN], *more]))


def listed_classes(folder: Folder, problems: Problems) -> list[str]:
    lists = {path: read_lines(path) for path in folder.named(*CLASS_LISTS)}
    for path in folder.ending(".yaml", ".yml"):
        with problems.of(path):
            if isinstance(content := yaml.safe_load(path.read_bytes()), dict) and (names := content.get("names")):
                lists[path] = [str(names[number]) for number in range(len(names))]
    lists = {path: [name for name in names if name != IGNORED] for path, names in lists.items()}
    if len({tuple(map(plain, names)) for names in lists.values()}) > 1:
        problems.append(f"these list different classes: {', '.join(map(str, lists))}")
    problems.refuse()
    return next(iter(lists.values()), [])


def read_json(path: Path, folder: Folder) -> list[Example]:
    content = json.loads(path.read_bytes())
    if isinstance(content, dict) and "shapes" in content:
        return labelme.read(content, path, folder)
    return coco.read(content, path, folder) if isinstance(content, dict) and "annotations" in content else []


def read_examples(folder: Folder, names: list[str], masks: bool, problems: Problems) -> list[Example]:
    """A picture that is labelled in several formats takes the first of these that it has."""
    readers: list[tuple[list[Path], Callable[[Path, Folder], list[Example]]]] = [
        (folder.masks if masks else [], voc.read_mask),
        (folder.ending(".json"), read_json),
        ([] if masks else folder.ending(".xml"), voc.read_boxes),
        (folder.ending(".txt"), partial(yolo.read, names=names)),
    ]
    found: dict[Path, Example] = {}
    for paths, read in readers:
        for path in paths:
            with problems.of(path):
                for example in read(path, folder):
                    found.setdefault(example.picture, example)
    if not found and not problems:
        wanted = "outlines: Pascal VOC masks" if masks else "boxes: Pascal VOC or labelImg XML"
        raise NoLabelsError(f"{folder.root} holds no {wanted}, LabelMe JSON, COCO JSON or YOLO text")
    return list(found.values())


def plain(label: str) -> str:
    """What two spellings of one label share."""
    return " ".join(folded(label.strip("_ ")).split())


def choose_labels(examples: list[Example], listed: list[str], masks: bool) -> list[str]:
    if any(example.has_mask for example in examples):
        if not listed:
            counts = (read_mask(example.source).histogram()[:UNLABELLED] for example in examples if example.has_mask)
            listed = [BACKGROUND, *map(str, range(1, max(np.flatnonzero([1, *each]).max() for each in counts)))]
        return listed
    used = sorted({shape.label.strip() for example in examples for shape in example.shapes})
    if not listed and used and all(map(str.isdecimal, used)):
        used.sort(key=int)
    spellings = {plain(name): name for name in listed or used}
    classes = [name for key, name in spellings.items() if key not in (BACKGROUND, plain(IGNORED))]
    return [BACKGROUND, *classes] if masks else classes


def check(example: Example, labels: Sequence[str], masks: bool) -> None:
    """Also gives the example its picture's size, and its labels their listed spelling."""
    size, name = upright_size(example.picture), example.picture.name
    if example.has_mask:
        mask = read_mask(example.source)
        example.size = mask.size
        if (beyond := np.flatnonzero(mask.histogram()[len(labels) : UNLABELLED])).size:
            raise ValueError(f"the class number {len(labels) + beyond[0]} is unknown: there are {len(labels)} classes")
    if all(example.size) and example.size != size:
        stated, real = ("x".join(map(str, sides)) for sides in (example.size, size))
        raise ValueError(f"it labels a picture of {stated}, but {name} is {real} when upright")
    example.size, spellings = size, {plain(label): label for label in (IGNORED, BACKGROUND, *labels)}
    for shape in example.shapes:
        if plain(shape.label) not in spellings or not shape.label.strip():
            raise ValueError(f"the label '{shape.label}' in {name} is unknown; the classes are {', '.join(labels)}")
        shape.label, shares = spellings[plain(shape.label)], np.divide(shape.box, size * 2)
        where = f"{shape.label} at ({', '.join(f'{edge:.0f}' for edge in shape.box)})"
        if not (np.abs(shares - 0.5) <= 0.5 + SLACK + 1 / min(size)).all():
            raise ValueError(f"{where} lies outside {name}, which is {size[0]}x{size[1]}")
        if (shares[2:] < shares[:2]).any():
            raise ValueError(f"{where} in {name} ends before it starts")
        if masks and not (shape.polygons or shape.runs):
            raise ValueError(f"{where} in {name} is a box, and a segmenter learns from outlines")
    example.shapes = [shape for shape in example.shapes if masks or shape.label in labels]


def listed_splits(folder: Folder, masks: bool) -> dict[str, str]:
    """The split of each picture's name, from lists such as Pascal VOC's ImageSets/Main/test.txt."""
    other_tasks = {"layout", "action", "main" if masks else "segmentation"}
    lists = folder.named("train.txt", "val.txt", "valid.txt", "test.txt")
    lists = [path for path in lists if path.parent.name.lower() not in other_tasks] or lists
    return {
        key: split_named(path.stem) or "train"
        for path in lists
        for line in read_lines(path)
        for key in (folded(line), folded(line).replace("\\", "/").rpartition("/")[2])
    }


def split_of(example: Example, root: Path, listed: dict[str, str]) -> str:
    names = [part for path in (example.picture, example.source) for part in path.relative_to(root).parent.parts]
    if example.source.stem != example.picture.stem:  # one file for a whole split, as in COCO
        names.append(example.source.stem)
    by_list = (listed.get(folded(name)) for name in (example.picture.stem, example.picture.name))
    return next(filter(None, (*map(split_named, names), *by_list)), "train")


def read_labelled(root: Path, masks: bool, labels: Sequence[str] | None = None) -> Splits[Example]:
    """For a segmenter if `masks`, else for a detector. `labels` are a trained network's, for scoring it."""
    folder, problems = Folder(root), Problems()
    listed = listed_classes(folder, problems)
    examples = read_examples(folder, listed or list(labels or ())[masks:], masks, problems)
    splits = Splits[Example](list(labels or choose_labels(examples, listed, masks)), [], [], [])
    numbered = any(example.has_mask for example in examples)
    if numbered and listed and list(map(plain, listed)) != list(map(plain, splits.labels)):
        problems.append(
            f"{root} numbers its masks as {', '.join(listed)}, and the network as {', '.join(splits.labels)}"
        )
    lists = listed_splits(folder, masks)
    for example in examples:
        with problems.of(example.source):
            check(example, splits.labels, masks)
        getattr(splits, split_of(example, root, lists)).append(example)
    problems.refuse()
    if masks and len(splits.labels) > UNLABELLED:
        raise InputError(f"{root} has {len(splits.labels)} classes, and a mask holds at most {UNLABELLED}")
    return splits


def read_for_training(root: Path, masks: bool, seed: int) -> Splits[Example]:
    splits = read_labelled(root, masks).with_validation(seed)
    if not splits.train:
        raise InputError(f"{root} has too few labelled pictures: it needs one to train on and one to validate on")

    def has_object(example: Example) -> bool:
        return any(example.mask(splits.labels).histogram()[1:UNLABELLED]) if masks else bool(example.shapes)

    if not any(map(has_object, splits.train)):
        hint = f" In a mask, classes are 1, 2 and so on, and {UNLABELLED} means unlabelled." if masks else ""
        raise InputError(f"nothing but background is labelled in the training pictures of {root}.{hint}")
    return splits


def files_of(splits: Splits[Example]) -> list[Path]:
    """Those that training learns from."""
    return [path for example in splits.train for path in (example.picture, example.source)]


def unlabelled_photos(root: Path, splits: Splits[Example]) -> list[Path]:
    """The folder may hold masks and labelled pictures too, and the test must stay unseen."""
    labelled = {example.picture.resolve() for example in splits.train + splits.validation + splits.test}
    found = sorted(path for paths in Folder(root).pictures.values() for path in paths if path.resolve() not in labelled)
    if not found:
        raise InputError(f"{root} holds no pictures but masks and labelled ones")
    problems = Problems()
    for path in found:
        with problems.of(path):
            upright_size(path)
    problems.refuse()
    return found
