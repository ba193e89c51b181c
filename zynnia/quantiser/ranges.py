"""The range of real values that each tensor must hold, for each channel."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.quantiser.statistics import Statistics
from zynnia.quantiser.tables import values_at

Range = tuple[np.ndarray, np.ndarray]

# Room for values beyond those seen, as a share of the range. An output gets it at both ends: a score
# that calibration never saw is the very one that matters. Sixteen bits can spare it anywhere.
OUTPUT_ROOM = 0.25
WIDE_ROOM = 3.0
TABLE_ROOM = 0.25  # a table has 256 segments however many bits its input has
OTHER_SIDE = 0.25  # of one side of zero, at least: nothing stops a plain convolution at zero
DEVIATIONS = 3.0  # of the samples' peaks, above their mean
PEAK_LIMITS = (0.7, 1.1)  # how far that may be from the highest peak seen
LEAK_REACH = {8: 256, 16: 4}  # half of how many times its range a sum may be
LAST_KNOT = 1.06  # a knot just past the last input must not saturate, or it bends the segment before it
PROBES = 4097
FLAT = 2.0**-13  # of a function's own range
BOUNDED = 8.0


def expected_peaks(peaks: np.ndarray, drive: np.ndarray, may_clip: bool) -> np.ndarray:
    """Each channel's largest value on samples to come, from those of the samples seen.

    One freak sample does not set the tensor's peak. And a channel that was quiet may be waiting for
    something that no sample showed, so each is expected to peak as far over its drive as any did.
    """
    seen, by_sample = peaks.max(0), peaks.max(1)
    least, most = PEAK_LIMITS if may_clip else (1, 1)
    top = np.clip(by_sample.mean() + DEVIATIONS * by_sample.std(), least * seen.max(), most * seen.max())
    ratio = np.divide(seen, drive, out=np.zeros_like(seen), where=drive > 0).max()
    return (ratio * drive * max(1, top / (seen.max() or 1))).clip(max=top)


def probe(op: ops.Function, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    points = np.linspace(low, high, PROBES)
    return points, values_at(op, points)


def trim_flat_ends(span: Range, functions: list[ops.Function]) -> Range:
    """Values past which every reader gives the same result, as hard-swish does below -3, may as well saturate."""
    low, high = 0.0, 0.0
    for function in functions:
        points, values = probe(function, span[0].min(), span[1].max())
        tolerance = FLAT * min(np.ptp(values), BOUNDED)
        rising, falling = (np.abs(values - end) > tolerance for end in (values[0], values[-1]))
        low = min(low, points[max(rising.argmax() - 1, 0)])
        high = max(high, points[-max(falling[::-1].argmax(), 1)])
    return span[0].clip(low), span[1].clip(max=high)


def final_readers(graph: Graph) -> dict[str, list[ops.Op | None]]:
    """The operators that use each tensor's values, however those are moved first. None is the host."""
    readers: dict[str, list[ops.Op | None]] = {name: [] for name in graph.shapes}
    for port in graph.outputs:
        readers[port.tensor].append(None)
    for node in reversed(graph.nodes):
        for name in node.inputs:
            passed_on = readers[node.output] if ops.only_moves(node.op) else [node.op]
            readers[name] = list({id(op): op for op in (*readers[name], *passed_on)}.values())
    return readers


def exposed_tensors(graph: Graph) -> set[str]:
    """The outputs, and what becomes one without being mixed with other values."""
    exposed = {port.tensor for port in graph.outputs}
    for node in reversed(graph.nodes):
        if node.output in exposed and (ops.only_moves(node.op) or isinstance(node.op, ops.Function | ops.ArgMax)):
            exposed.update(node.inputs)
    return exposed


def leak_floor(node: Node, seen: Statistics, wide: bool) -> np.ndarray | float:
    """The output stage saturates a sum before it applies a small slope, so the range must not be far narrower."""
    if node.activation is None or (slopes := node.activation.slopes) is None:
        return 0.0
    deepest = np.divide(-seen.lows.min(0), slopes, out=np.zeros(len(slopes)), where=slopes > 0)
    return deepest / LEAK_REACH[16 if wide else 8]


def within_reach(span: Range, node: Node, source: Range, exposed: bool) -> Range:
    """No more than the node can give. A final sigmoid or its like gets all of that."""
    lowest, highest = (node.activation.low, node.activation.high) if node.activation else (-np.inf, np.inf)
    if isinstance(node.op, ops.Function):
        _, values = probe(node.op, source[0].min() * LAST_KNOT, source[1].max() * LAST_KNOT)
        lowest, highest = values.min(), values.max()
        if exposed and np.abs(probe(node.op, -1e4, 1e4)[1]).max() <= BOUNDED:
            span = (span[0] - np.inf, span[1] + np.inf)
    elif isinstance(node.op, ops.AvgPool | ops.Resize | ops.MaxPool) and not node.activation:
        lowest, highest = source[0].min(), source[1].max()
    return span[0].clip(min(lowest, 0)), span[1].clip(max=max(highest, 0))


def choose_ranges(
    graph: Graph, statistics: Mapping[str, Statistics], wide: Collection[str] = (), tabled: Collection[str] = ()
) -> dict[str, Range]:
    """`wide` tensors have 16 bits, and `tabled` ones share their grid with a table's input."""
    makers, readers = graph.makers(), final_readers(graph)
    exposed, ranges = exposed_tensors(graph), dict[str, Range]()
    for name in (*(port.tensor for port in graph.inputs), *makers):
        seen = statistics[name]
        low, high = seen.lows.min(0), seen.highs.max(0)
        if name in makers:
            may_clip = name not in exposed and name not in wide
            low, high = (
                sign * expected_peaks(sign * x, seen.drive, may_clip) for sign, x in ((-1, seen.lows), (1, seen.highs))
            )
        if name in makers and isinstance(makers[name].op, ops.Conv) and not makers[name].activation:
            low, high = np.minimum(low, -high * OTHER_SIDE), np.maximum(high, -low * OTHER_SIDE)
        tables = [op for op in readers[name] if isinstance(op, ops.Function)]
        if name in exposed:
            low, high = low - (high - low) * OUTPUT_ROOM, high + (high - low) * OUTPUT_ROOM
        if name in wide:
            low, high = (edge * (1 + (TABLE_ROOM if name in tabled else WIDE_ROOM)) for edge in (low, high))
        ranges[name] = (low, high)
        if node := makers.get(name):
            ranges[name] = (low, np.maximum(high, leak_floor(node, seen, name in wide)))
            ranges[name] = within_reach(ranges[name], node, ranges[node.inputs[0]], name in exposed)
        if node and len(tables) == len(readers[name]):
            ranges[name] = trim_flat_ends(ranges[name], tables)
    return ranges
