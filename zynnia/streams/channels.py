"""What the sources on a command line stand for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from zynnia.errors import InputError
from zynnia.pictures import Picture, find_pictures

VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".h264", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"),
}
SCHEMES = ("rtsp://", "rtsps://")


@dataclass(eq=False)
class Shot:
    """One picture, or one frame of a video."""

    name: str
    stem: str  # of the files that hold its results
    open: Callable[[], Path | Image.Image]
    number: int | None = None  # among a video's frames, from 0, counting those dropped
    seconds: float = 0
    picture: Picture | None = None  # this and the next: once it is prepared
    inputs: Mapping[str, np.ndarray] | None = None
    error: InputError | None = None


class Channel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def live(self) -> bool:
        """Whether it goes on without waiting, so that shots may be dropped."""

    @property
    def total(self) -> int | None: ...

    def shots(self) -> Iterator[Shot]: ...


@dataclass(eq=False)
class Pictures:
    files: list[tuple[Path, str]]  # with their stems
    name = "pictures"
    live = False

    @property
    def total(self) -> int:
        return len(self.files)

    def shots(self) -> Iterator[Shot]:
        return (Shot(str(file), stem, file.expanduser) for file, stem in self.files)


@dataclass(eq=False)
class Video:
    address: str = field(repr=False)  # may hold a password
    stem: str
    options: Mapping[str, str] = field(default_factory=dict)  # FFmpeg's
    most_frames: int | None = None
    total: int | None = None  # this and the next: once it is open
    rate: float = 25

    @property
    def name(self) -> str:
        return public_name(self.address)

    @property
    def live(self) -> bool:
        return is_stream(self.address) or is_camera(self.address)

    @property
    def frames_folder(self) -> str:
        """Where each frame's files go."""
        return f"{self.stem}.frames"

    def shots(self) -> Iterator[Shot]:
        from zynnia.streams.decoding import decode  # pictures alone do not wait for FFmpeg to load

        return decode(self)


def is_stream(source: str) -> bool:
    return source.lower().startswith(SCHEMES)


def is_camera(source: str) -> bool:
    return source.startswith(("/dev/video", "/dev/v4l/"))


def public_name(source: str) -> str:
    """An address without its password, wherever the camera's maker put that."""
    if "://" not in source:
        return source
    source = re.sub("://[^/?]*@", "://", source)
    source = re.sub(r"(?i)(pass\w*|pwd|token|key|auth\w*)=[^&]*", r"\1=***", source)  # these may hold an @ too
    return re.sub("://.*@", "://", source)


def unique_stems(sources: Sequence[str]) -> list[str]:
    """A name for each source's results, even when two have the same one or differ only in case."""
    stems = [
        re.sub(r"\W+", "-", public_name(source).partition("://")[2])[:80] if is_stream(source) else Path(source).stem
        for source in sources
    ]
    repeats = Counter(stem.lower() for stem in stems)
    for index, stem in enumerate(stems):
        if repeats[stem.lower()] > 1:
            stems[index] += f"-{index + 1}"
            while stems[index].lower() in repeats:
                stems[index] += "_"
    return stems


def pictures_in(folder: Path, out: Path | None, endings: Sequence[str]) -> list[Path]:
    """Less an earlier run's results, if `out` lies within the folder and holds no other pictures."""
    found = find_pictures(folder)
    if out is None or folder.resolve() not in out.resolve().parents:
        return found
    inner = folder / out.resolve().relative_to(folder.resolve())
    earlier = {path for path in found if path.is_relative_to(inner)}
    only_results = all(path.name.endswith(tuple(endings)) for path in earlier) and len(earlier) < len(found)
    return [path for path in found if path not in earlier] if only_results else found


def find_channels(
    sources: Sequence[str],
    options: Mapping[str, str],
    most_frames: int | None,
    out: Path | None = None,
    endings: Sequence[str] = (),
) -> list[Channel]:
    """All the pictures are one channel, in the order given. Each video is a channel."""
    found: list[str] = []
    for source in sources:
        if "://" in source and not is_stream(source):
            raise InputError(f"cannot open {public_name(source)}: a stream's address starts with rtsp://")
        is_folder = not is_stream(source) and Path(source).is_dir()
        found += map(str, pictures_in(Path(source), out, endings)) if is_folder else [source]
    pictures, videos = [], []
    for source, stem in zip(found, unique_stems(found), strict=True):
        if is_stream(source) or is_camera(source) or Path(source).suffix.lower() in VIDEO_SUFFIXES:
            videos.append(Video(source, stem, options, most_frames))
        else:
            pictures.append((Path(source), stem))
    return [Pictures(pictures), *videos] if pictures else [*videos]
