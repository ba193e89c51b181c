"""On random graphs, the RTL equals golden under random memory stalls, and golden tracks the float model."""

import numpy as np
import onnxruntime
import pytest

import zynnia
from tests.engine.random_graphs import RandomModel
from zynnia.analysis.compare import check_against_golden
from zynnia.hardware.devices import DEVICES
from zynnia.runtime.driver import Driver
from zynnia.runtime.simulator.backend import MemoryModel, Simulator
from zynnia.scheduler.program import schedule

QUICK = [*range(60), 133]  # in that one, a later layer takes over the words of a resident output
SEEDS = [seed if seed in QUICK else pytest.param(seed, marks=pytest.mark.long) for seed in range(500)]
TOLERANCE = {8: 0.03, 16: 0.001}  # RMS error, over the output's largest value


def compile_mixed(model, samples, device):
    """Asks for a little less error than 8 bits give, so that some layers get 16."""
    doubled = [np.repeat(x, 2, 0) for x in samples]  # what is held back is then within the calibrated range
    narrow = zynnia.compile(model, doubled, device, precision=8, max_error=1e9)
    try:
        return zynnia.compile(model, doubled, device, max_error=0.6 * narrow.error)
    except zynnia.AccuracyError:
        return narrow


def assert_tracks_float(network, case, model, frame, tolerance):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [*case.outputs, *case.masks]
    expected = dict(zip(names, session.run(names, dict(zip(case.inputs, frame, strict=True))), strict=True))
    outputs = network.run(frame).outputs
    for name, actual in zip(case.outputs, outputs, strict=False):
        assert actual.shape == expected[name].shape
        error = np.sqrt(np.mean((actual - expected[name]) ** 2))
        assert error <= tolerance * max(np.abs(expected[name]).max(), 1), f"{name} strays from float by {error}"
    for name in case.masks:  # a near tie may go either way, but the chosen class must be as good as the best
        scores = expected[case.nodes[-1].input[0]]
        chosen = np.take_along_axis(scores, outputs[-1].astype(int), 1)
        assert outputs[-1].shape == expected[name].shape
        assert np.mean(scores.max(1) - chosen) <= tolerance * max(np.abs(scores).max(), 1)


def assert_rtl_equals_golden(network, frame, seed):
    device, random = DEVICES[network.device], np.random.default_rng(seed)
    memory = MemoryModel(latency=int(random.integers(1, 60)), stall_percent=int(random.choice([0, 10, 50])), seed=seed)

    def engine_for(graph):
        # A small buffer makes small tensors go through memory in tiles, as large ones do.
        for capacity in [[], [4000], [900, 4000], [200, 900, 4000]][seed // 3 % 4]:
            try:
                return Driver(Simulator(device, memory), graph, schedule(graph, device, capacity))
            except zynnia.ModelError:
                continue
        return Driver(Simulator(device, memory), graph, schedule(graph, device))

    graph = network.graph
    tensors = {p.tensor: p.to_tensors(x, graph.shapes[p.tensor]) for p, x in zip(graph.inputs, frame, strict=True)}
    inputs = {name: graph.grids[name].quantise(x)[0] for name, x in tensors.items()}
    check_against_golden(graph, inputs, engine_for(graph).run(inputs).outputs, engine_for)


def check_random_graph(seed, device):
    case = RandomModel(seed)
    model, samples, precision = case.to_onnx(), case.samples(3), (8, "mixed", 16)[seed % 3]
    if precision == "mixed":
        network = compile_mixed(model, samples, device)
    else:
        network = zynnia.compile(model, samples, device, precision, max_error=None)
    frame = [x[:1] for x in samples]
    assert_tracks_float(network, case, model, frame, TOLERANCE.get(precision, TOLERANCE[8]))
    # Beyond the calibrated range, so that saturation is compared too.
    assert_rtl_equals_golden(network, [x * (1 + seed % 2 * 3) for x in frame], seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    check_random_graph(seed, "xc7z020")


@pytest.mark.long
@pytest.mark.parametrize("device", ["xc7z020-half", "xc7z100"])
@pytest.mark.parametrize("seed", range(1000, 1060))
def test_random_graph_on_other_devices(seed, device):
    check_random_graph(seed, device)
