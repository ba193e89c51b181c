"""The shipped canopy network."""

import json

import numpy as np

import zynnia
from tests.canopy.test_forest import needs_blender


def rows(zynnia_command, data):
    return json.loads(zynnia_command("compare-depth", data, "--json"))["models"]


def test_it_runs_wholly_on_the_engine_at_thirty_frames_a_second():
    network = zynnia.load("canopy")
    assert network.graph.tail is None and {grid.bits for grid in network.graph.grids.values()} == {8}
    pixels = np.random.default_rng(0).integers(0, 256, (320, 576, 3), np.uint8)
    simulated = network.run(pixels, on="sim")
    assert np.array_equal(simulated.outputs[0], network.run(pixels).outputs[0])
    assert simulated.cycles <= 3_300_000


@needs_blender
def test_it_finds_the_top_layer_of_a_new_forest(zynnia_command, tmp_path):
    options = "--forests", 1, "--pictures", 3, "--scenario", "gaps", "--samples", 1, "--seed", 9, "--threads", 1
    made = json.loads(zynnia_command("forest", tmp_path, *options, "--json"))
    assert made["pictures"] == sorted(map(str, tmp_path.glob("rgb/*")))
    found = rows(zynnia_command, tmp_path)
    assert found["canopy"]["delta_1"] > found["constant"]["delta_1"] + 0.25
    assert found["canopy"]["layer_iou"] > max(0.8, found["brightness"]["otsu_iou"], found["constant"]["layer_iou"])


def test_it_ranks_real_heights_better_than_brightness(zynnia_command, shared):
    found = rows(zynnia_command, shared / "data/canopy-height")
    assert found["canopy"]["rank_correlation"] > found["brightness"]["rank_correlation"] + 0.2
