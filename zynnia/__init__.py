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
    from zynnia.tasks.kinds import Depth, Detect, Segment

__all__ = [
    "AccuracyError",
    "Depth",
    "Detect",
    "EngineError",
    "Error",
    "FileFormatError",
    "InputError",
    "ModelError",
    "Network",
    "Result",
    "Segment",
    "compile",
    "load",
]

_MODULES = {
    "compile": "compiler",
    **dict.fromkeys(["load", "Network", "Result"], "network"),
    **dict.fromkeys(["Depth", "Detect", "Segment"], "tasks.kinds"),
}


def __getattr__(name: str) -> Any:
    # On first use, so that the command starts at once and running a network does not import the compiler.
    if name not in _MODULES:
        raise AttributeError(f"module 'zynnia' has no attribute {name!r}")
    return getattr(import_module(f"zynnia.{_MODULES[name]}"), name)
