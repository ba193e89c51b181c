#!/usr/bin/env python3
"""Publishes depth, cluster masks and an overlay for a camera topic."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue

# This runs in Zynnia's Python, and borrows ROS from the system's. Last, so that the system's NumPy stays hidden.
sys.path.append("/usr/lib/python3/dist-packages")

import numpy as np
import PIL.Image
import rospy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

import zynnia
from zynnia.runtime.engines import open_engine
from zynnia.tasks.analyser import Analyser, Options
from zynnia.tasks.depth import depth_picture
from zynnia.tasks.findings.top_layer import TopLayer
from zynnia.tasks.segment import resize_map
from zynnia.viewer.camera_depth import NewestDepth
from zynnia.viewer.scenes import DepthShot
from zynnia.viewer.server import serving
from zynnia.viewer.station import Station

# For each encoding, a value's type, a pixel's values, and which of them to take.
COLOURS = {
    "rgb8": ("u1", 3, slice(3)),
    "bgr8": ("u1", 3, slice(2, None, -1)),
    "rgba8": ("u1", 4, slice(3)),
    "bgra8": ("u1", 4, slice(2, None, -1)),
    "mono8": ("u1", 1, 0),
    "mono16": ("u2", 1, 0),
}
DEPTHS = {"16UC1": ("u2", 1, 0), "mono16": ("u2", 1, 0), "32FC1": ("f4", 1, 0)}
NEWEST_ONLY = {"queue_size": 1, "buff_size": 1 << 25}  # rospy drops only what fits its buffer


def pixels_of(message: Image, encodings: dict[str, tuple[str, int, slice | int]]) -> np.ndarray:
    if message.encoding not in encodings:
        raise zynnia.InputError(f"cannot read an image in {message.encoding!r}: publish {', '.join(encodings)}")
    kind, count, wanted = encodings[message.encoding]
    value = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    row = message.width * count * value.itemsize
    if not (0 < row <= message.step and 0 < len(message.data) == message.height * message.step):
        raise zynnia.InputError("an image's data does not fit its width, height and step")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)[:, :row].copy()
    return rows.view(value).reshape(message.height, message.width, count)[..., wanted].astype(kind)


def picture_of(message: Image | CompressedImage) -> PIL.Image.Image:
    if isinstance(message, Image):
        return PIL.Image.fromarray(pixels_of(message, COLOURS))
    try:
        return PIL.Image.open(io.BytesIO(message.data), formats=["JPEG", "PNG"])
    except (OSError, PIL.Image.DecompressionBombError):
        raise zynnia.InputError("a compressed image is not a JPEG or PNG of a camera's size") from None


def message_of(pixels: np.ndarray, encoding: str, header: Header) -> Image:
    data, (height, width) = pixels.tobytes(), pixels.shape[:2]
    return Image(header, height, width, encoding, sys.byteorder == "big", len(data) // height, data)


@dataclass(eq=False)
class StampedShot(DepthShot):
    header: Header = field(default_factory=Header)


class Topic:
    """A camera topic as a live channel."""

    live, total = True, None

    def __init__(self, report: Callable[[str], None]) -> None:
        self.name, self.report, self.messages, self.depth = rospy.resolve_name("image"), report, SimpleQueue(), None
        kind = CompressedImage if self.name.endswith("/compressed") else Image
        rospy.Subscriber("image", kind, self.messages.put, **NEWEST_ONLY)
        if rospy.get_param("~page", False):
            rospy.Subscriber("camera_depth", Image, self.take_depth, **NEWEST_ONLY)

    def take_depth(self, message: Image) -> None:
        self.depth = self.depth or NewestDepth()
        self.depth.put(lambda: depth_picture(pixels_of(message, DEPTHS)))

    def shots(self) -> Iterator[StampedShot]:
        while not rospy.is_shutdown():
            try:
                picture = picture_of(message := self.messages.get(timeout=0.2))
            except Empty:
                continue
            except zynnia.InputError as error:
                self.report(str(error))
                continue
            header, depth = message.header, self.depth and self.depth.get()
            yield StampedShot(self.name, "", lambda picture=picture: picture, header.seq, depth=depth, header=header)


class Results:
    """Each is made only if it has a subscriber, and carries its camera image's time and frame."""

    def __init__(self) -> None:
        names = ("depth", "masks", "overlay")
        self.depth, self.masks, self.overlay = (rospy.Publisher(f"~{name}", Image, queue_size=1) for name in names)
        self.clusters = rospy.Publisher("~clusters", String, queue_size=1)

    def publish(self, found: TopLayer, header: Header) -> None:
        if self.depth.get_num_connections():
            self.depth.publish(message_of(resize_map(found.depth, found.picture.size), "32FC1", header))
        if self.masks.get_num_connections():
            self.masks.publish(message_of(found.clusters.ranks, "mono16", header))
        if self.overlay.get_num_connections():
            self.overlay.publish(message_of(np.asarray(found.overlay()), "rgb8", header))
        stamp = {"secs": header.stamp.secs, "nsecs": header.stamp.nsecs}
        self.clusters.publish(json.dumps({"stamp": stamp, "frame_id": header.frame_id} | found.record()))


def main() -> None:
    name, on = rospy.get_param("~network", "canopy"), rospy.get_param("~on", "golden")
    network = zynnia.load(name)
    if not isinstance(network.task, zynnia.Depth):
        raise zynnia.InputError(f"{name} is not a depth network")
    analyser = Analyser(network, open_engine(on, network), Options(method=rospy.get_param("~method", None)))
    camera, results = Topic(lambda problem: station.report(0, problem)), Results()
    station = Station(f"{Path(name).stem} on {on}", [camera], rospy.logerr)
    with ExitStack() as stack:
        if rospy.get_param("~page", False):
            page = serving(station, rospy.get_param("~host", "127.0.0.1"), rospy.get_param("~port", 8080))
            print(f"showing {station.title} at {stack.enter_context(page)}", flush=True)
        for scene in stack.enter_context(closing(station.watch(analyser))):
            results.publish(scene.finding, scene.shot.header)


if __name__ == "__main__":
    rospy.init_node("canopy")
    try:
        main()
    except zynnia.Error as error:
        sys.exit(f"zynnia: {error}")
    except rospy.ROSException:
        if not rospy.is_shutdown():  # which closes the topics under a last frame
            raise
