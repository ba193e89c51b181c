"""Which nodes may run on the host, and which are better off there."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import onnx

from zynnia.importer import elementwise, host, prequantised, reductions, shapes, windows
from zynnia.importer.builder import Builder, Value
from zynnia.importer.call import Call

ENGINE = windows.IMPORTERS | elementwise.IMPORTERS | reductions.IMPORTERS | shapes.IMPORTERS | prequantised.IMPORTERS
ENGINE_ONLY = set(ENGINE) - set(host.IMPORTERS) | {"ConvInteger", "MatMulInteger", "DeformConv"}
# A last Concat costs the host one copy, and lets each part keep a scale of its own.
DECODING = {"Concat", "Exp", "Pow", "Sqrt"}


def later_operators(nodes: Sequence[onnx.NodeProto]) -> list[set[str]]:
    """For each node, the operators that its values reach."""
    reached: dict[str, set[str]] = defaultdict(set)
    later = []
    for node in reversed(nodes):
        later.append(set[str]().union(*(reached[name] for name in node.output if name)))
        for name in node.input if node.op_type != "Shape" else ():
            reached[name] |= later[-1] | {node.op_type}
    return later[::-1]


def in_tail(later: set[str]) -> bool:
    return later.isdisjoint(ENGINE_ONLY)


def prefers_host(builder: Builder, call: Call, later: set[str]) -> bool:
    """Whether a node of the tail is part of decoding the outputs, which eight bits would only blur."""
    values = [operand for operand in call.inputs if isinstance(operand, Value)]
    return (
        call.kind in DECODING
        or (call.kind in elementwise.FUNCTIONS and not later.isdisjoint({*DECODING, "Slice", "Split", "Softmax"}))
        or any(math.prod(value.shape) < math.prod(builder.graph.shapes[value.tensor]) for value in values)
    )
