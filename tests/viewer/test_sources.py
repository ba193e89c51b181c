import time
from itertools import islice

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zynnia
from tests.streams.media import Camera, scene, write_video
from zynnia.viewer import sources
from zynnia.viewer.sources import find_sources


def write_depths(path, frames, rate):
    """Frame n is near in column n, by less than 8 bits could tell."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate, width=16, height=8, pix_fmt="gray16le")
        for number in range(frames):
            millimetres = np.full((8, 16), 5100, np.uint16)
            millimetres[:, number] = 5000
            container.mux(stream.encode(av.VideoFrame.from_ndarray(millimetres, "gray16le")))
        container.mux(stream.encode())
    return str(path)


def nearest_column(shot):
    return int(np.asarray(shot.depth()).sum((0, 2)).argmax())


def test_a_video_repeats_in_real_time_with_its_depth_matched_by_time(tmp_path):
    video, depth = str(write_video(tmp_path / "a.mp4", 6)), write_depths(tmp_path / "depth.mkv", 9, rate=50)
    (source,) = find_sources([video], [depth], {}, print)
    began, shots = time.monotonic(), list(islice(source.shots(), 9))
    assert time.monotonic() - began >= 8 / 25
    assert [shot.number for shot in shots] == [0, 1, 2, 3, 4, 5, 0, 1, 2]
    assert [nearest_column(shot) for shot in shots[:5] + shots[6:]] == [0, 2, 4, 6, 8, 0, 2, 4]
    with pytest.raises(zynnia.InputError, match="has ended"):
        shots[5].depth()


def test_a_camera_that_hangs_up_is_reported_and_opened_again(monkeypatch):
    monkeypatch.setattr(sources, "RETRY_SECONDS", 0)
    first, second, heard = Camera(30, 100), Camera(30, 100), []

    def report(problem):
        heard.append(problem)
        video.address = f"rtsp://{second.host}/live"  # each test camera serves one client

    video = sources.HostOnly(f"rtsp://admin:hunter2@{first.host}/hunter3", "")
    shots = sources.watch(video, None, report)
    assert next(shot for shot in shots if heard).name == second.host
    assert first.host in heard[0] and "hunter" not in heard[0]


def test_a_live_cameras_depth_comes_with_its_colour():
    colour, depth = Camera(3000, 50), Camera(3000, 50)
    (source,) = find_sources([f"rtsp://{colour.host}/a"], [f"rtsp://{depth.host}/b"], {}, print)
    for shot in source.shots():
        try:
            assert shot.depth().size == scene(0).size
            break
        except zynnia.InputError as error:
            assert "none has come yet" in str(error) and shot.number < 2000


@given(
    st.sampled_from(["admin:{}@cam/live", "cam:554/{}", "cam/user=a_password={}_channel=1", "cam?pwd={}", "cam/a#{}"]),
    st.text("/?#@:&=%Z", min_size=1, max_size=6),
)
def test_no_part_of_a_streams_secret_is_in_its_name(form, secret):
    (source,) = find_sources([f"rtsp://{form.format(f'Z{secret}Z')}"], [], {}, print)
    assert source.name in ("cam", "cam:554", "stream")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.mp4"], "there is no file nothing.mp4"),
        (["a.png", "--camera-depth", "nothing.png"], "there is no file nothing.png"),
        (["a.png", "b.png", "--camera-depth", "a.png"], "2 pictures, and 1 of the camera's depth"),
        (["a.png", "--camera-depth", "junk.mp4"], "must be of its kind"),
        (["a.png", "--camera-depth", "a.png", "--camera-depth", "junk.mp4"], "more sources"),
        (["a.png", "--method", "otsu"], "is for a depth network"),
        (["junk.mp4"], "cannot read junk.mp4"),
    ],
)
def test_bad_sources_end_the_command(zynnia_command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for name in ("a.png", "b.png"):
        scene(0).save(name)
    (tmp_path / "junk.mp4").write_text("no video")
    assert message in zynnia_command("view", "weather", *arguments, "--port", 0, fails=True)
