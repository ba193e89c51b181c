"""Every bench, on both simulators."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tb.run import BENCHES, ROOT, SIMULATORS
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import HDL, modules


def run(*arguments, root=ROOT):
    command = [sys.executable, "-m", "tb.run", *arguments]
    return subprocess.run(command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("sim", SIMULATORS)
@pytest.mark.parametrize("module", BENCHES)
def test_bench(module, sim):
    result = run(module, "--sim", sim)
    assert result.returncode == 0, result.stdout


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2, 7))
@pytest.mark.parametrize("sim", SIMULATORS)
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("module", BENCHES)
def test_bench_widely(module, device, sim, seed):
    result = run(module, "--sim", sim, "--device", device, "--seed", str(seed))
    assert result.returncode == 0, result.stdout


def test_every_module_has_a_bench():
    wanted = {
        Path("tb", path.parent.relative_to(HDL.resolve()), f"{path.stem.removeprefix('zy_')}_bench.py")
        for path in modules()
    }
    assert set(BENCHES.values()) == wanted


@pytest.mark.parametrize("name", ["", "conv5x5"])
def test_an_unknown_module_lists_the_known_ones(name):
    result = run(name)
    assert result.returncode != 0
    assert all(module in result.stdout for module in BENCHES)


@pytest.fixture
def copy(tmp_path):
    copy = tmp_path / "a checkout"
    for folder in ("golden", "hdl", "tb", "training", "zynnia"):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True)
    return copy


@pytest.mark.parametrize("sim", SIMULATORS)
def test_a_broken_module_is_rebuilt_and_fails(sim, copy):
    result = run("delay", "--sim", sim, "--waves", root=copy)
    assert result.returncode == 0, result.stdout
    assert Path(re.search("Waves: (.*)", result.stdout)[1]).stat().st_size

    source = copy / "hdl" / "common" / "zy_delay.sv"
    source.write_text(source.read_text().replace("assign data_o = ", "assign data_o = ~"))
    result = run("delay", "--sim", sim, "--waves", "--seed", "7", root=copy)
    assert result.returncode != 0
    assert re.search(r"cycle \d+: data_o is 0x\w+, expected 0x\w+ .*SEED=7", result.stdout), result.stdout
    assert f"FAILED: make sim MODULE=delay SIM={sim} SEED=7 DEVICE=xc7z020 WAVES=1" in result.stdout


def test_the_guide_to_adding_a_module_works(copy):
    guide = (ROOT / "docs" / "extending.md").read_text()
    for name, text in re.findall(r"(?s)`([\w/.]+)`\n\n```\w+\n(.*?)```", guide):
        (copy / name).write_text(text)
    for sim in SIMULATORS:
        result = run("magnitude", "--sim", sim, root=copy)
        assert result.returncode == 0, result.stdout

    source = copy / "hdl" / "vector" / "zy_magnitude.sv"
    source.write_text(source.read_text().replace("8'd127", "8'd128"))
    assert "is 0x80, expected 0x7f" in run("magnitude", "--sim", "icarus", root=copy).stdout
