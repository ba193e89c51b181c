"""One ONNX node, as an importer sees it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from zynnia.importer.builder import Builder, UnsupportedError, Value

Operand = Value | np.ndarray | None


class Call:
    """Keeps track of the attributes that were read, since one that is ignored may change the result."""

    def __init__(self, node: onnx.NodeProto, inputs: list[Operand], opset: int) -> None:
        self.kind, self.inputs, self.opset = node.op_type, inputs, opset
        self._attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        self.unread = set(self._attributes)

    def get(self, name: str, default: Any = None) -> Any:
        self.unread.discard(name)
        value = self._attributes.get(name, default)
        return value.decode() if isinstance(value, bytes) else value

    def require(self, name: str, *allowed: Any) -> Any:
        """The first allowed value is the default."""
        if (value := self.get(name, allowed[0])) not in allowed:
            raise UnsupportedError(f"{name} is {value!r}, and the engine has only {', '.join(map(repr, allowed))}")
        return value

    def value(self, position: int = 0) -> Value:
        if not isinstance(operand := self.inputs[position], Value):
            raise UnsupportedError(f"input {position} is a constant, where the engine needs a computed tensor")
        return operand

    def constant(self, position: int, attribute: str = "", default: Any = None) -> Any:
        """A constant input, which older opsets give as an attribute."""
        operand = self.inputs[position] if position < len(self.inputs) else None
        if isinstance(operand, Value):
            raise UnsupportedError(f"input {position} is computed, where the engine needs a constant")
        found = self.get(attribute, default) if operand is None or operand.size == 0 else operand
        return None if found is None else np.asarray(found)

    def weights(self, position: int, default: Any = None) -> np.ndarray:
        return finite(self.constant(position, default=default))


def finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values := values.astype(np.float32)).all():
        raise UnsupportedError("its weights hold NaN or infinity")
    return values


Importer = Callable[[Builder, Call], Value]
