"""Annotated frames, as an MP4 file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from zynnia.errors import InputError

TICK = Fraction(1, 90_000)
# In fragments, so that the file still plays after a power cut.
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov", "frag_duration": "1000000", "flush_packets": "1"}
QUICK = {"preset": "ultrafast", "tune": "zerolatency", "g": "50"}


class Recording:
    def __init__(self, path: Path, size: tuple[int, int], rate: float) -> None:
        self.path, self.ticks = path, -1
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self.container = av.open(str(path.absolute()), "w", container_options=FRAGMENTED)
            self.stream = self.container.add_stream("libx264", Fraction(rate).limit_denominator(1001), QUICK)
            codec = self.stream.codec_context
            codec.width, codec.height = (side + side % 2 for side in size)  # H.264 takes no odd size
            self.stream.time_base = codec.time_base = TICK

    def add(self, picture: Image.Image, seconds: float) -> None:
        """Frames keep their own times, so a recording with drops plays at the real speed."""
        frame = av.VideoFrame.from_image(picture)
        self.ticks = max(self.ticks + 1, round(seconds / TICK))
        frame.pts, frame.time_base = self.ticks, TICK
        with self._writing():
            self.container.mux(self.stream.encode(frame))

    def close(self) -> None:
        with self._writing(), self.container:
            self.container.mux(self.stream.encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error
