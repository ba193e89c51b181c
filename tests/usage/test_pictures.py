"""Pictures as people really save them give the pixels that a viewer shows."""

import numpy as np
import pytest
import rasterio
from PIL import Image

import zynnia
from zynnia.pictures import Preprocess, find_pictures, read_pixels

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
GREY = RGB[..., :1].repeat(3, 2)
ORIENTATION = 0x0112


@pytest.mark.parametrize(
    ("name", "picture", "expected"),
    [
        ("grey.png", Image.fromarray(RGB[..., 0]), GREY),
        ("grey16.png", Image.fromarray(RGB[..., 0].astype(np.uint16) * 257), GREY),
        ("grey16.tif", Image.fromarray(RGB[..., 0].astype(np.uint16) * 257), GREY),
        ("grey16.pgm", Image.fromarray(RGB[..., 0].astype(np.uint16) * 257), GREY),
        ("rgba.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("palette.png", Image.fromarray(RGB).quantize(), RGB),
        ("palette.gif", Image.fromarray(RGB).quantize(), RGB),
        ("cmyk.tif", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("UPPER.PNG", Image.fromarray(RGB), RGB),
    ],
)
def test_modes(tmp_path, name, picture, expected):
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(read_pixels(*find_pictures(tmp_path), 6, 8, 3), expected)


def test_a_cmyk_jpeg_is_not_inverted(tmp_path):
    Image.new("RGB", (8, 6), (200, 40, 90)).convert("CMYK").save(tmp_path / "a.JPG", quality=100)
    np.testing.assert_allclose(read_pixels(tmp_path / "a.JPG", 6, 8, 3)[3, 4], (200, 40, 90), atol=2)


def test_what_is_transparent_is_white_whatever_lies_under_it():
    hidden = Image.fromarray(np.dstack([RGB, np.zeros((6, 8), np.uint8)]))
    assert (read_pixels(hidden, 6, 8, 3) == 255).all()
    assert not read_pixels(hidden, 6, 8, 4)[..., 3].any()


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(np.rot90(RGB, turns)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_pixels(tmp_path / "a.png", 6, 8, 3), RGB)


def test_float_pixels_are_refused_not_blackened():
    with pytest.raises(zynnia.InputError, match="floats"):
        read_pixels(Image.fromarray(RGB[..., 0] / np.float32(255)), 6, 8, 3)


def test_stray_files_are_passed_over(project):
    clean = zynnia.compile("model.onnx", "photos")
    for stray in ("Thumbs.db", "notes.txt", ".DS_Store", "Red/._0.png", ".ipynb_checkpoints/0.png", "old.jpg/x.csv"):
        (project / "photos" / stray).parent.mkdir(exist_ok=True)
        (project / "photos" / stray).write_text("not a picture")
    assert zynnia.compile("model.onnx", "photos").error == clean.error


def test_letterbox_and_colour_order():
    preprocess = Preprocess(resize="letterbox", colours="bgr")
    pixels = preprocess.pixels(RGB, (3, 10, 8))
    assert preprocess.placement((8, 6), 10, 8) == (0, 2, 8, 8)
    np.testing.assert_array_equal(pixels[2:8], RGB[..., ::-1])
    assert (pixels[:2] == 114).all() and (pixels[8:] == 114).all()


@pytest.mark.parametrize("from_arrays", [False, True])
def test_a_file_its_pixels_and_its_floats_are_one_input(project, from_arrays):
    preprocess = Preprocess((0.4, 0.5, 0.6), (0.2, 0.25, 0.3))
    pixels = np.stack([read_pixels(path, 12, 16, 3) for path in find_pictures(project / "photos")])
    floats = preprocess.normalise(pixels).transpose(0, 3, 1, 2)
    network = zynnia.compile(
        "model.onnx", floats if from_arrays else "photos", mean=preprocess.mean, std=preprocess.std
    )
    forms = ("photos/Red/0.png", Image.open("photos/Red/0.png"), pixels[0], floats[0], floats[:1])
    first, *others = (next(iter(network.quantise(form)[0].values())) for form in forms)
    assert all(np.array_equal(first, other) for other in others)
    assert from_arrays or np.array_equal(first.transpose(1, 2, 0), pixels[0].astype(int) - 128)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("compress", ["none", "lzw"])
@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_a_16_bit_colour_tiff_is_read_right_or_refused(tmp_path, interleave, compress):
    settings = {"dtype": "uint16", "photometric": "rgb", "interleave": interleave, "compress": compress}
    with rasterio.open(path := tmp_path / "a.tif", "w", "GTiff", 8, 6, 3, **settings) as dataset:
        dataset.write(RGB.transpose(2, 0, 1).astype(np.uint16) << 8)
    if (interleave, compress) == ("band", "none"):
        with pytest.raises(zynnia.InputError, match="one band after another"):
            read_pixels(path, 6, 8, 3)
    else:
        np.testing.assert_array_equal(read_pixels(path, 6, 8, 3), RGB)
