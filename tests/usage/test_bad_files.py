"""Each gets a message that names the cause, and leaves an earlier output as it was."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zynnia
from zynnia.network import SHIPPED

MODEL = Path("model.onnx")


def missing_external_data():
    onnx.save(onnx.load(MODEL), MODEL, save_as_external_data=True, location="weights.bin", size_threshold=0)
    Path("weights.bin").unlink()


def short_external_data():
    onnx.save(onnx.load(MODEL), MODEL, save_as_external_data=True, location="weights.bin", size_threshold=0)
    Path("weights.bin").write_bytes(b"1234")


def nan_weights():
    model = onnx.load(MODEL)
    model.graph.initializer[0].raw_data = np.full(81, np.nan, np.float32).tobytes()
    onnx.save(model, MODEL)


def no_pictures():
    shutil.rmtree("photos")
    Path("photos").mkdir()


DAMAGE = {
    "truncated": (lambda: MODEL.write_bytes(MODEL.read_bytes()[:200]), "model.onnx as ONNX: it is cut short"),
    "empty": (lambda: MODEL.write_bytes(b""), "model.onnx as ONNX: it is empty"),
    "a picture": (lambda: shutil.copy("photos/Red/0.png", MODEL), "another kind of file"),
    "no model": (MODEL.unlink, "No such file"),
    "missing external data": (missing_external_data, "external data file weights.bin"),
    "short external data": (short_external_data, "cannot read model.onnx"),
    "NaN weights": (nan_weights, "NaN"),
    "an empty folder": (no_pictures, "photos holds no pictures"),
    "no folder": (lambda: shutil.rmtree("photos"), "photos is not a folder"),
    "a broken picture": (lambda: Path("photos/0.jpg").write_bytes(b""), "cannot read the picture photos/0.jpg"),
    "too few labels": (lambda: Path("labels.txt").write_text("a\nb"), "2 labels for the model's 3 classes"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_compile(project, zynnia_command, damage):
    do_damage, message = DAMAGE[damage]
    do_damage()
    Path("net.zyn").write_text("earlier")
    arguments = ("compile", MODEL, "--calib", "photos", "--labels", "labels.txt", "-o", "net.zyn")
    assert message in zynnia_command(*arguments, fails=True)
    assert Path("net.zyn").read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--max-error", "1e-9"), "over the limit"),
        (("--input-size", "9x9"), "1x3x12x16, so it cannot be 9x9"),
        (("--input-size", "big"), "--input-size takes numbers"),
        (("--std", "0"), "above zero"),
        (("--mean", "0.1,0.2"), "each of the input's 3 channels"),
        (("--resize", "crop"), "stretch or letterbox"),
        (("-o", "model.onnx"), "is not a .zyn file"),
    ],
)
def test_compile_options(project, zynnia_command, options, message):
    Path("model.zyn").write_text("earlier")
    model = MODEL.read_bytes()
    assert message in zynnia_command("compile", MODEL, "--calib", "photos", *options, fails=True)
    assert Path("model.zyn").read_text() == "earlier" and MODEL.read_bytes() == model


def test_a_save_that_fails_half_way_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    (tmp_path / "net.zyn").write_text("earlier")
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(zynnia.InputError, match="No space left"):
        zynnia.load("weather").save(tmp_path / "net.zyn")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@settings(max_examples=60)
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 8))
def test_a_damaged_zyn_is_refused_or_unharmed(tmp_path, place, bit):
    data = bytearray((SHIPPED / "weather.zyn").read_bytes())
    at = int(place * len(data))
    data[at:] = b"" if bit == 8 else bytes([data[at] ^ 1 << bit]) + data[at + 1 :]
    (tmp_path / "net.zyn").write_bytes(data)
    try:
        zynnia.load(tmp_path / "net.zyn").save(tmp_path / "again.zyn")
    except zynnia.FileFormatError as error:
        assert "damaged" in str(error) or "limit" in str(error)
    else:  # the bit was in a date or the like
        zynnia.load("weather").save(tmp_path / "whole.zyn")
        assert (tmp_path / "again.zyn").read_bytes() == (tmp_path / "whole.zyn").read_bytes()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"version": 99}, "upgrade zynnia"),
        ({"version": 1, "contents": {"map": {"graph": {"record": "eval", "fields": {}}}}}, "damaged"),
        ({"version": 1, "contents": {"map": {"graph": 1, "device": "xc7z020"}}}, "does not hold a network"),
        ([], "not a .zyn file"),
    ],
)
def test_an_archive_that_is_no_network(tmp_path, manifest, message):
    with zipfile.ZipFile(tmp_path / "net.zyn", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(zynnia.FileFormatError, match=message):
        zynnia.load(tmp_path / "net.zyn")
