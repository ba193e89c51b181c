"""How far a quantised graph strays from the float model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch

from zynnia.errors import ModelError
from zynnia.golden import model as golden
from zynnia.ir import ops
from zynnia.ir.graph import Graph
from zynnia.quantiser import float_model
from zynnia.quantiser.ranges import final_readers

LEAST_SPREAD = 0.1  # of an output's RMS value, for one that hardly varies
LEAST_SCORE = 0.5  # scores that are all near zero are measured against one of this size in each frame
LAYER_SAMPLES = 4

Samples = Mapping[str, np.ndarray]
Trace = Callable[[Graph, Samples], Iterator[tuple[str, np.ndarray]]]


def spread(values: np.ndarray) -> float:
    """The size of what varies, which is what an error competes with: an offset in all logits says nothing."""
    values = values.astype(np.float64)
    return float(max(np.linalg.norm(values - values.mean()), LEAST_SPREAD * np.linalg.norm(values))) or 1.0


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """RMS error over spread, for frames along the first axis. A wrong class number counts as an error of 1."""
    if expected.dtype.kind == "b" or expected.dtype.name in ("int32", "int64"):
        return float((actual != expected).mean() ** 0.5)
    usable, size = np.isfinite(expected), 0.0
    if expected.min() >= 0 and expected.max() <= 1:
        size = max(float(np.linalg.norm(expected.astype(np.float64))), LEAST_SCORE * len(expected) ** 0.5)
    error = np.linalg.norm(actual[usable].astype(np.float64) - expected[usable]) / (size or spread(expected[usable]))
    return float(np.nan_to_num(error, nan=np.inf))


def output_error(actual: Sequence[Sequence[np.ndarray]], expected: Sequence[Sequence[np.ndarray]]) -> float:
    """The worst of a model's outputs, from each frame's list of them."""
    ours, theirs = ([np.stack(output) for output in zip(*frames, strict=True)] for frames in (actual, expected))
    if (shapes := [x.shape[1:] for x in ours]) != (wanted := [x.shape[1:] for x in theirs]):
        raise ModelError(f"the model's outputs for one frame are {wanted}, not {shapes}: export it with a batch of one")
    return max(map(relative_error, ours, theirs))


def float_trace(graph: Graph, batch: Samples) -> Iterator[tuple[str, np.ndarray]]:
    tensors = float_model.trace(graph, {name: torch.tensor(values) for name, values in batch.items()})
    return ((name, values.numpy()) for name, values in tensors)


def quantised_trace(graph: Graph, batch: Samples) -> Iterator[tuple[str, np.ndarray]]:
    return golden.trace(graph, {name: graph.grids[name].quantise(values) for name, values in batch.items()})


class Check:
    """Measures on held-back samples: the model's outputs against onnxruntime's, and the engine's before the tail.

    A softmax that is sure of itself would hide a great deal of error in its input.
    """

    def __init__(self, graph: Graph, samples: Samples, reference: Sequence[Sequence[np.ndarray]]) -> None:
        self.graph, self.samples, self.reference = graph, samples, reference
        classes = {node.output for node in graph.nodes if isinstance(node.op, ops.ArgMax)}
        # A stated grid is part of the model, and the float graph does not round to it.
        self._watched = {port.tensor for port in graph.outputs} - set(graph.grids) - classes if graph.tail else set()
        self._expected = self._outputs(graph, float_trace) if self._watched else {}

    def _outputs(self, graph: Graph, trace: Trace) -> dict[str, np.ndarray]:
        parts: dict[str, list[np.ndarray]] = {port.tensor: [] for port in graph.outputs}
        for batch in float_model.batches(graph, self.samples):
            for name, values in trace(graph, batch):
                if name in parts:
                    parts[name].append(values)
        return {name: np.concatenate(values) for name, values in parts.items()}

    def _at_outputs(self, tensors: Mapping[str, np.ndarray]) -> float:
        frames = (dict(zip(tensors, frame, strict=True)) for frame in zip(*tensors.values(), strict=True))
        return output_error([self.graph.model_outputs(frame) for frame in frames], self.reference)

    def error(self, quantised: Graph) -> float:
        integers = self._outputs(quantised, quantised_trace)
        tensors = {name: quantised.grids[name].dequantise(values) for name, values in integers.items()}
        before_tail = (relative_error(tensors[name], self._expected[name]) for name in self._watched)
        return max([self._at_outputs(tensors), *before_tail])

    def own_noise(self) -> float:
        """How far a model that came quantised is from itself without its rounding.

        One tie that rounds the other way changes all the rounding after it, so no two runtimes agree much better.
        """
        rounds = any(node.output in self.graph.grids for node in self.graph.nodes)
        return self._at_outputs(self._outputs(self.graph, float_trace)) if rounds else 0.0

    def layer_errors(self, quantised: Graph) -> dict[str, float]:
        """Each tensor's error, with all that came before it."""
        batch = {
            name: values[:LAYER_SAMPLES] for name, values in next(float_model.batches(self.graph, self.samples)).items()
        }
        shared = (item for item in quantised_trace(quantised, batch) if item[0] in self.graph.shapes)
        errors, readers = {}, final_readers(self.graph)
        for (name, expected), (_, integers) in zip(float_trace(self.graph, batch), shared, strict=True):
            grid = quantised.grids[name]
            if readers[name] and all(isinstance(op, ops.Function) for op in readers[name]):
                expected = expected.clip(grid.span[0][0], grid.span[1][0])  # saturation that no reader notices
            errors[name] = float(np.linalg.norm(grid.dequantise(integers) - expected) / spread(expected))
        return errors
