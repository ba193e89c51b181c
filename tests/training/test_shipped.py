"""The shipped networks, on the test splits of the data that they were trained on."""

import json

import pytest

import zynnia
from zynnia.network import SHIPPED

# Its figure, and what docs/systems.md reports, rounded down.
SCORES = {"crowns": ("mean_iou", 0.79), "trees": ("mean_iou", 0.83), "fruit": ("map50", 0.80)}


def test_all_five_are_small_and_in_8_bits_and_have_a_card():
    paths = sorted(SHIPPED.glob("*.zyn"))
    assert [path.stem for path in paths] == ["canopy", "crowns", "fruit", "trees", "weather"]
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 20e6
    for path in paths:
        assert {grid.bits for grid in zynnia.load(path).graph.grids.values()} == {8}
        assert "## Limits" in path.with_suffix(".md").read_text()


@pytest.mark.long
@pytest.mark.parametrize("name", SCORES)
def test_scores_and_the_rtl(shared, zynnia_command, name):
    scores = json.loads(zynnia_command("eval", name, shared / "data" / name, "--engine-pictures", 1, "--json"))
    figure, least = SCORES[name]
    assert scores["quantised"][figure] >= least
    assert scores["sim"]["equal_to_golden"] == 1


@pytest.mark.long
@pytest.mark.parametrize("zoom", [0.5, 2])
def test_crowns_at_other_scales(shared, zynnia_command, zoom):
    scores = zynnia_command("eval", "crowns", shared / "data/crowns", "--zoom", zoom, "--on", "golden", "--json")
    assert json.loads(scores)["quantised"]["mean_iou"] >= SCORES["crowns"][1] - 0.05
