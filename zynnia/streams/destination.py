"""Makes sure, before any work is done, that results can be written and will replace no input."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from zynnia.errors import InputError
from zynnia.streams.channels import Channel, Pictures, Video


def refuse_overwriting(path: Path) -> InputError:
    return InputError(f"{path} is an input and would be overwritten: choose another folder with --out")


def check_clashes(channels: Sequence[Channel], folder: Path, endings: Sequence[str]) -> None:
    """Letter case is ignored, as some file systems do."""
    pictures = [pair for channel in channels if isinstance(channel, Pictures) for pair in channel.files]
    folder = folder.resolve()
    results = {str(folder / f"{stem}{ending}").lower() for _, stem in pictures for ending in endings}
    of_frames = {str(folder / video.frames_folder).lower() for video in channels if isinstance(video, Video)}
    for file, _ in pictures:
        for path in (file.expanduser().resolve(), file.expanduser().parent.resolve() / file.name):  # a link, too
            name = str(path).lower()
            if name in results or (str(path.parent).lower() in of_frames and name.endswith(tuple(endings))):
                raise refuse_overwriting(file)


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error
