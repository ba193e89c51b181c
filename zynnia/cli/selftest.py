"""zynnia selftest"""

from pathlib import Path
from typing import Annotated

import typer

from zynnia.hardware.devices import find_device


def command(
    on: Annotated[str, typer.Option(help="board, sim, or the HOST:PORT of zynnia serve.")] = "board",
    device: Annotated[str | None, typer.Option(help="For the simulator. A board says which it is.")] = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each network.")] = 3,
    report: Annotated[Path, typer.Option(help="Where to write the report.")] = Path("zynnia-selftest.txt"),
) -> None:
    """Check an engine against golden, and measure its frames a second.

    zynnia selftest --on board
    """
    from zynnia.files import replacing
    from zynnia.runtime.engines import device_at
    from zynnia.selftest.checks import run_checks, setting

    device = find_device(device or device_at(on) or "xc7z020").name
    lines, passed = setting(on, device), True
    print(*lines, sep="\n", flush=True)
    for ok, line in run_checks(on, device, seconds):
        print(line, flush=True)
        lines.append(line)
        passed &= ok
    lines.append("PASSED" if passed else "FAILED")
    with replacing(report) as file:
        file.write("\n".join([*lines, ""]).encode())
    print(f"{lines[-1]}. The report is in {report}")
    raise typer.Exit(0 if passed else 1)
