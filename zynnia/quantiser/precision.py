"""Quantises a graph, with 16 bits where 8 would stray too far from the float model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from zynnia.errors import AccuracyError
from zynnia.golden.model import run_graph
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Grid, Node
from zynnia.quantiser.float_model import batches
from zynnia.quantiser.grids import choose_grids
from zynnia.quantiser.integers import to_integers
from zynnia.quantiser.sensitivity import Source, error_shares
from zynnia.quantiser.statistics import measure

Precision = Literal["auto", 8, 16]
SHARES_TO_WIDEN = (0.5, 0.75, 0.9, 0.97)  # of the error, before everything is tried


def normalise_pictures(graph: Graph, pictures: Collection[str]) -> Graph:
    """Only a convolution can take a zero point for each channel, so any other reader gets one in front."""
    graph = graph.with_nodes(graph.nodes)
    for name in pictures:
        direct = [node for node in graph.nodes if name in node.inputs and not isinstance(node.op, ops.Conv)]
        if direct:
            ones, plain = (
                np.ones(graph.shapes[name][0], np.float32),
                graph.add_tensor(name, graph.shapes[name]),
            )
            moved = {
                node: replace(node, inputs=tuple(plain if n == name else n for n in node.inputs)) for node in direct
            }
            front = Node(name, ops.channelwise(ones, 0 * ones), (name,), plain)
            graph = graph.with_nodes([front, *(moved.get(node, node) for node in graph.nodes)])
    return graph


def output_error(graph: Graph, samples: Mapping[str, np.ndarray], reference: list[np.ndarray]) -> float:
    """The worst output's RMS error over its RMS value; for an arg-max, the share of wrong elements."""
    results = [
        run_graph(graph, {name: graph.grids[name].quantise(values) for name, values in batch.items()})
        for batch in batches(graph, samples)
    ]
    classes = {node.output for node in graph.nodes if isinstance(node.op, ops.ArgMax)}
    errors = []
    for port, expected in zip(graph.outputs, reference, strict=True):
        frames = graph.grids[port.tensor].dequantise(np.concatenate([result[port.tensor] for result in results]))
        difference = np.stack([port.from_tensor(frame) for frame in frames]).ravel() - expected.ravel().astype(
            np.float64
        )
        size = np.linalg.norm(expected.astype(np.float64)) or 1.0
        errors.append((difference != 0).mean() if port.tensor in classes else np.linalg.norm(difference) / size)
    return float(max(errors))


def quantise(
    graph: Graph,
    samples: Mapping[str, np.ndarray],
    pictures: Mapping[str, Grid],
    precision: Precision,
    max_error: float | None,
    error_of: Callable[[Graph], float],
) -> tuple[Graph, float | None]:
    """The quantised graph, and its error unless the check is off."""
    graph = normalise_pictures(graph, pictures)
    statistics = measure(graph, samples)
    everything = [(name, weights) for name in graph.shapes for weights in (False, True)]

    def build(wide: Collection[Source]) -> Graph:
        grids = choose_grids(graph, statistics, pictures, {name for name, weights in wide if not weights})
        return to_integers(graph, grids, statistics, {name for name, weights in wide if weights})

    quantised = build(everything if precision == 16 else ())
    if max_error is None:
        return quantised, None
    if (error := error_of(quantised)) <= max_error:
        return quantised, error

    shares = error_shares(graph, build(()), samples)
    if precision == "auto":
        counts = np.searchsorted(np.cumsum(list(shares.values())), SHARES_TO_WIDEN) + 1
        for wide in [*(list(shares)[:count] for count in np.unique(counts)), everything]:
            if (error := error_of(quantised := build(wide))) <= max_error:
                return quantised, error
    labels = {node.output: node.name for node in graph.nodes}
    worst = ", ".join(list(dict.fromkeys(labels.get(name, name) for name, _ in shares))[:3])
    remedy = "Use --precision auto" if precision == 8 else "Calibrate on more samples, like those it will meet"
    raise AccuracyError(
        f"the quantised network differs from the float model by {error:.1%} on held-back samples, over the limit "
        f"of {max_error:.1%}. The most sensitive layers are {worst}. {remedy}, or raise --max-error."
    )
