"""Lints the engine as built for every device: Verilator's -Wall, and Icarus for implicit wires."""

import subprocess
import sys
from pathlib import Path

from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import TOP, write_sources

VERILATOR = ["verilator", "--lint-only", "--quiet", "-Wall", "--top-module", TOP]
# Icarus makes an undriven wire of a genvar that a port connection uses as a value.
ICARUS = ["iverilog", "-g2012", "-Wimplicit", "-tnull", "-s", TOP]


def main() -> int:
    failed = False
    for name, device in DEVICES.items():
        for linter in (VERILATOR, ICARUS):
            sources = map(str, write_sources(device, Path("build/lint", name)))
            result = subprocess.run([*linter, *sources], stderr=subprocess.PIPE, text=True)
            print(result.stderr, end="", file=sys.stderr)
            failed |= bool(result.returncode or result.stderr)
    return failed


if __name__ == "__main__":
    sys.exit(main())
