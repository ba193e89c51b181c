"""Synthesises the engine with Yosys, and checks its resources and longest paths against the device."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from zynnia.hardware.devices import Device, find_device
from zynnia.hardware.verilog import TOP, write_sources

CORE_LIMIT_NS, FAST_LIMIT_NS = 4.0, 2.5
LUTS_IN_CELL = {
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    **dict.fromkeys(["INV", "SRL16E", "SRLC32E", "RAM64X1S"], 1),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
}
FREE_CELLS = {"CARRY4", "MUXF7", "MUXF8", "$scopeinfo"}
LOGIC = "LUT1,LUT2,LUT3,LUT4,LUT5,LUT6,INV,MUXF7,MUXF8,CARRY4"
FAST_CELLS = f"{TOP}/w:clk_fast_i %co1 {TOP}/c:* %i"
# What is left to time once the rest is deleted. sta knows no clock domains of its own.
CORE_PATHS = f"delete {FAST_CELLS}"
FAST_PATHS = (
    f"select -set fast {FAST_CELLS}; "
    f"select -set into @fast %ci1 %ci*:+{LOGIC} %ci1; select -set from @fast %co1 %co*:+{LOGIC} %co1; "
    f"delete {TOP}/c:* @into %d @from %d"
)


def yosys(script: str, log: Path) -> str:
    result = subprocess.run(
        ["yosys", "-q", "-l", log.name, "-p", script], cwd=log.parent, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"Yosys failed; see {log}\n{result.stderr[-2000:]}")
    return log.read_text()


def synthesise(device: Device, folder: Path) -> Counter[str]:
    """Makes netlist.json, unless the one there is newer than every source."""
    paths, cells = write_sources(device, folder), folder / "cells.json"
    sources = " ".join(f'"{path.resolve()}"' for path in paths)
    script = (
        f"read_verilog -sv {sources}; synth_xilinx -family xc7 -abc9 -flatten -noiopad -noclkbuf -top {TOP}; "
        "write_json netlist.json; tee -o cells.json stat -json"
    )
    if not cells.exists() or any(path.stat().st_mtime > cells.stat().st_mtime for path in [*paths, Path(__file__)]):
        yosys(script, folder / "synth.log")
    return Counter(json.loads(cells.read_text())["design"]["num_cells_by_type"])


def longest_path_ns(folder: Path, name: str, pruning: str) -> float:
    # In the process that synthesised it, sta would drop the carry chains.
    log = yosys(
        "read_json netlist.json; delete =A:blackbox =A:whitebox; "
        f"read_verilog -lib -specify +/xilinx/cells_sim.v; hierarchy -top {TOP}; {pruning}; sta",
        folder / f"{name}.log",
    )
    return int(re.findall(r"Latest arrival time in '\w+' is (\d+)", log)[-1]) / 1000


def resources(cells: Counter[str]) -> tuple[float, float, float, float]:
    flip_flops = [name for name in cells if name.startswith("FD")]
    known = {*LUTS_IN_CELL, *FREE_CELLS, *flip_flops, "DSP48E1", "RAMB36E1", "RAMB18E1"}
    if unknown := set(cells) - known:
        sys.exit(f"cannot count these cells: {', '.join(sorted(unknown))}")
    return (
        sum(cells[name] * luts for name, luts in LUTS_IN_CELL.items()),
        sum(cells[name] for name in flip_flops),
        cells["DSP48E1"],
        cells["RAMB36E1"] + cells["RAMB18E1"] / 2,
    )


def main(device_name: str) -> int:
    device = find_device(device_name)
    folder = Path("build/synth") / device.name
    luts, flip_flops, dsps, block_rams = resources(synthesise(device, folder))
    rows = {
        "LUTs": (luts, device.luts),
        "flip-flops": (flip_flops, device.flip_flops),
        "DSP48E1": (dsps, device.dsps),
        "BRAM36": (block_rams, device.block_rams),
        "core path, ns": (longest_path_ns(folder, "core", CORE_PATHS), CORE_LIMIT_NS),
        "fast path, ns": (longest_path_ns(folder, "fast", FAST_PATHS), FAST_LIMIT_NS),
    }
    print(f"{device.name}, synthesised by Yosys (cell delays only; not placed or routed)")
    for name, (used, limit) in rows.items():
        print(f"{name:14} {used:>9,g} of {limit:>9,g}  {'ok' if used <= limit else 'OVER'}")
    return any(used > limit for used, limit in rows.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
