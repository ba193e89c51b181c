"""The benchmark networks, their targets, and what others have published for them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

import zynnia
from zynnia.ir import ops
from zynnia.ir.graph import Graph
from zynnia.scheduler.balance import is_depthwise
from zynnia.training.networks.catalogue import random_network

DENSE_SLACK, GROUPED_SLACK = 1.3, 2.2  # over the bound, for networks that have no target of their own


@dataclass(frozen=True)
class Benchmark:
    name: str
    device: str = "xc7z020"
    most_cycles: int | None = None
    least_rate: int | None = None  # MAC a cycle
    published: str = ""

    def build(self) -> tuple[zynnia.Network, np.ndarray]:
        """Weather-Net is the shipped file. The others have random weights, on which no cycle depends."""
        if self.name == "weather-net":
            pixels = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
            return replace(zynnia.load("weather"), device=self.device), pixels
        if self.name.startswith("conv3x3-"):
            torch.manual_seed(0)
            channels = int(self.name.removeprefix("conv3x3-"))
            model: torch.nn.Module = torch.nn.Conv2d(channels, channels, 3, padding=1)
            samples = torch.randn(2, channels, 32, 32).numpy()
        else:
            model, samples = random_network(self.name)
        return zynnia.compile(model, samples, self.device, max_error=None), samples[:1]

    def target(self, graph: Graph) -> int:
        if self.most_cycles or self.least_rate:
            return self.most_cycles or macs(graph) // (self.least_rate or 1)
        convs = [node.op for node in graph.nodes if isinstance(node.op, ops.Conv) and not is_scaling(node.op)]
        return round(bound(graph) * (GROUPED_SLACK if any(op.groups > 1 for op in convs) else DENSE_SLACK))


BENCHMARKS = [
    Benchmark("conv3x3-32", most_cycles=69_760 // 2),  # half of NNgen's
    Benchmark("conv3x3-64", least_rate=600),
    Benchmark("weather-net", most_cycles=62_000, published="paper 926k; DPU B4096 124k"),
    Benchmark("mobilenet_v2", most_cycles=900_000, published="DPU B4096 891k"),
    Benchmark("unet-light", most_cycles=1_265_000, published="DPU B1152 488 MAC/cycle"),
    Benchmark("resnet18", most_cycles=2_800_000, published="VTA 37M"),
    Benchmark("yolov4-tiny", least_rate=650, published="DPU B1152 488 MAC/cycle (YOLOv3)"),
    Benchmark("yolov4-cf", least_rate=650, published="DPU B1152 488 MAC/cycle (YOLOv3)"),
    Benchmark("semd", least_rate=600, published="DPU B4096 735 MAC/cycle (DeepLabV3+)"),
    Benchmark("unet-light", "xc7z100", most_cycles=279_000, published="DPU B4096 1,588 MAC/cycle (U-Net)"),
]


def is_scaling(op: ops.Conv) -> bool:
    """A batch norm that stands alone. PyTorch's counter gives it no MACs."""
    return is_depthwise(op) and op.window.kernel == (1, 1)


def layer_costs(graph: Graph) -> list[tuple[int, int]]:
    """Each convolution's MACs and weights."""
    convs = [(node, node.op) for node in graph.nodes if isinstance(node.op, ops.Conv)]
    return [(graph.macs(node), op.weight.size) for node, op in convs if not is_scaling(op)]


def macs(graph: Graph) -> int:
    return sum(count for count, _ in layer_costs(graph))


def bound(graph: Graph) -> float:
    """The fewest cycles on an array of 768 MACs and a bus of 16 bytes."""
    edges = sum(math.prod(graph.shapes[port.tensor]) for port in [*graph.inputs, *graph.outputs])
    return sum(max(count / 768, weights / 16) for count, weights in layer_costs(graph)) + edges / 16
