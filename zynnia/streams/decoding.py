"""Frames from a file, a camera or a stream, by way of FFmpeg."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import av
from PIL import Image

from zynnia.errors import InputError
from zynnia.streams.channels import Shot, Video, is_camera, is_stream

SILENCE_SECONDS = 10


def open_source(video: Video) -> av.container.InputContainer:
    options = dict(video.options)
    if is_stream(video.address):
        scheme, rest = video.address.split(":", 1)
        options = {"rtsp_transport": "tcp"} | options  # over UDP, a lost packet smears frames without a word
        return av.open(f"{scheme.lower()}:{rest}", "r", options=options, timeout=SILENCE_SECONDS)
    if is_camera(video.address):
        return av.open(video.address, "r", format="v4l2", options=options, timeout=SILENCE_SECONDS)
    return av.open(str(Path(video.address).absolute()), "r", options=options)  # so that no name reads as a protocol


def upright(frame: av.VideoFrame) -> Image.Image:
    return frame.to_image().rotate(frame.rotation, expand=True) if frame.rotation else frame.to_image()


def frames_of(container: av.container.InputContainer, video: Video) -> Iterator[av.VideoFrame]:
    if not container.streams.video:
        raise InputError(f"{video.name} holds no video")
    stream = container.streams.video[0]
    video.rate = float(stream.guessed_rate or video.rate)
    video.total = min(filter(None, (stream.frames, video.most_frames)), default=None)
    for packet in container.demux(stream):
        if packet.is_corrupt and not video.live:
            raise InputError(f"{video.name} is damaged or cut short")
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            if not video.live:  # a live source recovers at its next key frame
                raise


def decode(video: Video, convert: Callable[[av.VideoFrame], Image.Image] = upright) -> Iterator[Shot]:
    """A frame is converted only when it is opened, so a dropped one costs little."""
    count, start = 0, None
    try:
        with open_source(video) as container:
            for frame in islice(frames_of(container, video), video.most_frames):
                seconds = count / video.rate if frame.time is None else frame.time
                start = seconds if start is None else start
                yield Shot(
                    video.name, f"{video.frames_folder}/{count:06}", partial(convert, frame), count, seconds - start
                )
                count += 1
    except av.FFmpegError as error:
        silent = video.live and isinstance(error, av.ExitError | av.InvalidDataError)  # a time-out can be either
        reason = f"no video came within {SILENCE_SECONDS} s" if silent else error.strerror
        raise InputError(f"cannot read {video.name}: {reason}") from None  # the error itself quotes the password
    if not count:
        raise InputError(f"{video.name} holds no frames")
    if video.live and count != video.most_frames:
        raise InputError(f"{video.name} stopped sending")
