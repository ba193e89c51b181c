"""Tiles leave no trace in a mask."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from tests.tasks.networks import COLOURS, patches, tiled
from zynnia.tasks import bands
from zynnia.tasks.segment import resize_map
from zynnia.tasks.tiles import Tiler, scaled, spans

sizes = st.tuples(st.integers(1, 150), st.integers(1, 150))
band_values = st.integers(1, 5000)


def noise(size, seed=0):
    rgba = np.random.default_rng(seed).integers(0, 256, (*size[::-1], 4), np.uint8)
    rgba[..., 3] = 255
    return rgba


def colours_as_scores(tiles):
    return (tile.transpose(2, 0, 1).astype(np.float32) for tile in tiles)


def tiler(tile, score=colours_as_scores, progress=lambda *_: None):
    return Tiler(score, tile, 3, progress)


@given(st.integers(1, 3000), st.integers(2, 300))
def test_spans_cover_the_picture_and_their_weights_add_up_to_one(length, tile):
    total, found = np.zeros(length), spans(length, tile)
    for span in found:
        assert span.start >= 0 and span.stop - span.start == min(tile, length) and span.weights.min() >= 0
        total[span.start : span.stop] += span.weights
    np.testing.assert_allclose(total, 1, rtol=1e-5)
    assert len(found) <= length / (0.75 * tile) + 1


@given(sizes, st.tuples(st.integers(32, 70), st.integers(32, 70)), band_values)
@settings(max_examples=40)
def test_tiles_give_the_whole_pictures_scores_though_each_is_wrong_at_its_edge(size, tile, values):
    """A 3 x 3 filter, as a padded convolution is. At the picture's own edge both see the same mirror."""

    def blur(rgb):
        return ndimage.uniform_filter(rgb.transpose(2, 0, 1).astype(np.float32), (1, 3, 3))

    rgba = noise(size)
    with patch.object(bands, "BAND_VALUES", values):
        scores = np.concatenate([*tiler(tile, lambda tiles: map(blur, tiles)).score_bands(bands.in_bands(rgba), size)])
    np.testing.assert_allclose(scores.swapaxes(0, 1), blur(rgba[..., :3]), atol=1e-3)


@given(sizes)
@settings(max_examples=25)
def test_tiles_that_disagree_fade_into_each_other(size):
    random = np.random.default_rng(0)
    blender = tiler((64, 64), lambda tiles: (np.full((3, 64, 64), random.integers(2), np.float32) for _ in tiles))
    scores = np.concatenate([*blender.score_bands([noise(size)], size)])
    assert max(np.abs(np.diff(scores, axis=axis)).max(initial=0) for axis in (0, 2)) <= 1 / 12 + 1e-6


@given(sizes, st.floats(0.05, 3), band_values)
@settings(max_examples=40)
def test_resizing_in_bands_equals_resizing_whole(size, scale, values):
    plane, new_size = noise(size)[..., 0].astype(np.float32), scaled(size, scale, scale)
    with patch.object(bands, "BAND_VALUES", values):
        parts = [resize_map(*part) for part in bands.resizing(bands.in_bands(plane), size, new_size)]
    np.testing.assert_allclose(np.concatenate(parts), resize_map(plane, new_size), atol=0.02)


@given(sizes, st.sampled_from([0.1, 0.5, 1, 1.7]), band_values, st.data())
@settings(max_examples=40)
def test_holes_stay_where_they_are_and_tint_nothing(size, scale, values, data):
    rgba, steps = np.full((*size[::-1], 4), (0, 130, 0, 255), np.uint8), []
    left, top = (data.draw(st.integers(0, side)) for side in size)
    rgba[top:, left:] = 255, 0, 0, 0
    with patch.object(bands, "BAND_VALUES", values):
        counting = tiler((32, 32), progress=lambda *step: steps.append(step))
        mask = np.concatenate([*counting.mask_bands(bands.in_bands(rgba), size, scaled(size, scale, scale))])
    np.testing.assert_array_equal(mask, np.where(rgba[..., 3], 1, 255))
    assert steps == sorted(steps) and steps[-1][0] == steps[-1][1] >= counting.tiles_run


def test_rows_are_read_only_as_they_are_needed():
    read = []

    def source():
        for row in range(2000):
            read.append(row)
            yield noise((40, 1), row)

    with patch.object(bands, "BAND_VALUES", 400):
        written = 0
        for band in tiler((32, 32)).mask_bands(source(), (40, 2000), (20, 1000)):
            assert len(read) - written < 120
            written += len(band)
    assert written == 2000


@pytest.mark.parametrize(("size", "tiles"), [((1, 1), 1), ((20, 7), 1), ((32, 32), 1), ((33, 10), 2), ((100, 81), 16)])
def test_a_picture_of_any_size_keeps_its_own_scale(size, tiles):
    mask = patches(*size, side=1)
    finding = tiled().analyse(COLOURS[mask])
    np.testing.assert_array_equal(finding.mask, mask)
    assert finding.tiles == tiles


def test_a_scale_shrinks_the_work_and_not_the_mask():
    mask = patches(320, 320, 80)
    finding = tiled().analyse(COLOURS[mask], scale=0.1)
    assert finding.tiles == 1 and (finding.mask == mask).mean() > 0.99


def test_transparent_pixels_are_left_out():
    picture = Image.new("RGBA", (200, 32))
    assert tiled().analyse(picture).caption() == "no data"
    picture.paste((40, 200, 40, 255), (0, 0, 10, 32))
    finding = tiled().analyse(picture)
    assert (finding.cover["green"], finding.tiles, finding.mask[0, 10]) == (1, 1, 255)
