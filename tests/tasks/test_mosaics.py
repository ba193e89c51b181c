"""GeoTIFFs as mapping programs save them."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from rasterio import Affine, features
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from scipy import ndimage

from tests.tasks.networks import COLOURS, LABELS, patches, tiled
from zynnia.tasks import geojson
from zynnia.tasks.geo import mosaic

UTM = {"crs": "EPSG:32632", "transform": Affine(0.2, 0, 500_000, 0, -0.2, 5_620_000)}
MASK = patches(90, 70, 10)
RGB = COLOURS[MASK].transpose(2, 0, 1)
KNOWN = np.broadcast_to(np.arange(90) < 40, MASK.shape)
NIR = np.full_like(RGB[:1], 99)

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def write(bands, path="a.tif", meanings=None, names=None, known=None, **settings):
    count, height, width = (bands := np.stack(bands)).shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **UTM | settings) as dataset:
        if meanings:
            dataset.colorinterp = [ColorInterp[name] for name in meanings.split()]
        if names:
            dataset.descriptions = names.split()
        dataset.write(bands)
        if known is not None:
            dataset.write_mask(known)
    return path


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def signed_area(ring):
    x, y = np.subtract(ring, ring[0]).T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def drawn(collection, shape, transform):
    shapes = [(feature["geometry"], feature["properties"]["class"]) for feature in collection["features"]]
    return features.rasterize(shapes, shape, transform=transform) if shapes else np.zeros(shape)


WHOLE = {
    "strips": (RGB, {}),
    "tiles": (RGB, {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "lzw"}),
    "BigTIFF": (RGB, {"bigtiff": "yes", "interleave": "band"}),
    "big-endian BigTIFF": (RGB, {"bigtiff": "yes", "endianness": "big"}),
    "16 bits": (RGB * np.uint16(257), {}),
    "12 bits in 16": (RGB * np.uint16(16), {}),
    "8 bits in 16": (RGB * np.int16(1), {}),
    "reflectance": (RGB / np.float32(255), {}),
    "near infrared": ([*RGB, *NIR], {"meanings": "red green blue undefined"}),
    "blue first": ([*RGB[::-1], *NIR, *NIR], {"names": "Blue Green Red Rededge NIR"}),
    "stated colours": ([*NIR, *RGB[::-1]], {"meanings": "undefined blue green red"}),
    "one band at nodata": (RGB, {"nodata": 40}),
}
HOLED = {
    "alpha": ([*RGB, KNOWN * np.uint8(255)], {}),
    "16-bit alpha after five bands": (
        np.stack([*RGB, *NIR, *NIR, KNOWN * np.uint8(255)]) * np.uint16(257),
        {"meanings": "red green blue undefined undefined alpha"},
    ),
    "black nodata": (RGB * KNOWN, {"nodata": 0}),
    "white nodata in 16 bits": (np.where(KNOWN, RGB * np.uint16(16), 65535), {"nodata": 65535}),
    "NaN": (np.where(KNOWN, RGB / np.float32(255), np.nan), {"nodata": np.nan}),
    "mask band": (RGB, {"known": KNOWN}),
}


@pytest.mark.parametrize("form", [*WHOLE, *HOLED])
def test_each_form_of_file_gives_the_clean_result(tmp_path, form):
    bands, options = (WHOLE | HOLED)[form]
    known = KNOWN if form in HOLED else np.ones_like(KNOWN)
    finding = tiled().analyse(write(bands, tmp_path / "a.tif", **options))
    np.testing.assert_array_equal(finding.whole_mask(), np.where(known, MASK, 255))
    assert np.abs(np.asarray(finding.picture, int) - COLOURS[MASK])[known].max() <= 1
    assert finding.cover == pytest.approx({name: (MASK[known] == n).mean() for n, name in enumerate(LABELS)})
    assert finding.tiles == (9 if form in HOLED else 12)


@pytest.mark.parametrize(
    ("crs", "transform", "name", "scale", "pixel_area"),
    [
        ("EPSG:32632", UTM["transform"], "EPSG::32632", 1, 0.04),
        ("EPSG:32632", UTM["transform"] @ Affine.rotation(30) @ Affine.scale(0.25), "EPSG::32632", 0.25, 0.0025),
        ("EPSG:2263", Affine(1, 0, 990_000, 0, -1, 200_000), "EPSG::2263", 1.524, 0.0929),  # feet
        ("EPSG:3857", Affine(0.2, 0, 0, 0, -0.2, 8_399_738), "EPSG::3857", 0.501, 0.01004),  # at 60 degrees north
        ("EPSG:4326", Affine(1e-6, 0, 10, 0, -1e-6, 60), "", 0.394, 0.0558 * 0.1114),
        ("+proj=tmerc +lon_0=7.1 +ellps=WGS84", Affine(0.1, 0, 0, 0, -0.1, 5e6), "Transverse_Mercator", 0.5, 0.01),
        ('LOCAL_CS["Local",UNIT["metre",1]]', Affine(0.1, 0, 5, 0, -0.1, 5), "Local", 0.5, 0.01),
        (None, Affine(3, 0, 5, 0, -3, 5), "", 1, None),
    ],
)
def test_results_lie_in_the_sources_coordinates(run, crs, transform, name, scale, pixel_area):
    (record,) = run(tiled(), write(RGB, crs=crs, transform=transform))
    with rasterio.open(record["mask"]) as dataset, rasterio.open("a.tif") as source:
        assert (dataset.crs, dataset.transform, dataset.nodata) == (source.crs, source.transform, 255)
        mask = dataset.read(1)
    assert record["scale"] == pytest.approx(scale, rel=0.005) and (mask == MASK).mean() > 0.9
    collection = json.loads(Path(record["outlines"]).read_text())
    assert name in collection["crs"]["properties"]["name"] if name else "crs" not in collection
    np.testing.assert_array_equal(drawn(collection, mask.shape, transform), mask)
    assert all(signed_area(each["geometry"]["coordinates"][0]) > 0 for each in collection["features"])
    if pixel_area:
        greens = [each["properties"]["area_m2"] for each in collection["features"] if each["properties"]["class"] == 1]
        assert [sum(greens), record["area_m2"]["green"]] == pytest.approx([(mask == 1).sum() * pixel_area] * 2, 0.005)


@given(st.integers(1, 60), st.integers(1, 60), st.integers(1, 4), st.integers(0, 99))
@settings(max_examples=40)
def test_each_region_is_one_outline_across_tiles(tmp_path_factory, width, height, side, seed):
    mask = patches(width, height, side, seed).clip(0, 1 + seed % 2)  # with one class, regions are full of holes
    with patch.object(geojson, "POINTS_AT_ONCE", 7):
        paths = tiled().analyse(COLOURS[mask]).save(tmp_path_factory.mktemp("outlines") / "a")
    collection = json.loads(Path(paths["outlines"]).read_text())
    np.testing.assert_array_equal(drawn(collection, mask.shape, Affine.identity()), mask)
    regions = [(n, area) for n in (1, 2) for area in np.bincount(ndimage.label(mask == n)[0].ravel())[1:]]
    found = [(each["properties"]["class"], each["properties"]["pixels"]) for each in collection["features"]]
    assert sorted(found) == sorted(regions)
    for feature in collection["features"]:
        rings = feature["geometry"]["coordinates"]
        outer, *holes = map(signed_area, rings)
        assert outer > 0 > max(holes, default=-1) and outer + sum(holes) == feature["properties"]["pixels"]
        assert all(ring[0] == ring[-1] and len(set(map(tuple, ring))) == len(ring) - 1 for ring in rings)


def test_a_huge_mosaic_gets_a_small_overlay_and_a_busy_one_coarser_outlines(run, monkeypatch):
    monkeypatch.setattr(mosaic, "LONGEST_OVERLAY_SIDE", 45)
    monkeypatch.setattr(geojson, "MOST_RUNS", 200)
    (record,) = run(tiled(), write(RGB))
    collection = json.loads(Path(record["outlines"]).read_text())
    assert Image.open(record["overlay"]).size == (45, 35) and collection["pixel_step"] == 2
    np.testing.assert_array_equal(read(record["mask"]), MASK)
    np.testing.assert_array_equal(drawn(collection, MASK.shape, UTM["transform"]), MASK)


def test_a_world_file_and_control_points_are_kept(run):
    Image.fromarray(COLOURS[MASK]).save("world.tif")
    Path("world.tfw").write_text("0.2\n0\n0\n-0.2\n100.1\n199.9\n")
    points = [GroundControlPoint(row, column, column, -row) for row, column in ((0, 0), (0, 90), (70, 0))]
    world, controlled = run(tiled(), "world.tif", write(RGB, gcps=points, transform=None))
    with rasterio.open(world["mask"]) as first, rasterio.open(controlled["mask"]) as second:
        assert first.transform.almost_equals(Affine(0.2, 0, 100, 0, -0.2, 200)) and len(second.gcps[0]) == 3


def test_bad_files_are_named_and_cost_the_others_nothing(run):
    whole = Path(write(RGB, "good.tif")).read_bytes()
    Path("cut.tif").write_bytes(whole[: len(whole) // 2])
    Path("text.tif").write_text("not a picture")
    write(RGB[:1] / np.float32(10), "heights.tif")
    write(RGB, "coarse.tif", transform=UTM["transform"] @ Affine.scale(50))
    write(RGB, "astray.tif", crs="EPSG:4326")
    message = run(tiled(), ".", fails=True)
    assert all(f"{name}.tif" in message for name in ("cut", "text", "heights", "coarse", "astray"))
    assert {path.name.split(".")[0] for path in Path("results").iterdir()} == {"good"}
    for name in ("coarse.tif", "astray.tif"):
        np.testing.assert_array_equal(read(run(tiled(), name, "--scale", 1)[0]["mask"]), MASK)


def test_without_rasterio_pictures_still_run(run, monkeypatch):
    write(RGB)
    Image.fromarray(COLOURS[MASK]).save("plain.tif")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    for name in ("mosaic", "masks", "raster"):
        monkeypatch.delitem(sys.modules, f"zynnia.tasks.geo.{name}")
    (line,) = run(tiled(), "a.tif", "plain.tif", fails=True).splitlines()
    assert "needs rasterio" in line and "[geo]" in line
    assert Path("results/plain.outlines.geojson").exists()
    np.testing.assert_array_equal(Image.open("results/plain.mask.png"), MASK)
