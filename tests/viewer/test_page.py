"""The page, in headless Chromium."""

import re
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.streams.media import Camera, write_video
from tests.tasks import networks
from tests.viewer.harness import SlowLink, View, on_show, until
from zynnia.tasks.clusters import RANK_COLOURS

TOKEN = "0123456789abcdef"
MARKUP = "<img src=x onerror=alert(1)>&amp;$style"
PIXEL = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data].slice(0, 3)"
GREY, RED = (60, 60, 60), (200, 40, 40)
HIGH, LOWER = ((255, 255, 255), (200, 40, 280, 120)), ((225, 225, 225), (40, 120, 120, 200))


def pixel(page, title, x, y):
    return np.array(page.get_by_role("img", name=title, exact=True).evaluate(PIXEL, [x, y]))


def rows(page):
    return [row.locator("td").all_inner_texts() for row in page.locator("#list tr").all()[1:]]


def test_a_depth_network_shows_five_panels_and_its_clusters(page, tmp_path):
    networks.depth_network().save(tmp_path / "net.zyn")
    networks.squares((320, 240), GREY, HIGH, LOWER).save(tmp_path / "trees.png")
    millimetres = np.tile(np.repeat([0, 5000, 5100], 40), (90, 1)).astype(np.uint16)  # the same in their top 8 bits
    Image.fromarray(millimetres).save(tmp_path / "depth.png")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with View(tmp_path / "net.zyn", tmp_path / "trees.png", "--camera-depth", tmp_path / "depth.png") as view:
        page.goto(view.url)
        titles = ["Camera", "Estimated depth", "Masks", "Camera's depth", "Overlay"]
        expect(page.locator("#panels .title")).to_have_text(titles)
        found = [[int(rank), *map(int, centre.split(","))] for rank, centre, *_ in rows(page)]
        np.testing.assert_allclose(found, [[1, 240, 80], [2, 80, 160]], atol=0.01, rtol=0.04)
        assert abs(pixel(page, "Camera", 0.1, 0.1) - GREY).max() < 8
        assert abs(pixel(page, "Masks", 0.75, 0.33) - RANK_COLOURS[0]).max() < 8
        expect(page.locator("#list i").first).to_have_css("background-color", f"rgb{RANK_COLOURS[0]}")
        assert pixel(page, "Estimated depth", 0.75, 0.33).sum() > pixel(page, "Estimated depth", 0.1, 0.1).sum() + 300
        hole, near, far = (pixel(page, "Camera's depth", x, 0.5).sum() for x in (0.15, 0.5, 0.85))
        assert hole < 20 < far < near - 300
        assert np.ptp(pixel(page, "Overlay", 0.68, 0.22)) > 40 > np.ptp(pixel(page, "Overlay", 0.1, 0.1))

        page.get_by_role("img", name="Masks").click()
        expect(page.locator(".large .title")).to_have_text("Masks")
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert set(asked) == {f"{view.url}/", f"{view.url}/frames"}


@pytest.mark.parametrize(
    ("make", "titles", "first"),
    [
        (networks.segmenter, ["Camera", "Masks", "Overlay"], ["green", "93.8%"]),
        (networks.tiled, ["Camera", "Masks", "Overlay"], ["green", "93.8%"]),
        (networks.detector, ["Camera", "Overlay"], ["red", "48, 48"]),
    ],
)
def test_the_other_tasks_show_what_they_found(page, make, titles, first):
    with on_show(make(), networks.squares((128, 128), (40, 200, 40), (RED, (32, 32, 64, 64)))) as (_, url):
        page.goto(url)
        expect(page.locator("#panels .title")).to_have_text(titles)
        assert rows(page)[0][:2] == first


def test_names_and_labels_stay_text(page):
    network = networks.segmenter(labels=(MARKUP, "b", "c"))
    with on_show(network, Image.new("RGB", (32, 32), RED), MARKUP, rate=0.001) as (station, url):
        page.goto(url)
        expect(page.locator("#caption")).to_have_text(f"{MARKUP} 100.0%")
        station.report(0, MARKUP)
        for place in ("#network", "#source", "#problem", "#list td"):
            expect(page.locator(place).first).to_have_text(MARKUP)
        assert page.locator("img").count() == 0


def test_channels_behind_a_token_through_a_restart(page, tmp_path):
    camera, video = Camera(10_000, 10), write_video(tmp_path / f"{MARKUP}.mp4", 5)
    with View("weather", video, f"rtsp://admin:hunter2@{camera.host}/hunter3", ZYNNIA_TOKEN=TOKEN) as view:
        assert page.goto(view.url).status == 401
        for token, hint in (("wrong", "ZYNNIA_TOKEN"), (TOKEN, "refused")):
            expect(page.locator("#hint")).to_contain_text(hint)
            page.locator("#token").fill(token)
            page.keyboard.press("Enter")
        expect(page.locator("#wall .title")).to_have_text([video.name, camera.host])
        expect(page.locator("#wall .note")).to_have_text([re.compile(r"\w+ [\d.]+%")] * 2)
        page.locator("#wall .panel").last.click()
        expect(page.locator("#source")).to_have_text(camera.host)
        assert "hunter" not in page.content() and TOKEN not in page.url
    expect(page.locator("#link")).to_have_text("Reconnecting")
    expect(page.locator("#panels canvas").first).to_have_css("filter", re.compile("grayscale"))
    with View("weather", video, "--port", view.port, "--on", "sim", ZYNNIA_TOKEN=TOKEN):
        expect(page.locator("#source")).to_have_text(str(video))
        expect(page.locator("#link")).to_have_text("Connected")
        expect(page.locator("#figures")).to_contain_text("Engine cycles")


def test_a_slow_link_skips_frames_and_takes_smaller_ones(page):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)).resize((640, 480))
    with on_show(networks.detector(), noise, rate=20) as (station, url), SlowLink(url, 60_000) as link:
        page.goto(link.url)
        numbers = []

        def three_frames():
            number = int(page.locator("dt:text-is('Frame') + dd").inner_text().replace(",", ""))
            numbers.extend({number} - {*numbers})
            return len(numbers) > 2

        until(three_frames)
        assert all(later > earlier + 1 for earlier, later in pairwise(numbers))
        assert page.locator(".large canvas").evaluate("canvas => canvas.width") == 320
        newest = station.screens[0].scene.shot.number
        link.rate = 1e9
        until(lambda: page.locator(".large canvas").evaluate("canvas => canvas.width") == 640)
        three_frames()
        assert numbers[-1] >= newest
