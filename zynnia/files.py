"""Writing a file so that a failure leaves the old one as it was."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from platformdirs import user_cache_path

from zynnia.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place in one step, once it is whole."""
    try:
        # Root could replace /dev/null or /dev/stdout with a plain file.
        if path.is_fifo() or path.is_char_device() or path.absolute().parent == Path("/dev"):
            with path.open("ab") as file:
                yield file
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".zynnia-", dir=path.parent) as folder:
            partial = Path(folder, "partial")
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def claim_folder(folder: Path, settings: dict[str, Any]) -> None:
    """The files of another run would be resumed as if they were this one's, and then overwritten."""
    record = folder / "settings.json"
    try:
        if record.exists() and (earlier := json.loads(record.read_text())) != settings:
            changed = ", ".join(name for name in settings if earlier.get(name) != settings[name])
            raise InputError(f"{folder} holds a run with other settings ({changed}): choose another folder")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot use the folder {folder}: {error}") from error
    with replacing(record) as file:
        file.write(json.dumps(settings).encode() + b"\n")


def cache_folder() -> Path:
    """For what takes long to make. Any of it can be deleted."""
    return user_cache_path("zynnia")
