"""One ONNX node, as an importer sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from zynnia.importer.builder import Builder, Value
from zynnia.importer.refusals import DamagedError, UnsupportedError

REARRANGING = {
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split", "Gather"),
    *("DepthToSpace", "SpaceToDepth", "Expand", "Tile"),
}
# Older versions mean the same, but ONNX's evaluator lacks them or fails on scalars.
FIRST_EVALUATED_OPSET = {"QuantizeLinear": 19, "DequantizeLinear": 19, "Unsqueeze": 13, "Squeeze": 13}


@dataclass(frozen=True)
class Hosted:
    """An array that the host computes."""

    name: str
    shape: tuple[int, ...]


Operand = Value | Hosted | np.ndarray | None


def is_computed(operand: Operand) -> bool:
    return isinstance(operand, Value | Hosted)


class Call:
    """Keeps track of the attributes that were read, since one that is ignored may change the result."""

    def __init__(self, node: onnx.NodeProto, inputs: Sequence[Operand], opset: int, batch: int = 1) -> None:
        self.node, self.kind, self.inputs, self.opset = node, node.op_type, list(inputs), opset
        self.batch = batch  # that the model was exported with
        self._attributes = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        self.unread = set(self._attributes)

    def get(self, name: str, default: Any = None) -> Any:
        self.unread.discard(name)
        value = self._attributes.get(name, default)
        return value.decode() if isinstance(value, bytes) else value

    def require(self, name: str, *allowed: Any) -> Any:
        """The first allowed value is the default."""
        if (value := self.get(name, allowed[0])) not in allowed:
            raise UnsupportedError(f"its {name} is {value}", f"export it with {name} {' or '.join(map(str, allowed))}")
        return value

    def value(self, position: int = 0) -> Value:
        if not isinstance(operand := self.inputs[position], Value):
            raise UnsupportedError(f"its input {position} is a constant, where the engine needs a computed tensor")
        return operand

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the first input."""
        return getattr(self.inputs[0], "shape", ())

    def constant(self, position: int, attribute: str = "", default: Any = None) -> Any:
        """A constant input, which older opsets give as an attribute."""
        operand = self.inputs[position] if position < len(self.inputs) else None
        if isinstance(operand, Value | Hosted):
            raise UnsupportedError(f"its input {position} is computed, where the engine needs a constant")
        found = self.get(attribute, default) if operand is None or operand.size == 0 else operand
        return None if found is None else np.asarray(found)

    def weights(self, position: int, default: Any = None) -> np.ndarray:
        return finite(self.constant(position, default=default))

    def axes(self, given: Any) -> tuple[int, ...]:
        """Axes of the first input, counted from the front."""
        axes = tuple(sorted({int(axis) % len(self.shape) for axis in np.ravel(given)}))
        if self.batch > 1 and 0 in axes and self.shape[0] == 1:
            raise DamagedError("it mixes the frames of a batch, which run one by one", "export with a batch of one")
        return axes

    def reduced_axes(self) -> tuple[int, ...]:
        given = self.constant(1, "axes")
        if self.get("noop_with_empty_axes", 0) and given is None:
            return ()
        return self.axes(range(len(self.shape)) if given is None else given)

    def evaluate(self, first: np.ndarray | None = None) -> list[np.ndarray]:
        """Works the node out with ONNX's own evaluator, on constants or on a stand-in for its first input."""
        inputs = self.inputs if first is None else [first, *self.inputs[1:]]
        if any(map(is_computed, inputs)):
            raise UnsupportedError("it takes its indices from a computed tensor")
        node = onnx.NodeProto()
        node.CopyFrom(self.node)
        node.input[:] = [name and f"input{number}" for number, name in enumerate(node.input)]
        feeds = {name: x for name, x in zip(node.input, inputs, strict=True) if name}
        if self.kind.lower().endswith("squeeze") and (axes := self.get("axes")):  # an input from opset 13
            node.ClearField("attribute")
            node.input.append("axes")
            feeds["axes"] = np.array(axes)
        if self.kind == "Reshape" and first is not None and self.batch > 1:
            shape = feeds["input1"] = self.constant(1).copy()
            shape[:1] //= self.batch if shape[0] > 0 and shape[0] % self.batch == 0 else 1
        self.unread.clear()
        opsets = {"": max(self.opset, FIRST_EVALUATED_OPSET.get(self.kind, 0))}
        try:
            return [np.asarray(result) for result in ReferenceEvaluator(node, opsets=opsets).run(None, feeds)]
        except Exception as error:  # ONNX's operators raise whatever NumPy does
            raise DamagedError(
                f"it cannot be worked out: {str(error.__cause__ or error).splitlines()[0]}",
                "check that the input size is one that the model was exported for",
            ) from error


def finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values := values.astype(np.float32)).all():
        raise DamagedError("its weights hold NaN or infinity", "export a checkpoint from before training diverged")
    return values


Importer = Callable[[Builder, Call], Value]
