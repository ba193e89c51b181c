"""The float model in the engine's place, so that its findings come by the same steps as the network's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from zynnia.calibration import model_input
from zynnia.errors import InputError
from zynnia.importer import sizes, source
from zynnia.importer.reference import Reference
from zynnia.network import Network
from zynnia.runtime.driver import Frame
from zynnia.runtime.engines import Golden

Outputs = list[np.ndarray]


def float_runner(model: Path, network: Network) -> Callable[[np.ndarray], Outputs]:
    proto, (port,), wanted = source.read_onnx(model), network.graph.inputs, network.graph.output_names
    if [len(source.declared_shape(value)) for value in source.model_inputs(proto)] == [len(port.shape) - 1]:
        proto = source.with_batch_axis(proto)
    inputs, made = source.model_inputs(proto), {name for node in proto.graph.node for name in node.output}
    if (
        len(inputs) != 1
        or not sizes.agrees((1, *source.declared_shape(inputs[0])[1:]), port.shape)
        or set(wanted) - made
    ):
        raise InputError(f"{model} is not the model that this network was compiled from: its inputs or outputs differ")
    reference = Reference(source.ended_at(proto, wanted))
    return lambda pixels: reference.run([model_input(pixels, port, network.preprocess)])


class FloatOutputs(dict[str, np.ndarray]):
    """A frame's outputs that are already the model's own."""


class FloatNetwork(Network):
    """Takes pixels and gives floats, with no rounding on either side."""

    @classmethod
    def like(cls, network: Network) -> FloatNetwork:
        return cls(**{item.name: getattr(network, item.name) for item in fields(network)})

    def quantise(self, x: Any) -> list[dict[str, np.ndarray]]:
        tensor = self.graph.inputs[0].tensor
        return [{tensor: self.preprocess.pixels(x, self.graph.shapes[tensor])}]

    def dequantise(self, tensors: Mapping[str, np.ndarray]) -> Outputs:
        return list(tensors.values()) if isinstance(tensors, FloatOutputs) else super().dequantise(tensors)


class FloatEngine(Golden):
    def __init__(self, model: Path, network: Network) -> None:
        super().__init__(network.graph)
        self.run_model = float_runner(model, network)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        outputs = self.run_model(*inputs.values())
        return Frame(FloatOutputs((str(number), output) for number, output in enumerate(outputs)), None)
