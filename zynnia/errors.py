"""Everything that a user can get wrong raises one of these."""

from collections.abc import Iterator
from contextlib import contextmanager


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
def needing_extra(extra: str) -> Iterator[None]:
    """Around imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: in the checkout, run pip install '.[{extra}]'") from error
