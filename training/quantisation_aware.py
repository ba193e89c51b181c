"""Fine-tunes a trained model through the engine's own 8-bit rounding, so that it needs no 16-bit layers.

What trains is the imported graph, with its batch norms folded and on the very grids that it will
run on. A copy of the module with rounding added would learn to bear some other rounding.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zynnia.calibration import Calibration
from zynnia.compiler import import_model
from zynnia.errors import ModelError
from zynnia.hardware.devices import find_device
from zynnia.importer.source import Model
from zynnia.ir import ops
from zynnia.ir.graph import Grid, Node
from zynnia.network import Network
from zynnia.quantiser.calibrated import Calibrated
from zynnia.quantiser.float_model import activate, run_op
from zynnia.quantiser.integers import WEIGHT_LIMITS, per_input

STEPS = WEIGHT_LIMITS[8]


def rounded(values: Tensor) -> Tensor:
    """The gradient passes straight through."""
    return values + (values.round() - values).detach()


def on_grid(values: Tensor, grid: Grid) -> Tensor:
    scale, zero = (values.new_tensor(part).view(-1, 1, 1) for part in (grid.scale, grid.zero))
    return (rounded(values / scale + zero).clamp(*grid.limits) - zero) * scale


class TunedConv(nn.Module):
    """Its parameters are shares of their full range, so that one learning rate suits every layer."""

    weight_range: Tensor
    bias_range: Tensor

    def __init__(self, op: ops.Conv, source: Grid, result: Grid) -> None:
        super().__init__()
        steps = per_input(op, source.scale)[..., None, None]
        largest = np.abs(op.weight * steps).max((1, 2, 3), keepdims=True).clip(1e-30)
        self.register_buffer("weight_range", torch.tensor(largest / steps, dtype=torch.float32))
        self.register_buffer("bias_range", torch.tensor(result.scale * STEPS, dtype=torch.float32))
        self.weight = nn.Parameter(torch.tensor(op.weight, dtype=torch.float32) / self.weight_range)
        self.bias = nn.Parameter(torch.tensor(op.bias, dtype=torch.float32) / self.bias_range)

    def forward(self) -> tuple[Any, Any]:
        step = self.weight.detach().abs().amax((1, 2, 3), keepdim=True).clamp(1e-12) / STEPS
        return rounded(self.weight / step) * step * self.weight_range, self.bias * self.bias_range


class QuantisationAware(nn.Module):
    """Takes and gives what the model does. Train it as any module, then call `network`.

    The arguments are those of `zynnia.compile`.
    """

    def __init__(self, model: Model, calibration: Calibration, **options: Any) -> None:
        super().__init__()
        self.imported = import_model(model, calibration, **options)
        calibrated = Calibrated(self.imported.graph, self.imported.tensors())
        self.graph = graph = replace(calibrated.graph, grids=calibrated.quantised().grids)
        if graph.tail or any(isinstance(node.op, ops.ArgMax) for node in graph.nodes):
            raise ModelError("fine-tuning needs a model that ends at its logits: leave out its softmax or decoding")
        convs = [(node, node.op) for node in graph.nodes if isinstance(node.op, ops.Conv)]
        self.convs = nn.ModuleList(TunedConv(op, graph.grids[n.inputs[0]], graph.grids[n.output]) for n, op in convs)
        self.places = {node.output: place for place, (node, _) in enumerate(convs)}

    def current(self, node: Node) -> ops.Op:
        if not isinstance(node.op, ops.Conv):
            return node.op
        weight, bias = self.convs[self.places[node.output]]()
        return replace(node.op, weight=weight, bias=bias)

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        graph = self.graph

        def run_node(node: Node, operands: list[Tensor]) -> Tensor:
            values = activate(run_op(self.current(node), operands, graph.shapes[node.output][1:]), node.activation)
            return values if ops.only_moves(node.op) else on_grid(values, graph.grids[node.output])

        given = {}
        for port, x in zip(graph.inputs, inputs, strict=True):
            tensors = port.to_tensors(x.numpy(force=True), graph.shapes[port.tensor])
            given[port.tensor] = on_grid(torch.tensor(tensors, device=x.device), graph.grids[port.tensor])
        wanted = {port.tensor for port in graph.outputs}
        results = {name: values for name, values in graph.run(given, run_node) if name in wanted}
        outputs = tuple(
            results[port.tensor].permute(0, *(axis + 1 for axis in port.axes)).reshape(-1, *port.shape[1:])
            for port in graph.outputs
        )
        return outputs[0] if len(outputs) == 1 else outputs

    def network(self, device: str = "xc7z020") -> Network:
        """All in 8 bits. Its accuracy is for the caller to score, since it no longer aims at the float model."""
        nodes = []
        for node in self.graph.nodes:
            if isinstance(node.op, ops.Conv):
                weight, bias = (part.numpy(force=True) for part in self.convs[self.places[node.output]]())
                node = replace(node, op=replace(node.op, weight=weight, bias=bias))
            nodes.append(node)
        quantised = Calibrated(self.graph.with_nodes(nodes), self.imported.tensors(slice(2))).quantised()
        return self.imported.network(quantised, find_device(device).name, None, None)
