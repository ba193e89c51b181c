"""The self-test's inputs, and checksums of golden's results. As a program, it records those anew."""

from __future__ import annotations

import hashlib
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zynnia.ir.graph import Graph, Port
from zynnia.network import SHIPPED, Network, load
from zynnia.runtime.engines import Golden
from zynnia.tasks.analyser import picture_reader

RECORD = Path(__file__).with_name("answers.json")
FRAMES = 3  # odd, so that each takes both of the driver's slots in turn
PATCH = 16
MOST_EXPOSED_VALUES = 4 << 20


def noise(seed: str, shape: tuple[int, ...]) -> np.ndarray:
    """The same bytes under every NumPy and on every machine."""
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(math.prod(shape)), np.uint8).reshape(shape)


def made_picture(graph: Graph, number: int) -> np.ndarray:
    """Patches of colour with grain: noise alone would look the same to a network each time."""
    channels, height, width = graph.shapes[graph.inputs[0].tensor]
    patches = noise(f"patches {number}", (height // PATCH + 1, width // PATCH + 1, channels))
    return patches.repeat(PATCH, 0).repeat(PATCH, 1)[:height, :width] ^ noise("grain", (height, width, channels)) >> 4


def inputs_for(network: Network) -> list[dict[str, np.ndarray]]:
    read = picture_reader(network)
    return [read(made_picture(network.graph, number)) for number in range(FRAMES)]


def with_layers_exposed(network: Network) -> Network:
    """Its layers as outputs, as many as surely fit in a board's memory, the smallest first."""
    graph = network.graph
    by_size = sorted(graph.nodes, key=lambda node: math.prod(graph.shapes[node.output]))
    totals = np.cumsum([math.prod(graph.shapes[node.output]) for node in by_size], dtype=np.int64)
    chosen = set(by_size[: int((totals <= MOST_EXPOSED_VALUES).sum())])
    ports = [Port(node.output, node.output, graph.shapes[node.output]) for node in graph.nodes if node in chosen]
    return replace(network, graph=replace(graph, outputs=ports, tail=None).with_nodes(graph.nodes))


def checksums(outputs: Mapping[str, np.ndarray]) -> dict[str, int]:
    return {name: zlib.crc32(values.astype("<i2").tobytes()) for name, values in outputs.items()}


def from_golden() -> dict[str, Any]:
    answers = {}
    for path in sorted(SHIPPED.glob("*.zyn")):
        inputs = inputs_for(network := load(path))
        answers[path.stem] = {
            "frames": [checksums(Golden(network.graph).run(frame).outputs) for frame in inputs],
            "layers": checksums(Golden(with_layers_exposed(network).graph).run(inputs[0]).outputs),
        }
    return answers


if __name__ == "__main__":
    RECORD.write_text(json.dumps(from_golden(), indent=1) + "\n")
