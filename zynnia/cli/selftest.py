"""zynnia selftest"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.options import Json
from zynnia.hardware.devices import find_device


def command(
    networks: Annotated[list[str] | None, typer.Argument(help="Shipped networks.  [default: all]")] = None,
    on: Annotated[str, typer.Option(help="board, sim, or the HOST:PORT of zynnia serve.")] = "board",
    device: Annotated[str | None, typer.Option(help="For the simulator. A board says which it is.")] = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each network.")] = 3,
    report: Annotated[Path, typer.Option(help="Where to write the report.")] = Path("zynnia-selftest.txt"),
    as_json: Json = False,
) -> None:
    """Check an engine against golden, and measure its frames a second.

    \b
    zynnia selftest --on board
    zynnia selftest weather --on sim --seconds 0
    """
    from zynnia.files import replacing
    from zynnia.runtime.engines import device_at
    from zynnia.selftest.checks import run_checks, setting

    device = find_device(device or device_at(on) or "xc7z020").name
    say = partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)
    heading, checks = setting(on, device), []
    say("\n".join(heading))
    for ok, line in run_checks(on, device, seconds, networks or []):
        say(line)
        checks.append((ok, line))
    passed = all(ok for ok, _ in checks)
    verdict = "PASSED" if passed else "FAILED"
    with replacing(report) as file:
        file.write("\n".join([*heading, *(line for _, line in checks), verdict, ""]).encode())
    say(f"{verdict}. The report is in {report}")
    if as_json:
        records = [{"passed": ok, "line": line} for ok, line in checks]
        print(json.dumps({"passed": passed, "device": device, "checks": records, "report": str(report)}))
    raise typer.Exit(0 if passed else 1)
