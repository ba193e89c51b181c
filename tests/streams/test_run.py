"""zynnia run, as a user types it."""

import json
import signal

import numpy as np
import pytest
from PIL import Image

import zynnia
from tests.serving.harness import Server, start, zynnia_command
from tests.streams.media import Camera, read_video, scene, write_video
from zynnia.streams.channels import Video
from zynnia.tasks.classify import classify


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize(("on", "lengths"), [("golden", (30, 24, 17, 1)), ("sim", (3, 2, 2, 1))])
def test_four_videos_go_through_a_server_in_order(tmp_path, on, lengths):
    weather = zynnia.load("weather")
    names = ["north road.mp4", "SOUTH.MKV", "east.mov", "west.avi"]
    videos = [write_video(tmp_path / name, n, seed) for seed, (name, n) in enumerate(zip(names, lengths, strict=True))]
    with Server("--on", on) as server:
        status, output, errors = zynnia_command("run", "weather", *names, "--on", server.address, "--json")
    assert status == 0
    for video in videos:
        found, frames = [record for record in records(output) if record["file"] == video.name], read_video(video)
        expected = [classify(weather.run(picture).outputs[0], weather.labels) for _, picture in frames]
        assert [(record["frame"], (record["label"], record["score"])) for record in found] == list(enumerate(expected))
        assert all(("cycles" in record) == (on == "sim") for record in found)
        annotated = read_video(tmp_path / "results" / f"{video.stem}.annotated.mp4")
        assert [time for time, _ in annotated] == pytest.approx([n / 25 for n in range(len(frames))])
        change = np.abs(np.asarray(annotated[-1][1], int) - np.asarray(frames[-1][1]))
        assert change[:15, :60].mean() > 30 and change[60:].mean() < 10  # a caption, on the same picture
        assert f"{video.name}: {len(frames)} frames, annotated in" in errors


def test_bad_sources_are_named_and_cost_the_others_nothing(tmp_path):
    scene(0).save("good.png")
    write_video(tmp_path / "odd.webm", 3, size=(161, 99), codec="libvpx")
    whole = write_video(tmp_path / "cut.mp4", 50, movflags="faststart").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    bad = ["text.jpg", "text.mp4", "absent.mp4", "cut.mp4"]
    for name in bad[:2]:
        (tmp_path / name).write_text("not a picture")
    status, output, errors = zynnia_command("run", "weather", *bad, "good.png", "odd.webm", "--json")
    files = [record["file"] for record in records(output)]
    assert status == 1 and (files.count("good.png"), files.count("odd.webm")) == (1, 3) and files.count("cut.mp4") > 10
    complaints = [line for line in errors.splitlines() if line.startswith("zynnia: ")]
    assert len(complaints) == len(bad) and all(name in str(complaints) for name in bad) and "Traceback" not in errors
    assert len(read_video("results/odd.annotated.mp4")) == 3


def test_the_simulator_is_checked_against_golden():
    scene(0).save("a.png")
    status, output, _ = zynnia_command("run", "weather", "a.png", "a.png", "--on", "sim", "--check")
    assert status == 0 and output.count("frames/s at an assumed 100 MHz, matches golden\n") == 2


def test_an_input_is_never_overwritten(tmp_path):
    before = write_video(tmp_path / "a.annotated.mp4", 2).read_bytes()
    status, _, errors = zynnia_command("run", "weather", write_video("a.mp4", 2), "a.annotated.mp4", "--out", ".")
    assert status == 1 and "would be overwritten" in errors and (tmp_path / "a.annotated.mp4").read_bytes() == before


def test_a_phone_video_is_turned_upright_and_frames_limits_it(tmp_path):
    shots = list(Video(str(write_video(tmp_path / "phone.mp4", 5, rotation=-90)), "phone", most_frames=2).shots())
    clockwise = scene(1).transpose(Image.Transpose.ROTATE_270)
    assert len(shots) == 2 and np.abs(np.asarray(shots[1].open(), int) - np.asarray(clockwise)).mean() < 10


def test_a_stream_that_outruns_the_engine_drops_frames_and_shows_no_password(tmp_path):
    camera = Camera(frames=400, rate=200)
    status, output, errors = zynnia_command(
        "run", "weather", f"rtsp://me:s3cret@{camera.host}/1", "--on", "sim", "--json"
    )
    numbers = [record["frame"] for record in records(output)]
    assert numbers == sorted(set(numbers)) and len(numbers) < 200 and numbers[-1] >= 398
    assert status == 1 and f"rtsp://{camera.host}/1 stopped sending" in errors
    assert f"{len(numbers)} frames, {numbers[-1] + 1 - len(numbers)} dropped" in errors
    (recording,) = (tmp_path / "results").iterdir()
    assert "s3cret" not in f"{output}{errors}{recording}"
    times = [time for time, _ in read_video(recording)]
    assert times[-1] - times[0] == pytest.approx((numbers[-1] - numbers[0]) / 200, abs=0.05)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_live_run_leaves_a_recording_that_plays(tmp_path, stop):
    with start("run", "weather", f"rtsp://{Camera(frames=3000, rate=50).host}/1", "--on", "sim") as process:
        try:
            assert all(process.stdout.readline() for _ in range(3))
            process.send_signal(stop)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in errors
    assert len(read_video(*(tmp_path / "results").iterdir())) >= 2
