"""Learning from a teacher."""

import random

import numpy as np
import pytest
import torch
from PIL import Image

from tests.training import labelling
from zynnia.errors import InputError
from zynnia.training.data.class_folders import IMAGENET
from zynnia.training.data.examples import UNLABELLED
from zynnia.training.data.labelled import read_labelled, unlabelled_photos
from zynnia.training.data.lessons import Lessons, showings
from zynnia.training.data.mosaics import Framing
from zynnia.training.learners.pupil import Pupil, window
from zynnia.training.networks.semd import SEMD, WIDTH


@pytest.fixture
def lessons(tmp_path):
    """A teacher whose patches are 2 pixels wide, and whose only feature is the class."""
    labelling.voc_masks(tmp_path, labelling.scenes(4))
    splits, files = read_labelled(tmp_path, masks=True), {}
    for number, example in enumerate(splits.train):
        classes = np.asarray(example.mask(splits.labels).resize((48, 32), Image.Resampling.NEAREST))[..., None]
        files[example] = tmp_path / f"{number}.npy"
        np.save(files[example], np.dstack([classes == np.arange(3), 1 + classes]).astype(np.float16))
    framing = Framing(IMAGENET, 129, zoom=(0.6, 1.8), stretch=1.3, mosaics=0.5, from_above=True)
    return Lessons(splits.train[:2], splits.train[2:], files, splits.labels, framing)


def test_the_teachers_patches_move_with_the_picture(lessons):
    random.seed(0)
    masks, rows = map(torch.stack, zip(*(lessons[n % len(lessons)][1] for n in range(60)), strict=True))
    masks, (chances, classes) = masks[:, ::16, ::16], rows[:, :3].max(1)
    sure = chances > 0.99
    assert (masks[sure] > 0).sum() > 200
    assert (classes[sure] == masks[sure]).float().mean() > 0.995
    assert (masks[chances == 0] == UNLABELLED).all()


def test_unlabelled_photos_are_neither_masks_nor_test_pictures_and_are_checked_first(tmp_path):
    labelling.voc_masks(tmp_path / "train", labelling.scenes(2))
    labelling.voc_masks(tmp_path / "test", labelling.scenes(1, seed=1))
    splits = read_labelled(tmp_path, masks=True)
    with pytest.raises(InputError, match="holds no pictures but"):
        unlabelled_photos(tmp_path, splits)
    photo = labelling.save(Image.new("RGB", (8, 8)), tmp_path / "more/a.JPG")
    assert unlabelled_photos(tmp_path, splits) == [photo]
    (tmp_path / "more/b.jpg").write_text("cut short")
    with pytest.raises(InputError, match=r"b\.jpg"):
        unlabelled_photos(tmp_path, splits)


def test_pictures_that_are_alike_or_telling_are_shown_most():
    known = np.array([(0.5, 0.5, 1, 0)])
    guessed = np.array([(0.5, 0.5, 1, 0.1), (1, 0, 1, 0.2), (0.5, 0.5, 0, 1), (1, 0, -1, 0)])
    assert showings(known, guessed, 2) == [2, 1, 1, 0]
    assert showings(known, guessed[:0], 2) == []


@pytest.mark.parametrize("side", [1, 2, 8, 81])
def test_the_decoders_window_stays_inside_and_reaches_every_place(side):
    random.seed(0)
    windows = [window(side) for _ in range(200)]
    assert {place for each in windows for place in range(each.start, each.stop)} == set(range(side))


def test_every_weight_learns_from_a_lesson(lessons):
    torch.manual_seed(0)
    pupil = Pupil(SEMD(3), torch.nn.Conv2d(WIDTH, 4, 1), 3, 1e-3)
    pupil.half_floats = False
    pupil.loss(*pupil.collate([lessons[0], lessons[1]])).backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in pupil.parameters() if weight.ndim > 1)
