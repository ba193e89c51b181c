"""Gives 16 bits to what needs them: the most error saved for the fewest cycles comes first."""

from __future__ import annotations

import math
from collections import Counter
from typing import Literal

import numpy as np

from zynnia.errors import AccuracyError
from zynnia.hardware.devices import DEVICES, LANES
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser.accuracy import Check
from zynnia.quantiser.calibrated import Calibrated, Rounding
from zynnia.quantiser.sensitivity import error_shares
from zynnia.quantiser.tables import gate_of

Precision = Literal["auto", 8, 16]

ARRAY = DEVICES["xc7z020"]  # costs are only compared with one another, so one device serves
AIM = 0.85  # of the limit, so that a widening that is a little too hopeful still passes
COMFORT = 0.6  # of the limit; above this, a network that passes still gets the widenings that are bargains
BARGAIN = 0.05  # of the network's cycles, for all of those together
OWN_NOISES = 1.5  # two roundings of one model differ by up to the square root of two
MOST_TRIES = 6
FEWEST_STEPS = 16  # that 8 bits must leave each channel of an output


def array_rows(op: ops.Conv) -> int:
    """The steps that the array takes for one group of outputs."""
    inputs = op.weight.shape[1] * min(op.groups, -(-ARRAY.outputs * op.groups // len(op.weight)))
    return -(-inputs // LANES) * math.prod(op.window.kernel)


def rough_cycles(graph: Graph, node: Node) -> float:
    channels, height, width = graph.shapes[node.output]
    if isinstance(node.op, ops.Conv):
        return -(-height * width // ARRAY.pixels) * -(-channels // ARRAY.outputs) * array_rows(node.op)
    return max(math.prod(graph.shapes[name]) for name in (node.output, *node.inputs)) / LANES


def widening_costs(calibrated: Calibrated) -> dict[Rounding, float]:
    """Everything that can have 16 bits, with about the cycles that this adds."""
    graph, costs = calibrated.graph, Counter[Rounding]()
    for name, family in calibrated.families.items():
        costs[Rounding(min(family))] += math.prod(graph.shapes[name]) // LANES + 1
    for node in graph.nodes:
        cycles = math.ceil(rough_cycles(graph, node))
        for family in {calibrated.families[name] for name in node.inputs}:
            costs[Rounding(min(family))] += cycles
        if isinstance(node.op, ops.Conv) and 2 * array_rows(node.op) + 2 <= ARRAY.weight_rows:
            costs[Rounding(node.output, weights=True)] = cycles + node.op.weight.size // (2 * LANES)
        if isinstance(node.op, ops.Function) and gate_of(node.op):
            costs[Rounding(node.output, weights=True)] = 2 * cycles
    return dict(costs)


def coarse_outputs(calibrated: Calibrated, narrow: Graph) -> set[Rounding]:
    """Outputs that 8 bits cannot serve, however small their RMS error.

    They rank more classes than they have levels, or hold small quantities beside large ones.
    """
    coarse = set()
    for name in {port.tensor for port in narrow.outputs}:
        seen, (channels, *size) = calibrated.statistics[name], narrow.shapes[name]
        steps = (seen.highs.max(0) - seen.lows.min(0)) / narrow.grids[name].scale
        if (channels > 256 and size == [1, 1]) or (steps[steps > 0] < FEWEST_STEPS).any():
            coarse.add(Rounding(name))
    return coarse


def refusal(graph: Graph, shares: dict[Rounding, float], error: float, limit: float, precision: Precision) -> str:
    labels = {node.output: node.name for node in graph.nodes}
    worst = ", ".join(list(dict.fromkeys(labels.get(item.tensor, item.tensor) for item in shares))[:3])
    remedy = (
        "Use --precision auto"
        if precision == 8
        else "Even 16 bits do not help, so the held-back samples go beyond the others: calibrate on more samples, "
        "like those it will meet, and check the preprocessing"
    )
    return (
        f"the quantised network differs from the float model by {error:.1%} on held-back samples, over the limit "
        f"of {limit:.1%}. The most sensitive layers are {worst}. {remedy}; or raise --max-error."
    )


def quantise(
    calibrated: Calibrated, precision: Precision, check: Check | None, limit: float
) -> tuple[Graph, float | None]:
    """The quantised graph, and its error if there is a check."""
    costs, stated = widening_costs(calibrated), 16 if precision == 16 or (precision == "auto" and check) else 8
    wide = set(costs) if precision == 16 else set()
    quantised = calibrated.quantised(wide, stated)
    if check is None:
        return quantised, None
    if precision == "auto" and (wide := coarse_outputs(calibrated, quantised)):
        quantised = calibrated.quantised(wide, stated)
    error, limit = check.error(quantised), max(limit, OWN_NOISES * check.own_noise())
    if error <= limit * (COMFORT if precision == "auto" else 1):
        return quantised, error

    shares = error_shares(calibrated, quantised if precision != 16 else calibrated.quantised())
    queue = sorted((item for item in shares if item in costs), key=lambda item: -shares[item] / costs[item])
    budget = BARGAIN * sum(rough_cycles(calibrated.graph, node) for node in calibrated.graph.nodes)
    bargains = int((np.cumsum([costs[item] for item in queue]) <= budget).sum())
    for tries in range(MOST_TRIES + 1) if precision == "auto" else ():
        left = np.cumsum([shares[item] for item in queue[::-1]])[::-1]  # if all before each were widened
        needed = int((left > left[:1] * (AIM * limit / error) ** 2).sum()) if error > limit else 0
        count, bargains = max(needed, bargains), 0
        last = error > limit and (tries == MOST_TRIES or not 0 < count < len(queue))
        if not count and not last:
            break
        wide, queue = set(costs) if last else wide | set(queue[:count]), queue[count:]
        if (error := check.error(quantised := calibrated.quantised(wide, stated))) <= limit or last:
            break
    if error > limit:
        raise AccuracyError(refusal(calibrated.graph, shares, error, limit, precision))
    return quantised, error
