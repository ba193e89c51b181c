"""Yosys reads some Verilog differently from the simulators. This finds that in seconds, without synthesis.

A size cast of something wider keeps the wider width when it has an operator and is inside a concatenation.
"""

import pytest

from ci.synth import yosys
from tb.run import build_icarus, run_tests
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import TOP, write_sources


@pytest.mark.parametrize(
    "device", [name if name == "xc7z020" else pytest.param(name, marks=pytest.mark.long) for name in DEVICES]
)
def test_the_engine_as_yosys_reads_it_equals_golden(device, tmp_path):
    sources = " ".join(f'"{path}"' for path in write_sources(DEVICES[device], tmp_path))
    script = f"read_verilog -sv {sources}; hierarchy -top {TOP}; proc; opt_clean; write_verilog -noattr engine.v"
    yosys(script, tmp_path / "yosys.log")
    build_icarus(TOP, [tmp_path / "engine.v"], {}, tmp_path, False)
    assert run_tests("engine", "icarus", 1, device, tmp_path, only="equals_golden")
