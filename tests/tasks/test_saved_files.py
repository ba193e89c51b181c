"""Files that earlier releases wrote must open, and give what they gave then. Never write them again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import zynnia
from zynnia.zyn_file import VERSION

SAVED = Path(__file__).with_name("saved")
EXPECTED = json.loads((SAVED / "expected.json").read_text())


def outcome(path):
    network = zynnia.load(path)
    finding = network.analyse(SAVED / "picture.png")
    # A depth network's clusters also depend on how the top layer is cut, which is no part of the file.
    if isinstance(network.task, zynnia.Depth):
        return {"depth": finding.depth[::8, ::8].tolist()}
    rows = {"mask": ["".join(map(str, row)) for row in finding.mask[::4]]} if hasattr(finding, "mask") else {}
    return finding.record() | rows


def rounded(item):
    return json.loads(json.dumps(item), parse_float=lambda text: round(float(text), 3))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_file_gives_its_result(name, tmp_path):
    assert rounded(outcome(SAVED / name)) == EXPECTED[name]
    zynnia.load(SAVED / name).save(tmp_path / name)
    assert zynnia.load(tmp_path / name).task == zynnia.load(SAVED / name).task


def test_every_version_of_the_format_has_a_saved_file():
    versions = [json.loads(zipfile.Path(SAVED / name, "manifest.json").read_text())["version"] for name in EXPECTED]
    np.testing.assert_array_equal(np.unique(versions), range(1, VERSION + 1))
