"""Masks, boxes and depth, from the command and from Python."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zynnia
from tests.serving.harness import Server
from tests.streams.media import read_video, write_video
from tests.tasks.networks import (
    COLOURS,
    LABELS,
    SEGMENTERS,
    compiled,
    depth_network,
    detector,
    patches,
    segmenter,
    squares,
    tiled,
)
from zynnia.runtime.engines import Golden
from zynnia.tasks.analyser import Analyser

RED, GREEN, BLUE = map(tuple, COLOURS.tolist())


def pixels(path):
    return np.asarray(Image.open(path))


@pytest.mark.parametrize("form", SEGMENTERS)
def test_each_form_of_output_gives_the_mask(form):
    mask = patches(96, 64, 24)
    finding = segmenter(form).analyse(COLOURS[mask])
    assert finding.mask.shape == mask.shape and (finding.mask == mask).mean() > 0.99
    assert finding.cover == pytest.approx({name: (mask == n).mean() for n, name in enumerate(LABELS)}, abs=0.01)


@pytest.mark.parametrize("nodes", ["y = Conv(x, w)", "c = Conv(x, w) y = Sigmoid(c)"])
def test_one_map_is_cut_at_even_odds(nodes):
    weight = np.float32([-8, 8, 0]).reshape(1, 3, 1, 1)
    network = compiled(nodes, constants={"w": weight}, task="segment", labels=["leaf"])
    finding = network.analyse(squares((32, 32), (105, 100, 0), ((100, 105, 0), (0, 0, 8, 32))))
    assert finding.cover == {"background": 0.75, "leaf": 0.25}


def test_scores_are_resized_before_the_choice():
    """A strong red beside a weak green: the border moves towards the green pixel's centre."""
    scores = np.full((32, 32, 3), (255, 0, 0), np.uint8)
    scores[:, 16:] = 0, 85, 0
    network = segmenter()
    outputs = Golden(network.graph).run(network.quantise(scores)[0])
    mask = Analyser(network, None).finish(Image.new("RGB", (640, 32)), outputs).mask
    assert (mask == 0).sum(1).tolist() == [325] * 32  # 310 + 3 / 4 of the 20 pixels between the two centres


@pytest.mark.parametrize("size", [(128, 64), (64, 128)])
def test_a_letterbox_is_undone(size):
    mask = patches(*size, 32)
    assert (segmenter(resize="letterbox").analyse(COLOURS[mask]).mask == mask).mean() > 0.98
    picture = squares(size, GREEN, (RED, (32, 32, 64, 64)))
    assert [box.xyxy for box in detector(resize="letterbox").analyse(picture).boxes] == [[32, 32, 64, 64]]
    top = depth_network(resize="letterbox").analyse(squares(size, "black", ("white", (8, 16, 40, 48))))
    assert top.depth.shape == (size[1] // 4, size[0] // 4)
    assert [cluster.centre for cluster in top.clusters.clusters] == [pytest.approx((23.5, 31.5), abs=0.5)]


def test_more_classes_than_a_byte_holds(run):
    weight = np.zeros((300, 3, 1, 1), np.float32)
    weight[[0, 255, 299], [0, 1, 2]] = 1
    Image.fromarray(COLOURS[mask := patches(32, 32, 8)]).save("a.png")
    (record,) = run(compiled("y = Conv(x, w)", constants={"w": weight}, task="segment"), "a.png")
    np.testing.assert_array_equal(pixels(record["mask"]), np.array([0, 255, 299])[mask])


def test_a_segmenter_writes_an_upright_mask_and_an_overlay(run):
    mask = patches(64, 32)
    turned, exif = Image.fromarray(COLOURS[mask]).transpose(Image.Transpose.ROTATE_90), Image.Exif()
    exif[0x112] = 6
    turned.save("a.png", exif=exif)
    (record,) = run(segmenter(), "a.png", "--out", "out")
    finding = segmenter().analyse("a.png")
    assert record == {"file": "a.png", **finding.record(), "mask": "out/a.mask.png", "overlay": "out/a.overlay.jpg"}
    assert (pixels(record["mask"]) == finding.mask).all() and (finding.mask == mask).mean() > 0.99
    changed = (np.asarray(finding.overlay()) != COLOURS[mask]).any(2)
    np.testing.assert_array_equal(changed[30:], finding.mask[30:] > 0)  # below the legend


def test_a_detector_gives_boxes_and_counts_above_its_threshold(run):
    placed = (RED, (0, 48, 32, 64)), (BLUE, (64, 16, 96, 32)), ((170, 40, 40), (96, 48, 128, 64))
    squares((128, 64), (90, 90, 90), *placed).save("a.png")
    (record,) = run(detector(), "a.png")
    found = {(box["label"], *box["xyxy"]) for box in record["boxes"]}
    assert found == {("red", 0, 48, 32, 64), ("blue", 64, 16, 96, 32), ("red", 96, 48, 128, 64)}
    assert record["counts"] == {"red": 2, "blue": 1} and pixels(record["overlay"]).shape == (64, 128, 3)
    between = (record["boxes"][1]["score"] + record["boxes"][2]["score"]) / 2
    assert run(detector(), "a.png", "--threshold", between)[0]["boxes"] == record["boxes"][:2]
    assert detector().analyse("a.png", threshold=1).caption() == "nothing found"


def test_a_depth_network_ranks_clusters(run):
    squares((64, 64), "black", ((220,) * 3, (4, 4, 20, 20)), ("white", (32, 32, 56, 56))).save("a.png")
    (record,) = run(depth_network(), "a.png", "--method", "otsu")
    mask, depth = pixels(record["mask"]), np.load(record["depth"])
    assert (mask[44, 44], mask[12, 12], mask[4, 60]) == (1, 2, 0)
    assert [cluster["area"] for cluster in record["clusters"]] == [(mask == 1).sum(), (mask == 2).sum()]
    assert (depth[22, 22], depth[2, 30]) == pytest.approx((1 / np.e, 1), abs=0.01)
    assert {view.size for view in depth_network().analyse("a.png").views().values()} == {(64, 64)}


@pytest.mark.parametrize("make", [segmenter, tiled, detector, depth_network])
def test_every_back_end_gives_the_same_files(run, make):
    Image.fromarray(COLOURS[patches(50, 40, 12)]).save("a.png")

    def results(*options):
        (record,) = run(make(), "a.png", *options)
        return record, {path.name: path.read_bytes() for path in Path("results").iterdir()}

    expected, files = results()
    simulated, simulated_files = results("--on", "sim", "--check")
    assert simulated.pop("cycles") > 0 and simulated.pop("matches_golden")
    assert (simulated, simulated_files) == (expected, files)
    if make is tiled:
        with Server("--on", "golden") as server:
            assert results("--on", server.address) == (expected, files)


@pytest.mark.parametrize("make", [segmenter, tiled, detector, depth_network])
def test_a_video_is_annotated_frame_by_frame(run, make):
    video = write_video("road.mp4", 2)
    records = run(make(), video)
    for record, (_, picture), (_, annotated) in zip(
        records, read_video(video), read_video("results/road.annotated.mp4"), strict=True
    ):
        finding = make().analyse(picture)
        assert record.keys() >= finding.record().keys() and "overlay" not in record
        if make is detector:
            assert record["boxes"] == finding.record()["boxes"]
        else:
            np.testing.assert_array_equal(pixels(record["mask"]), finding.mask)
        assert np.abs(np.asarray(annotated, int) - np.asarray(finding.overlay())).mean() < 12
    assert [record["frame"] for record in records] == [0, 1]


def test_python_writes_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for network in (segmenter(), tiled(), detector(), depth_network(), segmenter(task="raw")):
        finding = network.analyse(COLOURS[patches(40, 40)])
        assert finding.caption() and finding.views()["overlay"].size == (40, 40)
    assert not list(tmp_path.iterdir())
    with pytest.raises(zynnia.InputError, match="a picture is"):
        segmenter().analyse(np.zeros((1, 3, 32, 32), np.float32))


def test_inputs_of_one_name_keep_their_own_results(run):
    Path("deep").mkdir()
    for name, colour in (("a.jpg", RED), ("a.png", GREEN), ("deep/A.png", BLUE)):
        Image.new("RGB", (8, 8), colour).save(name)
    for _ in range(2):  # the second time, results/ lies among the pictures
        assert [pixels(record["mask"]).max() for record in run(segmenter(), ".")] == [0, 1, 2]


@pytest.mark.parametrize("other", ["a.mask.png", "A.Overlay.JPG", "road.frames/000000.mask.png"])
def test_no_result_replaces_an_input(run, other):
    Path("road.frames").mkdir()
    for name in ("a.png", other):
        Image.new("RGB", (8, 8), RED).save(name)
    before = Path(other).read_bytes()
    message = run(segmenter(), ".", write_video("road.mp4", 1), "--out", ".", fails=True)
    assert "would be overwritten" in message and Path(other).read_bytes() == before


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (segmenter, "--threshold 0.5", "is for a detector"),
        (segmenter, "--scale 0.5", "is for a tiled"),
        (segmenter, "--out net.zyn/results", "cannot write in"),
        (detector, "--threshold 50", "from 0 to 1"),
        (depth_network, "--method best", "layer or otsu"),
        (tiled, "--scale 0", "above 0"),
        (tiled, "--scale nan", "above 0"),
    ],
)
def test_bad_options_are_refused_before_any_work(run, make, options, message):
    assert message in run(make(), "absent.png", *options.split(), fails=True)
