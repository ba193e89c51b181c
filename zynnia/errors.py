"""Everything that a user can get wrong raises one of these."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

NOT_ON_BOARDS = ("onnx", "onnx_ir", "onnxruntime", "onnxscript", "torch")


class Error(Exception):
    """Base class. The command prints the message without a traceback."""


class InputError(Error):
    """A picture, array, folder or option cannot be used."""


class ModelError(Error):
    """The model cannot be read, or needs something that the engine lacks."""


class AccuracyError(Error):
    """The quantised network strays too far from the float model."""


class FileFormatError(Error):
    """A .zyn file is damaged, or from a newer release."""


class EngineError(Error):
    """The engine or its simulator failed, or does not match the network."""


@contextmanager
def needing_extra(extra: str | None = None) -> Iterator[None]:
    """Around imports of an optional part. With no extra named, it explains only what a board's install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module in NOT_ON_BOARDS:
            raise InputError(f"this needs {module}, which a board's install leaves out: run it on a PC") from error
        if extra is None:
            raise
        from importlib.metadata import requires

        # By their own names, which needs no checkout. Zynnia itself is not on PyPI.
        packages = [line.partition(";")[0] for line in requires("zynnia") or () if f"extra == '{extra}'" in line]
        install = shlex.join([sys.executable, "-m", "pip", "install", *(packages or [module])])
        raise InputError(f"this needs {module}, of the [{extra}] extra. Run: {install}") from error
