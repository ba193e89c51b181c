"""Cycle counts are exact, so any that gets worse fails. When one gets better, lower it here."""

import pytest

from ci.benchmarks import Benchmark
from tests.engine.checks import run_and_compare

MOST_CYCLES = {"conv3x3-64": 51_845, "weather-net": 40_361, "mobilenet_v2": 681_343, "unet-light": 1_240_518}


@pytest.mark.parametrize("name", MOST_CYCLES)
def test_cycles_are_no_worse_and_the_estimate_is_close(name):
    network, x = Benchmark(name).build()
    cycles = run_and_compare(network, x).cycles
    assert cycles <= MOST_CYCLES[name]
    assert network.program.estimated_cycles == pytest.approx(cycles, rel=0.05)
