"""Runs a bench on the netlist that Yosys makes, in four states from power-up: `make sim-netlist`."""

import argparse
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from ci.synth import synthesise, yosys
from tb.run import BENCHES, PARAMETERS, ROOT, build_icarus, run_tests
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import TOP, write_sources

TESTS = "equals_golden"
CLOCK_FANOUT = 200
CLOCK_CHOICE = r"(?s)\bgenerate.*?1'b0:|1'b1: always.*?endgenerate|\bspecify.*endspecify|parameter \S+ IS_C_INV.*?;"
UNKNOWN_CONTENTS = r" *\.(INITP?_[0-9A-F]{2}\(256'hx+|(INIT|SRVAL)_[AB]\(72'[bh][0x]+)\),\n"


def buffer_clocks(text):
    """Icarus takes time that grows with the square of a net's loads. These buffers have no delay."""
    loads, buffers = Counter(), {}

    def branch(match):
        pin, clock = match.groups()
        loads[clock] += 1
        buffers[name := f"{clock}_{loads[clock] // CLOCK_FANOUT}"] = clock
        return f".{pin}({name})"

    header, _, body = re.sub(r"\.(\w+)\((clk_i|clk_fast_i)\)", branch, text).partition(");\n")
    wires = "".join(f"  wire {name};\n" for name in buffers)
    tree = "".join(f"  buf ({name}, {clock});\n" for name, clock in buffers.items())
    return f"{header});\n{wires}{body.replace('endmodule', tree + 'endmodule')}"


def synthesise_module(top, parameters, device, folder):
    sources = " ".join(f'"{path}"' for path in write_sources(device, folder))
    settings = "".join(f" -chparam {name} {value}" for name, value in parameters.items())
    yosys(
        f"read_verilog -sv -defer {sources}; hierarchy -top {top}{settings}; rename -top {top}; "
        f"synth_xilinx -family xc7 -abc9 -flatten -noiopad -noclkbuf -top {top}; write_json netlist.json",
        folder / "synth.log",
    )


def write_netlist(top, netlist, folder):
    """Single-bit wires: Icarus would send a whole bus to every reader at each change of one bit."""
    yosys(
        f'read_json "{netlist}"; delete =A:blackbox =A:whitebox t:$scopeinfo; rename {top} netlist; '
        "splitnets; opt_clean -purge; rename -hide w:*; write_verilog -noattr netlist.v",
        folder / "netlist.log",
    )
    text = buffer_clocks(re.sub(UNKNOWN_CONTENTS, "", read(folder / "netlist.v")))
    # A bench looks through everything in its top module, so that has only the ports.
    ports = ", ".join(re.findall(r"(?m)^  ((?:in|out)put .*);", text))
    (folder / "netlist.v").write_text(f"{text}module {top} ({ports});\n  netlist u_netlist (.*);\nendmodule\n")
    return folder / "netlist.v"


def write_cells(folder):
    """Yosys's models of the Xilinx cells, less its empty block RAMs."""
    library = Path(shutil.which("yosys")).resolve().parent.parent / "share" / "yosys" / "xilinx" / "cells_sim.v"
    text = re.sub(r"(?ms)^module RAMB\d\dE1\b.*?^endmodule", "", read(library))
    # A generate block takes quadratic time too. Flip-flops keep the arm for a plain clock, and lose the choice.
    text = re.sub(r"(?ms)^module FD[RS]E \(.*?^endmodule", lambda cell: re.sub(CLOCK_CHOICE, "", cell[0]), text)
    (folder / "cells.v").write_text(text)
    return folder / "cells.v"


def read(path):
    return path.read_text(encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=DEVICES, default="xc7z020")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--netlist", type=Path, help="a netlist.json from `make synth`, to save making another")
    parser.add_argument("module", nargs="?", choices=BENCHES, default="engine")
    options = parser.parse_args()
    module, device, top = options.module, DEVICES[options.device], f"zy_{options.module}"
    folder = ROOT / "build" / "netlist" / f"{module}-{device.name}"
    folder.mkdir(parents=True, exist_ok=True)
    if top != TOP:
        synthesise_module(top, PARAMETERS.get(module, {}), device, folder)
    elif not options.netlist:
        synthesise(device, folder)
    netlist = write_netlist(top, (options.netlist or folder / "netlist.json").resolve(), folder)
    build_icarus(top, [write_cells(folder), Path(__file__).with_name("block_rams.sv"), netlist], {}, folder, False)
    passed = run_tests(module, "icarus", options.seed, device.name, folder, only=TESTS if top == TOP else None)
    print(
        f"{'Passed' if passed else 'FAILED'}: make sim-netlist MODULE={module} SEED={options.seed} DEVICE={device.name}"
    )
    sys.exit(not passed)


if __name__ == "__main__":
    main()
