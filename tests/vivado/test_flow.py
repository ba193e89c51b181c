"""The Tcl, run to its end under tclsh with Vivado's commands recorded."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from constraints import build
from constraints.wrapper import wrapper_text
from zynnia.errors import Error
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import HDL, TOP, modules, package_text
from zynnia.runtime.board import backend, linux

ROOT = Path(build.__file__).parents[1]
RECORDER = Path(__file__).with_name("recorder.tcl")
BOARDS = sorted(path.stem for path in (ROOT / "constraints/boards").glob("*.tcl"))
PRESET = "proc apply_preset {name} { return [dict create CONFIG.PCW_UIPARAM_DDR_PARTNO {the user's}] }\n"
# The pins of AMD's blocks that a design may use, by the block's type.
VENDOR_PINS = {
    "processing_system7": r"FCLK_CLK0|FCLK_RESET0_N|IRQ_F2P|Data|(M_AXI_GP0|S_AXI_HP[0-3])(_ACLK)?",
    "clk_wiz": "clk_in1|resetn|locked|core|fast",
    "proc_sys_reset": "slowest_sync_clk|ext_reset_in|dcm_locked|peripheral_reset|interconnect_aresetn",
    "axi_interconnect": "([SM]00_)?(ACLK|ARESETN)|[SM]00_AXI",
}


@pytest.fixture
def vivado(tmp_path, monkeypatch):
    """A working folder with a space in its name, and the recorder as vivado."""
    folder = tmp_path / "my work $x [y]"
    folder.mkdir()
    (tmp_path / "vivado").write_text(f'#!/bin/sh\nexec tclsh {shlex.quote(str(RECORDER))} "$@"\n')
    (tmp_path / "vivado").chmod(0o755)
    (folder / "my preset.tcl").write_text(PRESET, "utf-8-sig")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def rtl(tmp_path_factory):
    """The engine and its wrapper as Yosys reads them, the wrapper as plain Verilog."""
    folder = tmp_path_factory.mktemp("rtl")
    (folder / "zy_pkg.sv").write_text(package_text(DEVICES["xc7z020"]))
    (folder / "zy_block.v").write_text(wrapper_text())
    shutil.copy(HDL / f"{TOP}.sv", folder)
    script = f"read_verilog -sv -lib zy_pkg.sv {TOP}.sv; read_verilog zy_block.v; hierarchy -check; write_json all.json"
    subprocess.run(["yosys", "-q", "-p", script], cwd=folder, check=True)
    return json.loads((folder / "all.json").read_text())["modules"]


def recorded(folder, command):
    calls = [line.split("\t") for line in (folder / "work/calls.txt").read_text().splitlines()]
    return [call[1:] for call in calls if call[0] == command]


def test_the_tcl_passes_the_linter():
    subprocess.run(["tclint", "--style-line-length", "120", ROOT / "constraints", RECORDER], check=True)


def test_the_wrapper_passes_on_every_port_of_the_engine(rtl):
    outside, inside = rtl["zy_block"]["ports"], rtl[TOP]["ports"]
    shapes = [
        {name: (port["direction"], len(port["bits"])) for name, port in side.items()} for side in (outside, inside)
    ]
    assert shapes[0] == shapes[1]
    assert rtl["zy_block"]["cells"]["u_engine"]["connections"] == {name: port["bits"] for name, port in outside.items()}


@pytest.mark.parametrize("board", BOARDS)
def test_each_board_builds_and_names_only_what_exists(vivado, rtl, board):
    folder = build.build_bitstream(board, "", "", "my preset.tcl" if board == "mz7100" else "")
    made = {path.name for path in folder.iterdir()}
    assert {"zynnia.bit", "zynnia.hwh", "zynnia.xsa", "zynnia.dtbo", "zynnia-clock.dtbo", "summary.txt"} <= made
    assert (folder / "zynnia.bit.bin").read_bytes() == bytes.fromhex("665599aa")  # the sync word that Linux seeks
    assert {Path(name).name for name in recorded(folder, "add_files")[0][0].split()} >= {m.name for m in modules()}

    # A bus counts as one pin, under the name that its ports' labels give it.
    nets = rtl["zy_block"]["netnames"]
    engine_pins = {nets[name]["attributes"]["X_INTERFACE_INFO"].split()[1] for name in rtl["zy_block"]["ports"]}
    cells = {call[-1]: call[-2] for call in recorded(folder, "create_bd_cell")}
    assert cells["engine"] in rtl
    assert {name for (name,) in recorded(folder, "get_bd_cells")} <= set(cells)
    for command in ("get_bd_pins", "get_bd_intf_pins", "get_bd_addr_segs", "get_bd_addr_spaces"):
        for (path,) in recorded(folder, command):
            cell, pin = path.removesuffix("/reg0").split("/")
            known = "|".join(engine_pins) if cell == "engine" else VENDOR_PINS[cells[cell].split(":")[2]]
            assert re.fullmatch(known, pin), path

    links = recorded(folder, "connect_bd_net") + recorded(folder, "connect_bd_intf_net")
    ends = Counter(end for link in links for end in link)
    assert {pin: ends[f"engine/{pin}"] for pin in engine_pins} == dict.fromkeys(engine_pins, 1)
    driver = {load: source for source, load in links}
    assert len(driver) == len(links), "a pin has two drivers"
    assert (driver["engine/clk_i"], driver["engine/clk_fast_i"]) == ("mmcm/core", "mmcm/fast")
    settings = " ".join(call[1] for call in recorded(folder, "set_property") if call[-1] == "ps")
    for port in re.findall(r"\bm(\d)_axi", " ".join(engine_pins)):
        assert driver[driver[f"ps/S_AXI_HP{port}"].replace("M00", "S00")] == f"engine/m{port}_axi"
        assert driver[f"ps/S_AXI_HP{port}_ACLK"] == "mmcm/core"
        assert re.findall(rf"PCW_USE_S_AXI_HP{port} (\d)", settings)[-1] == "1"
    assert re.search(r"DDR_PARTNO|CONFIG\.preset", settings)
    assert ("the user's" in settings) == (board == "mz7100")


@pytest.mark.parametrize("device", DEVICES)
def test_each_device_runs_out_of_context(vivado, rtl, device):
    folder = build.build_out_of_context(device, "")
    ((_, top, _, part, *_),) = recorded(folder, "synth_design")
    assert top in rtl and part.startswith(device[:7])
    assert {name for (name,) in recorded(folder, "get_ports")} <= set(rtl[top]["ports"])
    periods = {name: (float(period), port) for _, name, _, period, port in recorded(folder, "create_clock")}
    core = 1000 / DEVICES[device].clock_mhz
    assert periods == {"core": (core, "clk_i"), "fast": (core / 2, "clk_fast_i")}
    assert {name for (name,) in recorded(folder, "get_clocks")} == set(periods)
    assert f"set core_mhz {DEVICES[device].clock_mhz}\n" in (ROOT / "constraints" / f"{device[:7]}.xdc").read_text()


def test_the_core_clock_is_a_parameter(vivado):
    clocks = recorded(build.build_out_of_context("xc7z020", "150"), "create_clock")
    assert [float(call[3]) for call in clocks] == [6.666, 3.333]
    settings = str(recorded(build.build_bitstream("zedboard", "xc7z020-half", "112.5", ""), "set_property"))
    assert "CLKOUT1_REQUESTED_OUT_FREQ 112.5" in settings and "CLKOUT2_REQUESTED_OUT_FREQ 225.0" in settings


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FAKE_VERDICT", "Timing constraints are not met.", "timing is not met"),
        ("FAKE_VERDICT", "There are no user specified timing constraints.", "not a whole Vivado timing report"),
        ("FAKE_PROGRESS", "40%", "Vivado failed"),
        ("FAKE_DIVIDER", "10.125", "Vivado failed"),
    ],
)
def test_a_failed_build_leaves_no_bitstream_not_even_an_older_one(vivado, monkeypatch, name, value, message):
    folder = build.build_bitstream("pynq-z2", "", "", "")
    monkeypatch.setenv(name, value)
    with pytest.raises(Error, match=message):
        build.build_bitstream("pynq-z2", "", "", "")
    assert not list(folder.glob("zynnia*")) and (folder / "work/calls.txt").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", "", "", ""), "ax7020, mz7100, pynq-z2, zedboard"),
        (("mz7100", "", "", ""), "no DDR settings"),
        (("mz7100", "", "", "absent.tcl"), "cannot read the preset"),
        (("mz7100", "", "", "../vivado"), "is no preset"),
        (("pynq-z2", "xc7z100", "", ""), "has an xc7z020"),
        (("pynq-z2", "", "100; exit", ""), "CLOCK is in MHz"),
        (("pynq-z2", "", "100000000", ""), "CLOCK is in MHz"),
    ],
)
def test_bad_settings_are_refused_before_vivado_starts(vivado, arguments, message):
    with pytest.raises(Error, match=message):
        build.build_bitstream(*arguments)
    assert not (vivado / "build").exists()


def make(folder, *arguments):
    """The project's Makefile, from a copy of what it needs."""
    shutil.copy(ROOT / "Makefile", folder)
    shutil.copytree(ROOT / "constraints", folder / "constraints", dirs_exist_ok=True)
    command = ["make", "-o", ".venv/.ready", f"PYTHON={shlex.quote(sys.executable)}", *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "DEVICE")}
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment)


def test_make_passes_its_settings_on(vivado):
    assert "frames/J" in make(vivado, "bitstream", "BOARD=MZ7100", "PRESET=my preset.tcl", "CLOCK=110").stdout
    assert make(vivado, "bitstream", "BOARD=ax7020", "DEVICE=xc7z020-half").returncode == 0
    assert make(vivado, "ooc").returncode == 0
    folders = {path.name for path in (vivado / "build/vivado").iterdir()}
    assert folders == {"mz7100-xc7z100-110mhz", "ax7020-xc7z020-half-100mhz", "ooc-xc7z020-100mhz"}


def test_without_vivado_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Error, match=r"Install AMD Vivado .* settings64\.sh"):
        build.build_bitstream("pynq-z2", "", "", "")


def test_the_overlay_applies_and_agrees_with_the_design_and_the_driver(vivado):
    folder = build.build_bitstream("zedboard", "", "", "")
    base = """/dts-v1/; / { fpga_full: fpga-full {}; amba: axi {
        intc: intc { interrupt-controller; #interrupt-cells = <3>; }; clkc: clkc { #clock-cells = <1>; }; }; };"""
    subprocess.run(["dtc", "-q", "-@", "-O", "dtb", "-o", "base.dtb"], input=base.encode(), check=True)
    overlays = [folder / "zynnia-clock.dtbo", folder / "zynnia.dtbo"]
    subprocess.run(["fdtoverlay", "-i", "base.dtb", "-o", "all.dtb", *overlays], check=True)

    def read(node, name):
        return subprocess.check_output(["fdtget", "all.dtb", node, name], text=True).split()

    _, address, _, size, *_ = recorded(folder, "assign_bd_address")[0]
    assert read(f"/axi/{linux.NAME}@{address[2:]}", "reg") == [str(int(address, 0)), str(int(size, 0))]
    assert int(size, 0) == backend.REGISTER_BYTES
    assert read(f"/axi/{linux.POOL}", "device-name") == [linux.POOL]
    assert (folder / read("/fpga-full", "firmware-name")[0]).exists()
    hertz = int(read("/axi/zynnia-clock", "assigned-clock-rates")[0])
    assert f"PCW_FPGA0_PERIPHERAL_FREQMHZ {hertz // 10**6} " in str(recorded(folder, "set_property"))
