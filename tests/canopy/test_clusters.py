import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from skimage.filters import threshold_otsu

from zynnia.errors import InputError
from zynnia.tasks.clusters import THRESHOLDS, find_clusters, otsu
from zynnia.tasks.depth import depth_map, depth_picture


def two_crowns():
    depth = np.full((72, 128), 35.0)
    depth[10:30, 10:50], depth[40:60, 80:100], depth[2, 100] = 9, 6, 5
    return depth


@pytest.mark.parametrize("method", THRESHOLDS)
def test_clusters_are_ranked_by_height_and_measured_in_the_pictures_pixels(method):
    found = find_clusters(two_crowns(), (640, 360), method)
    first, second = found.clusters  # the lone pixel is a leaf
    assert (first.rank, first.depth, second.rank, second.depth) == pytest.approx((1, 6, 2, 9))
    assert (*first.centre, *second.centre) == pytest.approx((449.5, 249.5, 149.5, 99.5), abs=0.1)
    assert (first.area, second.area) == pytest.approx((100 * 100, 200 * 100), rel=0.15)
    assert found.mask(1)[250, 450] and found.mask(2)[100, 150]


def test_the_overlay_tints_only_the_clusters():
    found = find_clusters(two_crowns(), (128, 72))
    overlay = np.asarray(found.overlay(Image.new("RGB", (128, 72), (9, 99, 9))))
    assert np.array_equal((overlay != (9, 99, 9)).any(2), found.ranks > 0)


def test_the_default_keeps_the_first_of_three_peaks_where_otsu_takes_two():
    depth = np.repeat([8.0, 19.0, 36.0], [24, 40, 64]) + np.random.default_rng(0).normal(0, 0.3, (72, 128))
    layer, paper = (find_clusters(depth, (128, 72), method).mask(1).mean() for method in ("layer", "otsu"))
    assert (layer, paper) == pytest.approx((24 / 128, 64 / 128), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_otsu_agrees_with_scikit_image(seed):
    rng = np.random.default_rng(seed)
    values = np.concatenate([rng.normal(mean, 3, rng.integers(500, 3000)) for mean in rng.uniform(10, 40, 3)])
    assert otsu(values) == pytest.approx(threshold_otsu(values), abs=np.ptp(values) / 256)


@settings(max_examples=40)
@given(
    arrays(np.float32, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.floats(0.5, 100, width=32)),
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.sampled_from(list(THRESHOLDS)),
)
def test_any_map_gives_consistent_clusters_whatever_its_unit(depth, size, method):
    found = find_clusters(depth, size, method)
    assert found.ranks.shape == size[::-1] and found.picture().size == size
    assert [cluster.area for cluster in found.clusters] == np.bincount(found.ranks.ravel())[1:].tolist()
    assert (tops := [cluster.depth for cluster in found.clusters]) == sorted(tops)
    assert np.array_equal(find_clusters(depth * 4, size, method).ranks, found.ranks)


@pytest.mark.parametrize("method", THRESHOLDS)
def test_a_level_canopy_is_one_cluster(method):
    assert find_clusters(np.full((9, 16), 7.3), (64, 36), method).mask(1).all()


@pytest.mark.parametrize(("form", "encode"), [("depth", np.abs), ("inverse", np.reciprocal), ("log", np.log)])
def test_each_form_of_output_gives_the_same_depth(form, encode):
    assert depth_map(encode(two_crowns())[None, None], form) == pytest.approx(two_crowns(), rel=1e-5)


def test_inverse_depth_of_zero_or_less_is_far_and_finite():
    assert depth_map(np.array([[2.0, 0.0, -1.0]]), "inverse").tolist() == [pytest.approx([0.5, 500, 500])]


@pytest.mark.parametrize("output", [np.ones((1, 2, 4, 4)), np.ones(4), np.full((4, 4), np.nan)])
def test_other_outputs_are_refused(output):
    with pytest.raises(InputError):
        depth_map(output)


def test_a_depth_picture_is_brighter_nearer_and_darkest_with_no_reading():
    near, far, hole, unknown = np.asarray(depth_picture(np.array([[3, 30, 0, np.nan]])).convert("L"))[0]
    assert near > far > hole == unknown
