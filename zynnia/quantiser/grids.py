"""Chooses every tensor's grid.

Tensors that are only moved into one another form a family, with one width and one zero point.
Where only convolutions read a family, its channels get scales of their own, which the weights
take up: this is cross-layer equalisation, done exactly.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

import numpy as np

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node
from zynnia.quantiser.statistics import Statistics

# How far a channel's scale follows its own range. Dense weights pay for it in precision, and the
# range of one channel is a noisy estimate, so neither goes all the way.
EQUALISING = {"dense": 0.5, "depthwise": 0.8}
NARROWEST = 2.0**-8  # a channel's range over its tensor's; below this it counts as dead
WIDE_HEADROOM = 2.0  # 16 bits can spare one for values beyond those seen


def families(graph: Graph) -> dict[str, frozenset[str]]:
    family = {name: frozenset([name]) for name in graph.shapes}
    for node in graph.nodes:
        if ops.only_moves(node.op):
            joined = family[node.output].union(*(family[name] for name in node.inputs))
            family |= dict.fromkeys(joined, joined)
    return family


def equalising(readers: list[Node]) -> float | None:
    """None if some reader needs one scale for all channels."""
    if any(not isinstance(node.op, ops.Conv) and not ops.only_moves(node.op) for node in readers):
        return None
    if any(isinstance(node.op, ops.DepthToSpace) for node in readers):
        return None
    convs = [node.op for node in readers if isinstance(node.op, ops.Conv)]
    return EQUALISING["depthwise" if all(op.weight.shape[1] == 1 for op in convs) else "dense"] if convs else 0.0


def covering_scale(low: np.ndarray, high: np.ndarray, zero: int, half: int) -> np.ndarray:
    return np.maximum(high / max(half - 1 - zero, 1), -low / max(half + zero, 1))


def family_grids(
    sources: Mapping[str, Node | None], statistics: Mapping[str, Statistics], bits: int, power: float | None
) -> dict[str, Grid]:
    """Grids for the family's tensors that are computed, or are inputs."""
    half, ranges = 1 << bits - 1, {}
    for name, node in sources.items():
        room = WIDE_HEADROOM if bits == 16 else 1.0
        low, high = statistics[name].low * room, statistics[name].high * room
        if node and node.activation:
            low, high = low.clip(min(node.activation.low, 0)), high.clip(max=max(node.activation.high, 0))
        ranges[name] = (low, high)
    lowest, highest = (
        min(low.min() for low, _ in ranges.values()),
        max(high.max() for _, high in ranges.values()),
    )
    zero = round(-lowest / ((highest - lowest) or 1) * (2 * half - 1)) - half
    zero = min(max(zero, -half + (lowest < 0)), half - 1 - (highest > 0))
    scales = {name: covering_scale(*span, zero, half) for name, span in ranges.items()}
    widest = max(scale.max() for scale in scales.values()) or 1 / half

    grids = {}
    for name, node in sources.items():
        own = scales[name].clip(widest * NARROWEST)
        scale = np.full_like(own, widest if power is None else own.max())
        # A clamp is one integer for all channels, so it must be zero, or lie beyond the top of each.
        clamp = node.activation if node and node.activation else None
        free = not clamp or (clamp.low in (0, -math.inf) and (clamp.high == math.inf or zero == -half))
        if power and free and node and isinstance(node.op, ops.Conv):
            scale *= (own / scale) ** power
        grids[name] = Grid(bits, scale, np.full(len(scale), float(zero)))
    return grids


def choose_grids(
    graph: Graph, statistics: Mapping[str, Statistics], fixed: Mapping[str, Grid], wide: Collection[str]
) -> dict[str, Grid]:
    """`fixed` has the grids of pictures; a family with a tensor in `wide` gets 16 bits."""
    makers, readers = {node.output: node for node in graph.nodes}, graph.consumers()
    grids = dict(fixed)
    for family in set(families(graph).values()):
        sources = {
            name: makers.get(name)
            for name in sorted(family)
            if name not in makers or not ops.only_moves(makers[name].op)
        }
        if any(node and isinstance(node.op, ops.ArgMax) for node in sources.values()):
            grids |= {
                name: Grid(8, np.ones(graph.shapes[name][0]), np.full(graph.shapes[name][0], -128.0))
                for name in sources
            }
        elif family.isdisjoint(fixed):
            power = equalising([node for name in family for node in readers[name]])
            grids |= family_grids(sources, statistics, 8 if family.isdisjoint(wide) else 16, power)
    for node in graph.nodes:
        if ops.only_moves(node.op):
            parts = [grids[name] for name in node.inputs]
            joined = Grid(
                parts[0].bits,
                np.concatenate([g.scale for g in parts]),
                np.concatenate([g.zero for g in parts]),
            )
            picks = node.op.channels if isinstance(node.op, ops.Gather) else np.arange(graph.shapes[node.output][0])
            grids[node.output] = joined.take(picks)
    return grids
