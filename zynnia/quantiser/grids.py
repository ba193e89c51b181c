"""Chooses every tensor's grid.

Tensors that are only moved into one another form a family, with one width and one zero point.
Where only convolutions read a family, its channels get scales of their own, which the weights
take up: this is cross-layer equalisation, done exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node
from zynnia.quantiser.ranges import Range

# How far a channel's scale follows its own range. Dense weights pay for it in precision.
EQUALISING = {"dense": 0.7, "depthwise": 1.0}
NARROWEST = 2.0**-8  # a channel's range over its tensor's; below this it counts as dead
OUTPUT_SLACK = 2.0  # an output's channel gets its own scale once the tensor's is this many times too coarse
NARROWEST_OUTPUT = 2.0**-16

Family = frozenset[str]


def joined_tensors(graph: Graph, joins: Callable[[Node], Sequence[str]]) -> dict[str, Family]:
    """The group of each tensor, when each node's output is joined to some of its inputs."""
    groups = {name: frozenset([name]) for name in graph.shapes}
    for node in graph.nodes:
        joined = groups[node.output].union(*(groups[name] for name in joins(node)))
        groups |= dict.fromkeys(joined, joined)
    return groups


def families(graph: Graph) -> dict[str, Family]:
    return joined_tensors(graph, lambda node: node.inputs if ops.only_moves(node.op) else ())


def is_plain(grid: Grid) -> bool:
    """Whether every operator can read it. A picture's grid, with a zero point for each channel, is not."""
    return not np.ptp(grid.scale) and bool((grid.zero == grid.padding[0]).all())


def equalising(readers: list[Node]) -> float | None:
    """None if some reader needs one scale for all channels, and zero if only the host reads them."""
    if any(not isinstance(node.op, ops.Conv) and not ops.only_moves(node.op) for node in readers):
        return None
    if any(isinstance(node.op, ops.DepthToSpace) for node in readers):
        return None
    convs = [node.op for node in readers if isinstance(node.op, ops.Conv)]
    return EQUALISING["depthwise" if all(op.weight.shape[1] == 1 for op in convs) else "dense"] if convs else 0.0


def covering_scale(low: np.ndarray, high: np.ndarray, zero: int, half: int) -> np.ndarray:
    return np.maximum(high / max(half - 1 - zero, 1), -low / max(half + zero, 1))


def takes_any_scales(node: Node | None, zero_is_lowest: bool) -> bool:
    """A clamp is one integer for all channels, so it must be zero, or lie beyond the top of each."""
    if node is None or not isinstance(node.op, ops.Conv):
        return False
    clamp = node.activation
    return not clamp or (clamp.low in (0, -math.inf) and (clamp.high == math.inf or (zero_is_lowest and not clamp.low)))


def family_grids(
    sources: Mapping[str, Node | None], ranges: Mapping[str, Range], bits: int, power: float | None
) -> dict[str, Grid]:
    """Grids for the family's tensors that are computed, or are inputs."""
    half = 1 << bits - 1
    lowest, highest = min(ranges[name][0].min() for name in sources), max(ranges[name][1].max() for name in sources)
    zero = round(-lowest / ((highest - lowest) or 1) * (2 * half - 1)) - half
    zero = min(max(zero, -half + (lowest < 0)), half - 1 - (highest > 0))
    scales = {name: covering_scale(*ranges[name], zero, half) for name in sources}
    widest = max(scale.max() for scale in scales.values()) or 1 / half

    grids = {}
    for name, node in sources.items():
        own = scales[name].clip(widest * (NARROWEST if power else NARROWEST_OUTPUT))
        scale = np.full_like(own, widest if power is None else own.max())
        if power is not None and takes_any_scales(node, zero == -half):
            scale = scale * (own / scale) ** power if power else np.minimum(scale, own * OUTPUT_SLACK)
        grids[name] = Grid(bits, scale, np.full(len(scale), float(zero)))
    return grids


def kept_grids(graph: Graph, sources: Collection[str], power: float | None) -> dict[str, Grid]:
    """The grids that the float graph states for a family, if it states them all and they agree."""
    if not all(name in graph.grids for name in sources):
        return {}
    grids = {name: graph.grids[name] for name in sources}
    kinds = {(grid.bits, grid.zero[0], grid.scale[0] if power is None else 0) for grid in grids.values()}
    return grids if len(kinds) == 1 else {}


def choose_grids(graph: Graph, ranges: Mapping[str, Range], wide: Collection[str]) -> dict[str, Grid]:
    """A family with a tensor in `wide` gets 16 bits, unless its grids are stated."""
    makers, readers, grids = graph.makers(), graph.consumers(), dict[str, Grid]()
    for family in dict.fromkeys(families(graph).values()):
        sources = {
            name: makers.get(name)
            for name in sorted(family)
            if name not in makers or not ops.only_moves(makers[name].op)
        }
        power = equalising([node for name in family for node in readers[name]])
        if all(node and isinstance(node.op, ops.ArgMax) for node in sources.values()):
            grids |= dict.fromkeys(sources, Grid(8, np.ones(1), np.full(1, -128.0)))
        else:
            bits = 8 if family.isdisjoint(wide) else 16
            grids |= kept_grids(graph, sources, power) or family_grids(sources, ranges, bits, power)
    for node in graph.nodes:
        if ops.only_moves(node.op):
            parts = [grids[name] for name in node.inputs]
            scale, zero = np.concatenate([part.scale for part in parts]), np.concatenate([part.zero for part in parts])
            picks = node.op.channels if isinstance(node.op, ops.Gather) else np.arange(graph.shapes[node.output][0])
            grids[node.output] = Grid(parts[0].bits, scale, zero).take(picks)
    return grids
