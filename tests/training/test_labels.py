"""Every format gives the same boxes and masks, and what is wrong with a file is named."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pycocotools import mask as coco_masks

import zynnia
from tests.training import labelling
from tests.training.labelling import LABELS, mask_of, scenes
from zynnia.pictures import Preprocess
from zynnia.training.data.labelled import read_for_training, read_labelled
from zynnia.training.data.mosaics import Framing, Mosaics

SCENES = list(scenes(3))
BOXES = [[(*box, number, 0) for number, box in enumerate(boxes.values())] for _, _, boxes in SCENES]
MASKS = [mask_of(boxes) for _, _, boxes in SCENES]


def boxes_in(folder):
    splits = read_labelled(folder, masks=False)
    assert splits.labels == LABELS
    return np.array([example.boxes(LABELS) for example in splits.train])


def masks_in(folder):
    splits = read_labelled(folder, masks=True)
    assert splits.labels[1:] == LABELS
    return np.array([example.mask(splits.labels) for example in splits.train])


def edit(folder, pattern, old, new):
    path = sorted(folder.rglob(pattern))[0]
    text, count = re.subn(old, new, path.read_text(), count=1)
    assert count
    path.write_text(text)
    return path


@pytest.mark.parametrize("write", [labelling.labelme, labelling.labelimg, labelling.yolo, labelling.coco])
def test_boxes(tmp_path, write):
    write(tmp_path, SCENES)
    np.testing.assert_allclose(boxes_in(tmp_path), BOXES, atol=1e-3)


@pytest.mark.parametrize("write", [labelling.labelme, labelling.coco, labelling.voc_masks])
def test_masks(tmp_path, write):
    write(tmp_path, SCENES)
    np.testing.assert_array_equal(masks_in(tmp_path), MASKS)


def test_masks_in_colours_and_in_runs(tmp_path):
    labelling.voc_masks(tmp_path / "voc", SCENES)
    for path in (tmp_path / "voc" / "SegmentationClass").iterdir():
        Image.fromarray(np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0]])[np.array(Image.open(path))]).save(path)
    np.testing.assert_array_equal(masks_in(tmp_path / "voc"), MASKS)

    labelling.coco(tmp_path / "coco", SCENES)
    content = json.loads((path := tmp_path / "coco" / "instances.json").read_text())
    for item in content["annotations"]:
        runs = coco_masks.encode(np.asfortranarray(MASKS[item["image_id"]] == item["category_id"] - 6))
        item["segmentation"] = runs | {"counts": runs["counts"].decode()}
    path.write_text(json.dumps(content))
    np.testing.assert_array_equal(masks_in(tmp_path / "coco"), MASKS)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: "\n" + text.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (lambda text: text.replace(" ", "\t"), "utf-16"),
        (lambda text: text.replace(" ", ","), "ascii"),
        (lambda text: text.replace(" ", ", "), "ascii"),
        (lambda text: text.replace(".", ","), "ascii"),
        (lambda text: text.replace(" ", ";").replace(".", ","), "ascii"),
    ],
)
def test_yolo_text_as_people_save_it(tmp_path, change, encoding):
    labelling.yolo(tmp_path, SCENES)
    (tmp_path / "README.txt").write_text("Exported on 2 May\n")
    for path in list((tmp_path / "labels").iterdir()):
        path.write_bytes(change(path.read_text()).encode(encoding))
        path.rename(path.with_name(path.name.upper()))
    np.testing.assert_allclose(boxes_in(tmp_path), BOXES, atol=1e-3)


def test_spellings_of_a_label_are_one_class_and_a_turned_photo_is_upright(tmp_path):
    labelling.labelme(tmp_path, SCENES)
    edit(tmp_path, "*.json", '"bud"', '"Bud "')
    name, picture, _ = SCENES[1]
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / f"{name}.png", exif=exif)
    np.testing.assert_array_equal(masks_in(tmp_path), MASKS)


@pytest.mark.parametrize(
    ("write", "pattern", "old", "new", "message"),
    [
        (labelling.labelimg, "*.xml", r"<xmax>\d+", "<xmax>140", "lies outside plot 0-0.png, which is 96x64"),
        (labelling.labelimg, "*.xml", r"<ymax>\d+", "<ymax>0", "ends before it starts"),
        (labelling.labelimg, "*.xml", r"<ymax>\d+", "<ymax>nan", "lies outside"),
        (labelling.labelimg, "*.xml", r"<ymax>\d+", "<ymax>", "has no bndbox/ymax"),
        (labelling.labelimg, "*.xml", "<width>96", "<width>192", "labels a picture of 192x64"),
        (labelling.labelimg, "*.xml", "</annotation>", "", "no element found"),
        (labelling.labelme, "*.json", '"points"', '"dots"', "lacks 'points'"),
        (labelling.labelme, "*.json", '"polygon"', '"mask"', "draw it as a polygon"),
        (labelling.yolo, "plot*.txt", "^0", "2", "the class number 2 is unknown"),
        (labelling.yolo, "plot*.txt", "\n", " 0.9\n", "is not a class number and then a box"),
        (labelling.coco, "*.json", '"category_id": 7', '"category_id": 1', "plot 0-0.png has the unknown category"),
        (labelling.coco, "*.json", "plot 0-1.png", "lost.png", "its picture lost.png is missing"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, pattern, old, new, message):
    write(tmp_path, SCENES)
    path = edit(tmp_path, pattern, old, new)
    with pytest.raises(zynnia.InputError, match=f"{re.escape(str(path))}: .*{message}"):
        read_labelled(tmp_path, masks=False)


@pytest.mark.parametrize("write", [labelling.labelme, labelling.labelimg, labelling.yolo])
def test_every_missing_picture_is_named_at_once(tmp_path, write):
    write(tmp_path, SCENES)
    for path in sorted(tmp_path.rglob("*.png"))[1:]:
        path.unlink()
    with pytest.raises(zynnia.InputError, match=r"plot 0-1.*is missing\n.*plot 0-2.*is missing"):
        read_labelled(tmp_path, masks=False)


def test_unknown_labels_and_useless_masks_are_refused(tmp_path):
    labelling.labelimg(tmp_path / "boxes", SCENES)
    (tmp_path / "boxes" / "classes.txt").write_text("bud\n")
    with pytest.raises(zynnia.InputError, match=r"0-0.xml: the label 'grey mould' in plot 0-0.png is unknown"):
        read_labelled(tmp_path / "boxes", masks=False)
    with pytest.raises(zynnia.InputError, match="holds no outlines"):
        read_labelled(tmp_path / "boxes", masks=True)

    labelling.voc_masks(tmp_path / "voc", SCENES)
    for value, message in [(3, "0-0.png: the class number 3 is unknown"), (255, "255 means unlabelled")]:
        for path, mask in zip(sorted((tmp_path / "voc" / "SegmentationClass").iterdir()), MASKS, strict=True):
            Image.fromarray((mask > 0) * np.uint8(value)).save(path)
        with pytest.raises(zynnia.InputError, match=message):
            read_for_training(tmp_path / "voc", True, 0)


def test_masks_without_a_list_of_classes_are_numbered(tmp_path):
    labelling.voc_masks(tmp_path, SCENES)
    (tmp_path / "labels.txt").unlink()
    assert read_labelled(tmp_path, masks=True).labels == ["background", "1", "2"]


@pytest.mark.parametrize("write", [labelling.labelme, labelling.yolo, labelling.coco])
def test_splits_by_folder_with_the_same_names_in_each(tmp_path, write):
    for name, count in [("Train", 3), ("valid", 2), ("test2017", 1)]:
        write(tmp_path / name, SCENES[:count])
    splits = read_for_training(tmp_path, False, 0)
    for name, examples, count in [
        ("Train", splits.train, 3),
        ("valid", splits.validation, 2),
        ("test2017", splits.test, 1),
    ]:
        assert [example.picture.relative_to(tmp_path).parts[0] for example in examples] == [name] * count


@pytest.mark.parametrize(
    ("name", "masks", "sizes", "classes", "shapes"),
    [
        ("crowns", True, (481, 137), 2, 0),
        ("fruit", False, (478, 137), 2, 5882),
        ("annotations/labelme", True, (7, 0), 8, None),
        ("annotations/labelimg-xml", False, (3, 0), 1, None),
        ("annotations/labelimg-yolo", False, (5, 0), 2, None),
    ],
)
def test_real_sets(shared, name, masks, sizes, classes, shapes):
    splits = read_labelled(shared / "data" / name, masks)
    assert ((len(splits.train), len(splits.test)), len(splits.labels)) == (sizes, classes)
    counts = [len(example.shapes) for example in splits.train + splits.test]
    assert all(counts) if shapes is None else sum(counts) == shapes


@pytest.fixture(scope="module")
def outlined(tmp_path_factory):
    labelling.labelme(folder := tmp_path_factory.mktemp("outlined"), SCENES)
    return folder


@settings(max_examples=40)
@given(
    st.booleans(), st.sampled_from(["stretch", "letterbox"]), st.booleans(), st.integers(96, 160), st.random_module()
)
def test_labels_follow_the_picture_through_augmentation(outlined, masks, resize, tiled, side, _):
    splits = read_labelled(outlined, masks)
    framing = Framing(Preprocess(resize=resize), side, tiled, (0.7, 2), 1.3, mosaics=0.5, from_above=True)
    view = Mosaics(splits.train, splits.labels, masks, framing).view(0)
    red, green, blue = np.asarray(view.picture, int).transpose(2, 0, 1)
    painted = (red > np.maximum(green, blue) + 30) + 2 * (blue > np.maximum(red, green) + 30)
    if masks:
        assert (np.asarray(view.mask) % 255 == painted).mean() > 0.95
    for left, top, right, bottom, number, _ in view.boxes.round().astype(int):
        inner = painted[top + 2 : max(0, bottom - 2), left + 2 : max(0, right - 2)]
        assert (inner == number + 1).all()


def test_an_accent_is_the_same_however_it_is_composed(tmp_path):
    """macOS splits it from its letter, in file names above all."""
    whole, split = "h\u00eatre", "he\u0302tre"
    labelling.coco(tmp_path, [(split, *SCENES[0][1:])])
    edit(tmp_path, "*.json", r"he\\u0302tre", r"h\\u00eatre")
    assert [example.picture.stem for example in read_labelled(tmp_path, masks=True).train] == [split]
    spelt = [
        (name, picture, {label: boxes["bud"]})
        for (name, picture, boxes), label in zip(SCENES, (whole, split), strict=False)
    ]
    labelling.labelme(tmp_path / "labelme", spelt)
    assert len(read_labelled(tmp_path / "labelme", masks=False).labels) == 1


@pytest.mark.parametrize(("old", "new"), [('"bud"', "null"), ('"imageWidth": 96', '"imageWidth": Infinity')])
def test_a_null_label_or_an_endless_size_is_named(tmp_path, old, new):
    labelling.labelme(tmp_path, SCENES)
    edit(tmp_path, "*.json", old, new)
    with pytest.raises(zynnia.InputError, match=r"plot 0-0\.json"):
        read_labelled(tmp_path, masks=True)
