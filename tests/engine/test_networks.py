"""Whole networks on the RTL, with random weights."""

from dataclasses import replace

import numpy as np
import pytest

import zynnia
from tests.engine.checks import run_and_compare
from zynnia.analysis.compare import check_against_golden
from zynnia.analysis.profile import profile
from zynnia.ir import ops
from zynnia.runtime.engines import open_engine
from zynnia.training.networks.catalogue import random_network

QUICK = [("unet-light", 64, "xc7z020", 8), ("yolov4-cf", 64, "xc7z020", 8), ("semd", 33, "xc7z020", 8)]
LONG = [
    *(("unet-light", size, "xc7z020", 8) for size in (128, 256)),
    ("unet-light", 128, "xc7z020-half", 8),
    *(("unet-light", size, "xc7z020", 16) for size in (64, 128, 256)),
    *(("unet-light", size, "xc7z100", bits) for size in (64, 128, 256) for bits in (8, 16)),
    *((name, 320, "xc7z020", 8) for name in ("yolov4-tiny", "yolov4-cf")),
    ("semd", 512, "xc7z020", 8),
    *((name, 224, "xc7z020", 8) for name in ("mobilenet_v2", "mobilenet_v3_small", "mobilenet_v3_large")),
    *((name, 224, "xc7z020", 8) for name in ("resnet18", "shufflenet_v2_x1_0")),
]


@pytest.mark.parametrize(
    ("name", "size", "device", "bits"), [*QUICK, *(pytest.param(*case, marks=pytest.mark.long) for case in LONG)]
)
def test_network_equals_golden(name, size, device, bits):
    model, samples = random_network(name, size)
    frame = run_and_compare(zynnia.compile(model, samples, device, bits, max_error=None), samples[:1])
    assert all(len(np.unique(values)) > 20 for values in frame.outputs.values())  # else equality shows little


@pytest.mark.long
def test_a_1024_square_input_compiles():
    model, samples = random_network("unet-light", 1024)
    assert zynnia.compile(model, samples, max_error=None).program.estimated_cycles < 64 * 1_265_000


def test_a_difference_is_traced_to_its_first_layer():
    network = zynnia.load("weather")
    wrong = network.graph.nodes[6]
    assert isinstance(wrong.op, ops.Conv)
    bias = wrong.op.bias + (np.arange(len(wrong.op.bias)) == 5) * 50_000

    def faulty_engine(graph):
        nodes = [replace(node, op=replace(node.op, bias=bias)) if node is wrong else node for node in graph.nodes]
        return open_engine("sim", replace(network, graph=replace(graph, nodes=nodes)))

    (inputs,) = network.quantise(np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8))
    with pytest.raises(zynnia.EngineError, match=f"first at layer '{wrong.name}', channel 5, row 0, column 0"):
        check_against_golden(network.graph, inputs, faulty_engine(network.graph).run(inputs).outputs, faulty_engine)


def test_the_profile_accounts_for_every_cycle_and_mac():
    network = zynnia.load("weather")
    layers = profile(network, on="sim")
    assert sum(layer.cycles for layer in layers) == network.run(np.zeros((128, 128, 3), np.uint8), on="sim").cycles
    assert sum(layer.macs for layer in layers) == pytest.approx(13.3e6, rel=0.01)
    assert sum(layer.bytes_moved for layer in layers) > len(network.program.constants)
