"""The figures in Vivado's utilisation, timing and power reports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from zynnia.errors import InputError

RESOURCES = {"LUTs": "Slice LUTs", "flip-flops": "Slice Registers", "BRAM36": "Block RAM Tile", "DSP48E1": "DSPs"}
MET, MISSED = "All user specified timing constraints are met.", "Timing constraints are not met."


@dataclass(frozen=True)
class Timing:
    met: bool
    setup_ns: float  # the worst slack of each kind
    hold_ns: float
    pulse_ns: float
    total_setup_ns: float
    failing_endpoints: int
    endpoints: int
    clocks_mhz: dict[str, float]


@dataclass(frozen=True)
class Power:
    total: float  # watts, on the chip
    dynamic: float
    static: float
    processors: float | None  # an out-of-context run has none
    confidence: str


@contextmanager
def report(path: Path, kind: str) -> Iterator[str]:
    try:
        yield path.read_text(errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{path} is not a whole Vivado {kind} report") from error


def rows(text: str) -> list[list[str]]:
    """The cells of every table row. A star marks a footnote."""
    return [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in re.findall(r"(?m)^\|.*\|", text)]


def read_utilisation(path: Path) -> dict[str, tuple[float, int]]:
    """Each resource's use, and how many the chip has. Columns differ between releases, so they go by heading."""
    with report(path, "utilisation") as text:
        heading: list[str] = []
        found: dict[str, dict[str, str]] = {}
        for row in rows(text):
            heading = row if row[0] == "Site Type" else heading
            found.setdefault(row[0], dict(zip(heading, row, strict=False)))
        return {name: (float(found[row]["Used"]), int(found[row]["Available"])) for name, row in RESOURCES.items()}


def read_timing(path: Path) -> Timing:
    with report(path, "timing") as text:
        summary, clock_table = text.split("| Design Timing Summary")[1].split("| Clock Summary")[:2]
        figures = [float(word) for word in re.findall(r"WNS\(ns\).*\n.*\n(.*)", summary)[0].split()]
        if (MET in summary) == (MISSED in summary):
            raise ValueError("no verdict")
        clocks = re.findall(r"(?m)^\s*(\S+)\s+\{.*\}\s+[\d.]+\s+([\d.]+)\s*$", clock_table.split("| Intra Clock")[0])
        setup, total, failing, endpoints, hold, _, _, _, pulse, _, _, _ = figures
        clocks_mhz = {name: float(mhz) for name, mhz in clocks}
        return Timing(MET in summary, setup, hold, pulse, total, int(failing), int(endpoints), clocks_mhz)


def read_power(path: Path) -> Power:
    with report(path, "power") as text:
        cells = {row[0]: row[1] for row in reversed(rows(text)) if len(row) > 1}  # the first of each name

        def watts(name: str) -> float:
            return float(cells[name].lstrip("<").split()[0])  # a warning may follow the number

        total, dynamic, static = map(watts, ("Total On-Chip Power (W)", "Dynamic (W)", "Device Static (W)"))
        return Power(total, dynamic, static, watts("PS7") if "PS7" in cells else None, cells["Confidence Level"])
