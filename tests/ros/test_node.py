"""The node, started by roslaunch with a real master on loopback."""

import io
import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.serving.harness import ENVIRONMENT
from tests.tasks import networks
from tests.viewer.harness import next_frame, until
from zynnia.tasks.segment import resize_map

pytestmark = pytest.mark.skipif(
    not (shutil.which("roslaunch") and Path("/usr/lib/python3/dist-packages/sensor_msgs").is_dir()),
    reason="needs ROS 1: apt install python3-roslaunch python3-rospy python3-sensor-msgs",
)

PACKAGES = Path(__file__).parents[2] / "ros"
RAW = "/camera/color/image_raw"
PICTURE = networks.squares(
    (90, 60), (90, 40, 10), ((255, 255, 255), (50, 5, 80, 25)), ((250, 230, 210), (5, 30, 35, 55))
)
RGB = np.asarray(PICTURE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def launched(folder, *arguments):
    """Gives a function that publishes messages, and returns what the node answers."""
    networks.depth_network().save(folder / "net.zyn")
    port = free_port()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("ROS_", "ZYNNIA_TOKEN"))}
    variables |= ENVIRONMENT | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "ROS_IP": "127.0.0.1",
        "ROS_MASTER_URI": f"http://127.0.0.1:{port}",
        "ROS_HOME": str(folder),
        "ROS_PACKAGE_PATH": f"{PACKAGES}:/usr/share",
    }
    launch = ["roslaunch", "--port", str(port), "zynnia_ros", "canopy.launch", f"network:={folder}/net.zyn", *arguments]
    peer = ["/usr/bin/python3", Path(__file__).with_name("peer.py")]
    with (
        (folder / "output").open("w") as log,
        subprocess.Popen(launch, env=variables, stdout=log, stderr=log) as ros,
    ):
        try:
            until(lambda: ros.poll() is not None or any(folder.glob("log/*/master.log")))
            with subprocess.Popen(peer, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as camera:

                def exchange(*messages):
                    pickle.dump(messages, camera.stdin)
                    camera.stdin.flush()
                    answer = pickle.load(camera.stdout)
                    assert answer, (folder / "output").read_text()
                    return answer

                yield exchange
        finally:
            ros.send_signal(signal.SIGINT)
    assert not any(word in (folder / "output").read_text() for word in ("Traceback", "escalating"))


def image(pixels, encoding, padding=0):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    size = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return size | {"encoding": encoding, "is_bigendian": pixels.dtype.byteorder == ">", "data": rows.tobytes()}


def check(answer, picture):
    """Bit for bit what Python gives."""
    found = networks.depth_network().analyse(picture)
    assert len(found.clusters.clusters) == 2
    assert answer["depth"] == image(resize_map(found.depth, picture.size), "32FC1")
    assert answer["masks"] == image(found.clusters.ranks, "mono16")
    assert answer["overlay"] == image(np.asarray(found.overlay()), "rgb8")
    assert json.loads(answer["clusters"])["clusters"] == json.loads(json.dumps(found.record()["clusters"]))


def test_raw_images_in_each_encoding_and_the_page(tmp_path):
    grey, port = PICTURE.convert("L"), free_port()
    with launched(tmp_path, "page:=true", f"port:={port}", "camera_depth:=/measured") as exchange:
        check(exchange((RAW, image(RGB, "rgb8"))), PICTURE)
        check(exchange((RAW, image(RGB[..., ::-1], "bgr8", padding=2))), PICTURE)
        check(exchange((RAW, image(np.dstack([RGB[..., ::-1], 0 * RGB[..., 0]]), "bgra8"))), PICTURE)
        check(exchange((RAW, image((np.asarray(grey, np.uint16) << 8).astype(">u2"), "mono16"))), grey)

        bad = [image(RGB, "bayer_rggb8"), image(RGB, "rgb8") | {"height": 61}]
        measured = image(np.tile(np.repeat([5000, 5100], 8), (8, 1)).astype(np.uint16), "16UC1")

        def survives_and_shows_depth():
            check(
                exchange(*((RAW, fields) for fields in bad), ("/measured", measured), (RAW, image(RGB, "rgb8"))),
                PICTURE,
            )
            shown = next_frame(f"http://127.0.0.1:{port}")[1].get("0.camera_depth")
            told = all(words in (tmp_path / "output").read_text() for words in ("'bayer_rggb8'", "does not fit"))
            return told and shown and sum(shown.getpixel((2, 2))) > sum(shown.getpixel((13, 2))) + 300

        until(survives_and_shows_depth)


def test_compressed_images(tmp_path):
    PICTURE.save(file := io.BytesIO(), "JPEG")
    with launched(tmp_path, f"image:={RAW}/compressed") as exchange:
        messages = [(f"{RAW}/compressed", {"format": "jpeg", "data": data}) for data in (b"junk", file.getvalue())]
        until(lambda: exchange(*messages) and "not a JPEG" in (tmp_path / "output").read_text())
        check(exchange(messages[1]), Image.open(file))
