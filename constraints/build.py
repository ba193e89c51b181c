"""Runs Vivado in batch mode, for `make bitstream` and `make ooc`.

Every input is copied into one folder under a fixed name, so no path and no user's text reaches the Tcl.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import typer

from constraints.wrapper import wrapper_text
from zynnia.errors import Error, InputError
from zynnia.hardware.devices import Device, find_device
from zynnia.hardware.verilog import modules, package_text
from zynnia.runtime.board.backend import SLOWEST_HZ
from zynnia.vivado.reports import read_timing
from zynnia.vivado.summary import summarise

HERE = Path(__file__).parent
BUILDS = Path("build/vivado")
PARTS = {"xc7z020": "xc7z020clg400-1", "xc7z100": "xc7z100ffg900-2"}  # for out-of-context runs
FASTEST_MHZ = 300  # the DSPs run at twice this


def chip_of(device: Device) -> str:
    return device.name.partition("-")[0]


def core_mhz(clock: str, device: Device) -> str:
    if clock and not (re.fullmatch(r"\d+(\.\d+)?", clock) and SLOWEST_HZ / 1e6 <= float(clock) <= FASTEST_MHZ):
        raise InputError(f"CLOCK is in MHz, from {SLOWEST_HZ / 1e6:g} to {FASTEST_MHZ}, not {clock!r}")
    return f"{float(clock or device.clock_mhz):g}"


def find_vivado() -> str:
    if vivado := shutil.which("vivado"):
        return vivado
    raise InputError(
        "Vivado is not on the PATH. Install AMD Vivado 2022.1 or later with Zynq-7000 support "
        "(amd.com/vivado), then source its settings64.sh. Without it, `make synth` gives Yosys's figures"
    )


def read_preset(name: str) -> bytes:
    try:
        content = Path(name).expanduser().read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"cannot read the preset {name}: {error.strerror}") from error
    if not re.search(rb"proc\s+apply_preset\b", content) or not re.search(rb"_DDR_|CONFIG\.preset", content):
        raise InputError(f"{name} is no preset: it must define apply_preset, with DDR settings. See docs/boards.md")
    return content


@contextmanager
def workplace(folder: Path) -> Iterator[Path]:
    """The folder, or a stand-in for it, since parts of Vivado cannot take spaces or other odd characters."""
    folder.mkdir(parents=True)
    if re.fullmatch(r"[\w./-]+", str(folder.resolve()), re.ASCII):
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="zynnia-") as name:
        try:
            yield Path(name)
        finally:
            shutil.copytree(name, folder, dirs_exist_ok=True)


def run_vivado(folder: Path, device: Device, files: dict[str, bytes], script: str, *arguments: str) -> None:
    """Leaves Vivado's files in folder/work, and the summary beside it. Fails if timing is missed."""
    vivado, work = find_vivado(), folder / "work"
    shutil.rmtree(folder, ignore_errors=True)
    with workplace(work) as place:
        shutil.copytree(HERE / "vivado", place, dirs_exist_ok=True)
        (place / "hdl").mkdir()
        for module in modules():
            shutil.copy(module, place / "hdl")
        for name, content in (files | {"zy_pkg.sv": package_text(device).encode()}).items():
            (place / name).write_bytes(content)
        command = [vivado, "-mode", "batch", "-nojournal", "-notrace", "-source", script, "-tclargs", *arguments]
        failed = subprocess.run(command, cwd=place).returncode
    if failed:
        raise Error(f"Vivado failed: see {work / 'vivado.log'}")
    (folder / "summary.txt").write_text(summary := summarise(work, device))
    print(summary, end="")
    if not read_timing(work / "timing.rpt").met:
        raise Error(f"timing is not met, so nothing was delivered: try a lower CLOCK=, and see {work / 'timing.rpt'}")


def deliver(folder: Path) -> None:
    work = folder / "work"
    run = work / "project/zynnia.runs/impl_1"
    shutil.copy(run / "zynnia_wrapper.bit", folder / "zynnia.bit")
    shutil.copy(work / "project/zynnia.gen/sources_1/bd/zynnia/hw_handoff/zynnia.hwh", folder)
    shutil.copy(work / "zynnia.xsa", folder)
    np.fromfile(run / "zynnia_wrapper.bin", np.uint32).byteswap().tofile(folder / "zynnia.bit.bin")  # for Linux
    for source in sorted((HERE / "linux").glob("*.dts")):
        subprocess.run(["dtc", "-@", "-o", folder / f"{source.stem}.dtbo", "-O", "dtb", source], check=True)


def build_bitstream(board: str, device_name: str, clock: str, preset: str) -> Path:
    boards = {path.stem: path for path in sorted((HERE / "boards").glob("*.tcl"))}
    if (board := board.lower()) not in boards:
        raise InputError(f"set BOARD= to one of {', '.join(boards)}")
    text = boards[board].read_text()
    if not (match := re.search(r"^set part (xc7z\d+)", text, re.MULTILINE)):
        raise InputError(f"{boards[board]} needs a line such as: set part {PARTS['xc7z020']}")
    device = find_device(device_name or match[1])
    if device_name and chip_of(device) != match[1] and match[1] in PARTS:
        raise InputError(f"the {board} has an {match[1]}, so DEVICE cannot be {device.name}")
    files = {"board.tcl": text.encode(), "zy_block.v": wrapper_text().encode()}
    if preset:
        files["preset.tcl"] = read_preset(preset)
    elif "set processing_system" not in text:
        raise InputError(f"we have no DDR settings for the {board}: add PRESET=its_preset.tcl. See docs/boards.md")
    mhz = core_mhz(clock, device)
    folder = BUILDS / f"{board}-{device.name}-{mhz}mhz"
    run_vivado(folder, device, files, "bitstream.tcl", mhz, str(min(os.cpu_count() or 1, 8)))
    deliver(folder)
    return folder


def build_out_of_context(device_name: str, clock: str) -> Path:
    device = find_device(device_name)
    mhz, chip = core_mhz(clock, device), chip_of(device)
    clocks = re.sub(r"(?m)^set core_mhz .*", f"set core_mhz {mhz}", (HERE / f"{chip}.xdc").read_text())
    folder = BUILDS / f"ooc-{device.name}-{mhz}mhz"
    run_vivado(folder, device, {"clocks.xdc": clocks.encode()}, "out_of_context.tcl", PARTS[chip])
    return folder


def main(board: str = "", device: str = "", clock: str = "", preset: str = "", out_of_context: bool = False) -> None:
    try:
        folder = (
            build_out_of_context(device, clock) if out_of_context else build_bitstream(board, device, clock, preset)
        )
    except Error as error:
        sys.exit(f"zynnia: {error}")
    print(f"The results are in {folder}")


if __name__ == "__main__":
    typer.run(main)
