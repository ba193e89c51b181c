"""One page from a Vivado run: what fits, what closed, and what the shipped networks would do at that clock."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from zynnia.errors import InputError
from zynnia.hardware.devices import Device
from zynnia.network import SHIPPED, load
from zynnia.vivado.reports import read_power, read_timing, read_utilisation


def summarise(folder: Path, device: Device, clock: str = "core") -> str:
    """`clock` is how the core clock's name begins."""
    timing, power = read_timing(folder / "timing.rpt"), read_power(folder / "power.rpt")
    mhz = next((mhz for name, mhz in timing.clocks_mhz.items() if name.startswith(clock)), None)
    if mhz is None:
        raise InputError(f"{folder / 'timing.rpt'} has no {clock} clock, so the engine was not timed")
    lines = [f"{device.name}, placed and routed by Vivado"]
    for name, (used, available) in read_utilisation(folder / "utilization.rpt").items():
        lines.append(f"{name:11} {used:>9,g} of {available:>7,}  {used / available:4.0%}")
    verdict = "met" if timing.met else f"NOT MET ({timing.failing_endpoints:,} of {timing.endpoints:,} fail setup)"
    processors = "no processors" if power.processors is None else f"processors {power.processors:.3f}"
    lines += [
        f"timing      {verdict} at {mhz:g} MHz; slack in ns: "
        f"setup {timing.setup_ns:.3f}, hold {timing.hold_ns:.3f}, pulse width {timing.pulse_ns:.3f}",
        f"power       {power.total:.3f} W on the chip (static {power.static:.3f}, {processors}); "
        f"Vivado's estimate, {power.confidence.lower()} confidence",
    ]
    if timing.met:  # a clock that did not close gives no rate
        lines.append(f"{'network':11} {'estimated cycles':>16} {'frames/s':>10} {'frames/J':>10}")
        for path in sorted(SHIPPED.glob("*.zyn")):
            cycles = replace(load(path), device=device.name).program.estimated_cycles
            rate = mhz * 1e6 / cycles
            lines.append(f"{path.stem:11} {cycles:>16,} {rate:>10,.1f} {rate / power.total:>10,.1f}")
    return "\n".join([*lines, ""])
