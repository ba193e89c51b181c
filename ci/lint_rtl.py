"""Verilator's -Wall lint of the engine, as built for every device."""

import subprocess
import sys
from pathlib import Path

from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import TOP, write_sources


def main() -> int:
    lint = ["verilator", "--lint-only", "-Wall", "--top-module", TOP]
    results = [
        subprocess.run([*lint, *write_sources(device, Path("build/lint", name))]) for name, device in DEVICES.items()
    ]
    return max(result.returncode for result in results)


if __name__ == "__main__":
    sys.exit(main())
