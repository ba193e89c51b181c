import json
import shutil

import av
import numpy as np
import pytest
from PIL import Image

from zynnia.errors import InputError
from zynnia.forest import shots
from zynnia.forest.folder import Settings, generate, planned
from zynnia.forest.stand import SCENARIOS

needs_blender = pytest.mark.skipif(not shutil.which("blender"), reason="needs Blender: apt install blender")


def settings(seed=0, scenarios=("gaps",), flight=False):
    return Settings(seed, (96, 54), 1, scenarios, ("down", "oblique"), flight)


def test_a_seed_gives_one_forest_however_many_shots_are_taken():
    (stand, few), (again, many), (other, _) = (planned(settings(seed), 0, n) for seed, n in ((0, 2), (0, 5), (1, 2)))
    assert stand.trees == again.trees != other.trees
    assert all(np.array_equal(a.quads, b.quads) for a, b in zip(stand.meshes, again.meshes, strict=True))
    assert few.items() < many.items()


def test_the_scenarios_differ_as_their_names_say():
    heights = {}
    for scenario in SCENARIOS:
        stand, _ = planned(settings(scenarios=(scenario,)), 0, 0)
        tops = np.array([tree.top for tree in stand.trees if tree.mesh < 7])
        heights[scenario] = tops[:, 2] - stand.ground(tops)
    assert len(heights["gaps"]) < 0.75 * len(heights["continuous"])
    assert heights["irregular"].std() > 3 * heights["continuous"].std()


def test_a_flight_is_smooth_and_clears_the_trees():
    stand, plan = planned(settings(scenarios=("irregular",), flight=True), 0, 900)
    path = np.array([shot.position for shot in plan.values()])
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 2 * shots.SPEED / shots.FRAME_RATE
    assert (path[:, 2] - shots.treetop_level(stand, path[:, :2])).min() > 2


def test_a_missing_or_failing_blender_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot find no-such-blender"):
        list(generate(tmp_path, settings(), 1, 1, "no-such-blender"))
    with pytest.raises(InputError, match="Blender stopped early"):
        list(generate(tmp_path, settings(), 1, 1, "false"))
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        list(generate(tmp_path, settings(seed=1), 1, 1, "false"))


@needs_blender
def test_rendered_depth_is_true_to_the_geometry_and_an_interrupted_run_resumes(tmp_path):
    interrupted = generate(tmp_path, settings(), 1, 3, threads=1)
    written = (first := next(interrupted)).stat().st_mtime_ns
    interrupted.close()
    assert len(list(generate(tmp_path, settings(), 1, 3, threads=1))) == len(list(first.parent.iterdir())) == 3
    assert first.stat().st_mtime_ns == written

    stand, plan = planned(settings(), 0, 3)
    tallest = max(tree.top[2] - stand.ground(np.array(tree.top)) for tree in stand.trees)
    for name, shot in plan.items():
        rgb, depth, top = (
            np.asarray(Image.open(next(tmp_path.glob(f"{kind}/{name}.*")))) for kind in ("rgb", "depth", "top")
        )
        heights = shots.heights_above_ground(stand, shot, depth)
        # Only the right unit, lens and pose put the ground at zero, and nothing under it.
        assert heights.min() > -0.1 and (np.abs(heights) < 0.05).sum() > 5
        assert 0.6 * tallest < heights.max() < tallest + 1
        assert heights[top].min() > heights[~top].max() > 0.4 * tallest
        assert rgb[top].mean(0).argmax() == 1  # leaves are green
        assert json.loads((tmp_path / "camera" / f"{name}.json").read_text())["position"] == list(shot.position)


@needs_blender
def test_a_flight_is_a_video_too(tmp_path):
    frames = list(generate(tmp_path, settings(flight=True), 1, 4, threads=1))
    with av.open(tmp_path / "flight-000.mp4") as video:
        decoded = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    assert len(decoded) == 4
    assert np.corrcoef(decoded[3].ravel(), np.ravel(Image.open(frames[3])))[0, 1] > 0.9
