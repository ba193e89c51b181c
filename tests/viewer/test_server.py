import json
import socket
import time

import numpy as np
import pytest
import urllib3
from PIL import Image

import zynnia
from tests.tasks import networks
from tests.viewer.harness import ask, next_frame, on_show, port_of, until
from zynnia.viewer import station as stations
from zynnia.viewer.server import serving

TOKEN = "0123456789abcdef"
PICTURE = Image.new("RGB", (64, 48), "red")


def status(url, path, body=None, **headers):
    return urllib3.request("POST" if body else "GET", url + path, body=body, headers=headers, retries=False).status


def test_without_a_token_only_its_own_page_is_answered():
    with on_show(networks.detector(), PICTURE) as (station, url):
        assert status(url, "/") == status(url, "/frames", "{}", Origin=url) == 200
        assert status(url, "/frames", "{}", Origin="http://page.example") == 403
        assert status(url, "/", Host="rebound.example") == status(url, "/frames", "{}", Host="rebound.example") == 403
        with pytest.raises(zynnia.InputError, match="cannot listen"), serving(station, "127.0.0.1", port_of(url)):
            pass
        with pytest.raises(zynnia.InputError, match="ZYNNIA_TOKEN must hold"), serving(station, "0.0.0.0", 0):
            pass


def test_with_a_token_every_request_needs_it(monkeypatch):
    monkeypatch.setenv("ZYNNIA_TOKEN", TOKEN)
    with on_show(networks.detector(), PICTURE, "secret site") as (_, url):
        for path, body in (("/", None), ("/frames", "{}"), (f"/frames?token={TOKEN}", "{}")):
            assert status(url, path, body) == status(url, path, body, Authorization=f"Bearer {TOKEN}0") == 401
            assert status(url, path, body, Authorization=f"Bearer {TOKEN}") == 200
        assert b"secret site" not in urllib3.request("GET", url).data


def test_bad_requests_are_refused():
    with on_show(networks.detector(), PICTURE) as (_, url):
        for body in ("[", "[]", '{"width": 100000}', '{"channel": -1}', '{"seen": [[]]}', '{"large": {}}'):
            assert status(url, "/frames", body) == 400
        assert status(url, "/frames", " " * 100_000) == 413
        assert ask(url, channel=7)[0]["channel"] == 0


def test_viewers_that_never_read_hold_up_nobody():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8))
    wish = json.dumps({"width": 1280})
    request = f"POST /frames HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(wish)}\r\n\r\n{wish}".encode()
    with on_show(networks.detector(), noise) as (station, url), socket.socket() as stalled:
        first, _ = next_frame(url)
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", port_of(url)))
        stalled.sendall(request * 20)  # more than the kernel will buffer
        until(lambda: station.screens[0].scene.shot.number > 8)
        later, pictures = next_frame(url, seen=[first["stamp"]], width=320)
        assert int(later["figures"]["Frame"]) > 8 and pictures["0.overlay"].size == (320, 180)


def test_a_frame_is_sent_once_and_silence_is_reported(monkeypatch):
    with on_show(networks.detector(), PICTURE, rate=0.001) as (station, url):
        until(lambda: station.screens[0].scene)
        assert not station.screens[0].scene.jpegs, "drawn before anyone asked"
        frame, _ = next_frame(url)
        monkeypatch.setattr(stations, "STALE_SECONDS", 0.5)
        began = time.monotonic()
        state, pictures = ask(url, seen=[frame["stamp"]])
        assert not pictures and time.monotonic() - began > 0.5
        assert state["channels"][0]["problem"].startswith("No new frame for")
