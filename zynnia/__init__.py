"""Zynnia: compile a CNN for an open engine on the Zynq-7000, and run it.

net = zynnia.compile("model.onnx", "photos/")
net.save("net.zyn")
zynnia.load("net.zyn").run("photo.jpg", on="sim").outputs
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zynnia.errors import AccuracyError, EngineError, Error, FileFormatError, InputError, ModelError

if TYPE_CHECKING:
    from zynnia.compiler import compile
    from zynnia.network import Network, Result, load

__all__ = [
    "AccuracyError",
    "EngineError",
    "Error",
    "FileFormatError",
    "InputError",
    "ModelError",
    "Network",
    "Result",
    "compile",
    "load",
]

_MODULES = {"compile": "compiler", "load": "network", "Network": "network", "Result": "network"}


def __getattr__(name: str) -> Any:
    # On first use, so that the command starts at once and running a network does not import the compiler.
    if name not in _MODULES:
        raise AttributeError(f"module 'zynnia' has no attribute {name!r}")
    return getattr(import_module(f"zynnia.{_MODULES[name]}"), name)
