"""Channels that never end: a camera is opened again, a video repeats in real time, and pictures take turns."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, zip_longest
from pathlib import Path
from threading import Thread

from zynnia.errors import InputError
from zynnia.streams.channels import Channel, Pictures, Shot, Video, find_channels, is_stream
from zynnia.streams.decoding import decode
from zynnia.viewer.camera_depth import NewestDepth, coloured, keep_grey, lacking
from zynnia.viewer.scenes import DepthReader, DepthShot

RETRY_SECONDS = 1
SLIDE_SECONDS = 2

Report = Callable[[str], None]


class HostOnly(Video):
    @property
    def name(self) -> str:
        """A stream's secret can lie anywhere in its path, and the page leaves this machine."""
        match = re.fullmatch(r"\w+://(?:[^/?#]*@)?([^/?#@]+)(?:[/?#][^@]*)?", self.address)
        return match[1] if match else "stream"


def reconnecting(shots: Callable[[], Iterator[Shot]], report: Report) -> Iterator[Shot]:
    while True:
        try:
            yield from shots()
        except InputError as error:
            report(str(error))
        time.sleep(RETRY_SECONDS)


def follow(depth: Video, newest: NewestDepth) -> None:
    for shot in reconnecting(partial(decode, depth, keep_grey), newest.fail):
        newest.put(partial(coloured, shot))


def watch(camera: Video, depth: Video | None, report: Report) -> Iterator[Shot]:
    newest = NewestDepth()
    if depth:
        Thread(target=follow, args=(depth, newest), daemon=True).start()
    for shot in reconnecting(camera.shots, report):
        yield DepthShot(**vars(shot), depth=newest.get() if depth else None)


def timed_depths(depth: Video) -> Iterator[tuple[float, DepthReader]]:
    """Each frame, with the time until which it is the nearest."""
    try:
        for shot in decode(depth, keep_grey):
            yield shot.seconds + 0.5 / depth.rate, partial(coloured, shot)
        reason = f"{depth.name} has ended"
    except InputError as error:
        reason = str(error)
    yield math.inf, lacking(reason)


def replay(video: Video, depth: Video | None) -> Iterator[Shot]:
    due = time.monotonic()
    while True:
        depths, until, reader, last = depth and timed_depths(depth), -math.inf, None, -1 / video.rate
        for shot in video.shots():
            while depths and until < shot.seconds - 0.001:  # containers round times to a millisecond
                until, reader = next(depths)
            due = max(due + min(shot.seconds - last, SLIDE_SECONDS), now := time.monotonic())
            last = shot.seconds
            time.sleep(due - now)
            yield DepthShot(**vars(shot), depth=reader)


def slides(pictures: Pictures, depths: Pictures | None) -> Iterator[Shot]:
    for shot, depth in cycle(zip_longest(pictures.shots(), depths.shots() if depths else [])):
        yield DepthShot(**vars(shot), depth=partial(coloured, depth) if depth else None)
        time.sleep(SLIDE_SECONDS)


@dataclass(eq=False)
class Source:
    name: str
    shots: Callable[[], Iterator[Shot]]
    live: bool = True
    total = None


def existing(sources: Sequence[str], options: Mapping[str, str]) -> list[Channel]:
    channels = find_channels(sources, options, None)
    for index, channel in enumerate(channels):
        if isinstance(channel, Video) and is_stream(channel.address):
            channels[index] = HostOnly(channel.address, channel.stem, options)
        elif not channel.live:
            files = [file for file, _ in channel.files] if isinstance(channel, Pictures) else [Path(channel.name)]
            if missing := [file for file in files if not file.expanduser().exists()]:
                raise InputError(f"there is no file {missing[0]}")
    return channels


def source_of(colour: Channel, depth: Channel | None, report: Report) -> Source:
    if isinstance(colour, Pictures) and isinstance(depth, Pictures | None):
        if depth and depth.total != colour.total:
            raise InputError(f"there are {colour.total} pictures, and {depth.total} of the camera's depth")
        return Source(colour.name, partial(slides, colour, depth), live=False)
    if isinstance(colour, Video) and isinstance(depth, Video | None) and (depth or colour).live == colour.live:
        shots = partial(watch, colour, depth, report) if colour.live else partial(replay, colour, depth)
        return Source(Path(colour.name).name, shots)
    raise InputError(f"the camera's depth for {colour.name} must be of its kind: pictures, a video file, or live")


def find_sources(
    sources: Sequence[str], depths: Sequence[str], options: Mapping[str, str], report: Callable[[int, str], None]
) -> list[Source]:
    """The depths go with the first channels. `report` hears which camera is out, and why."""
    colours, measured = existing(sources, options), existing(depths, {})
    if len(measured) > len(colours):
        raise InputError("there are more sources of the camera's depth than channels")
    pairs = enumerate(zip_longest(colours, measured))
    return [source_of(colour, depth, partial(report, index)) for index, (colour, depth) in pairs]
