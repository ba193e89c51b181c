"""The user's cache: schedules, and building the simulator."""

import os
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest

import zynnia
from tests.tasks.networks import segmenter
from zynnia import cache
from zynnia.hardware.devices import DEVICES
from zynnia.runtime.simulator import build


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    monkeypatch.setattr(cache, "WORTH_SECONDS", 0)
    return cache.cache_folder()


@pytest.fixture
def schedules(tmp_path, monkeypatch):
    """Opens a saved network, changes it, and says whether it had to be scheduled."""
    segmenter().save(tmp_path / "net.zyn")
    real, calls = zynnia.Network.schedule, []
    monkeypatch.setattr(zynnia.Network, "schedule", lambda network: calls.append(1) or real(network))

    def opened(change=lambda network: network):
        calls.clear()
        network = change(zynnia.load(tmp_path / "net.zyn"))
        assert replace(network.program, timeline=[]) == replace(real(network), timeline=[])
        return bool(calls)

    return opened


def test_a_schedule_is_kept_until_the_weights_the_device_or_the_scheduler_change(schedules, tmp_path, monkeypatch):
    def other_weight(network):
        network.graph.nodes[0].op.weight.flat[1] += 1
        return network

    monkeypatch.setattr(cache, "SCHEDULING_CODE", [tmp_path])
    assert schedules() and not schedules()
    assert schedules(other_weight) and schedules(lambda network: replace(network, device="xc7z100"))
    assert not schedules()
    (tmp_path / "planner.py").write_text("faster = True")
    assert schedules()


@pytest.mark.parametrize("harm", ["flipped", "cut", "empty", "shared"])
def test_a_schedule_that_cannot_be_trusted_is_made_again(schedules, folder, harm):
    schedules()
    (path,) = folder.rglob("*.gz")
    assert path.stat().st_mode & 0o077 == 0
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= harm == "flipped"
    path.write_bytes({"cut": content[:-20], "empty": b""}.get(harm, content))
    path.chmod(0o666 if harm == "shared" else 0o600)
    assert schedules() and not schedules()


def test_the_least_recently_used_schedule_goes(schedules, folder, monkeypatch):
    schedules()
    (old,) = folder.rglob("*.gz")
    os.utime(old, (0, 0))
    os.truncate(old, 1 << 20)
    monkeypatch.setattr(cache, "MOST_BYTES", 1 << 20)
    schedules(lambda network: replace(network, device="xc7z100"))
    assert not old.exists() and len(list(folder.rglob("*.gz"))) == 1


def test_without_a_cache_networks_are_still_scheduled_and_the_simulator_says_why_not(schedules, folder):
    folder.parent.write_text("not a folder")
    assert schedules() and schedules()
    with pytest.raises(zynnia.EngineError, match="XDG_CACHE_HOME"):
        build.simulator_library(DEVICES["xc7z020"])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes these the only tools, with a stand-in for Verilator."""

    def tools(version, *others, name="tools", building=""):
        (root := tmp_path / name).joinpath("include").mkdir(parents=True)
        (root / "include" / "verilated.mk").write_text("AR = ar\nCXX = g++\n")
        script = f'case $1 in --version) echo Verilator {version};; --getenv) echo "{root}";; *) {building};; esac'
        for program in ("verilator", *others) if version else others:
            (root / program).write_text(f"#!/bin/sh\n{script}\n")
            (root / program).chmod(0o755)
        monkeypatch.setattr(build, "tool_path", lambda: str(root))

    return tools


@pytest.mark.parametrize(
    ("tools", "name", "problem"),
    [
        ((None, "make", "g++"), "tools", "Verilator is not installed"),
        (("4.038 2020-07-11", "make", "g++"), "tools", "is version 4.038"),
        (("5.006 2023-01-22", "make"), "tools", "g++ is not on the PATH"),
        (("5.052 2026-09-01", "g++"), "tools", "make is not on the PATH"),
        (("5.052 2026-09-01", "make", "g++"), "my tools", "a path with a space"),
    ],
)
def test_a_missing_tool_gets_one_line_that_says_what_to_install(install, tools, name, problem):
    install(*tools, name=name)
    with pytest.raises(zynnia.EngineError) as refusal:
        build.simulator_library(DEVICES["xc7z020"])
    (line,) = str(refusal.value).splitlines()
    assert problem in line and "apt install verilator g++ make" in line


def test_an_interrupted_build_stops_its_compilers_and_leaves_no_library(install, folder, tmp_path):
    compiler = f'{shutil.which("sleep")} 60 & echo $! $PWD > "{tmp_path}/compiler"; kill -USR1 $PPID; wait'
    install("5.052", "make", "g++", building=f"{shutil.which('sleep')} 0.2; {compiler}")
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        build.simulator_library(DEVICES["xc7z020"])
    signal.signal(signal.SIGUSR1, usual)
    number, workplace = (tmp_path / "compiler").read_text().split()
    deadline = time.monotonic() + 10
    while Path("/proc", number, "exe").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not Path(workplace).exists() and {path.suffix for path in folder.iterdir()} <= {".lock"}
