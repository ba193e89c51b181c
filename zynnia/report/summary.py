"""A network in a few lines of text."""

from __future__ import annotations

import timeit
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from zynnia.hardware.devices import find_device
from zynnia.ir import ops
from zynnia.ir.graph import Graph, Node
from zynnia.network import Network
from zynnia.tasks.kinds import task_fields


def by(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def bits_of(graph: Graph, node: Node) -> tuple[int, ...]:
    """Of its input, its weights if it has any, and its output."""
    weights = [node.op.weight.itemsize * 8] if isinstance(node.op, ops.Conv) else []
    return max(graph.grids[name].bits for name in node.inputs), *weights, graph.grids[node.output].bits


def preprocessing(network: Network) -> str:
    steps, channels = network.preprocess, network.graph.shapes[network.graph.inputs[0].tensor][0]
    mean, std = (",".join(f"{value:.4g}" for value in values) for values in (steps.mean, steps.std))
    formula = "pixel / 255" if (mean, std) == ("0", "1") else f"(pixel / 255 - {mean}) / {std}"
    if (
        len(steps.std) == len(steps.mean) == 1
        and np.isclose(steps.std[0] * 255, round(steps.std[0] * 255))
        and std != "1"
    ):
        formula = f"(pixel - {steps.mean[0] * 255:.4g}) / {steps.std[0] * 255:.4g}".replace("(pixel - 0) / 1", "pixel")
    return f"{'grey' if channels == 1 else steps.colours.upper()}, {steps.resize}, {formula}"


def host_work(network: Network) -> str:
    """The nodes that run on the host, and how long all its work on the outputs takes on this machine."""
    graph = network.graph
    if not graph.tail or not graph.tail.steps:
        return "no nodes"
    seconds = min(timeit.repeat(network.blank_outputs, number=1, repeat=3))
    kinds, costs = {step.node: step.kind for step in graph.tail.steps}, graph.tail.costs()
    nodes = ", ".join(f"{kinds[node]} {node!r} ({values:,} values)" for node, values in costs.items())
    return f"{seconds * 1e3:.2f} ms a frame on this machine, for {nodes}"


def summary(network: Network, simulated_cycles: int | None = None) -> dict[str, str]:
    graph, device = network.graph, find_device(network.device)
    cycles = simulated_cycles or network.program.estimated_cycles
    layers, wide = ({n.name for n in graph.nodes if max(bits_of(graph, n)) >= bits} for bits in (8, 16))
    lines = {"inputs": ", ".join(f"{port.name} {by(port.shape)} {port.dtype}" for port in graph.inputs)}
    if network.takes_pictures and graph.shapes[graph.inputs[0].tensor][0] <= 4:
        lines["pictures"] = preprocessing(network)
    outputs = (f"{name} {by(y.shape)}" for name, y in zip(graph.output_names, network.blank_outputs(), strict=True))
    return lines | {
        "outputs": ", ".join(outputs) + (f"; {len(network.labels)} labels" if network.labels else ""),
        "engine": f"{len(layers)} layers on the {device.name}, {len(wide) or 'none'} with 16 bits",
        "host": host_work(network),
        "error": "not checked" if network.error is None else f"{network.error:.1%} from float, on held-back samples",
        "speed": f"{cycles:,} cycles ({'simulated' if simulated_cycles else 'estimated'}), "
        f"{device.clock_mhz * 1e6 / cycles:,.1f} frames a second at an assumed {device.clock_mhz} MHz",
    }


def figures(network: Network, simulated_cycles: int | None = None) -> dict[str, Any]:
    """The summary, for --json."""
    graph, device = network.graph, find_device(network.device)
    cycles = simulated_cycles or network.program.estimated_cycles
    return {
        "device": device.name,
        "inputs": [{"name": port.name, "shape": port.shape, "dtype": port.dtype} for port in graph.inputs],
        "outputs": graph.output_names,
        "labels": network.labels,
        "preprocess": asdict(network.preprocess) if network.takes_pictures else None,
        "task": task_fields(network.task) if network.task else None,
        "host_nodes": list(graph.tail.costs()) if graph.tail else [],
        "error": network.error,
        "cycles": cycles,
        "cycles_are": "simulated" if simulated_cycles else "estimated",
        "assumed_mhz": device.clock_mhz,
    }


def as_text(lines: dict[str, str]) -> str:
    return "\n".join(f"  {name:<9}{text}" for name, text in lines.items())
