"""zynnia inspect"""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.options import Json, NetworkName
from zynnia.errors import InputError

PIPED_WIDTH = 200


class Timing(str, Enum):
    estimate = "estimate"
    sim = "sim"


def command(
    network: NetworkName,
    on: Annotated[Timing, typer.Option(help="Cycles from the scheduler's model, or from the RTL.")] = Timing.estimate,
    html: Annotated[Path | None, typer.Option("--html", "-o", help="Also write a report with charts.")] = None,
    as_json: Json = False,
) -> None:
    """Show each layer's cycles, MAC use, precision and error.

    \b
    zynnia inspect weather
    zynnia inspect net.zyn --on sim --html report.html
    """
    from rich.console import Console

    from zynnia.files import replacing
    from zynnia.network import load
    from zynnia.report.layers import layer_rows, terminal_table
    from zynnia.report.page import report_page
    from zynnia.report.summary import as_text, figures, summary

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name should end in .html, and {html} does not")
    net, simulated = load(network), on is Timing.sim
    rows = layer_rows(net, "sim" if simulated else "estimate")
    cycles = sum(row.time.cycles for row in rows) if simulated else None
    lines = summary(net, cycles)
    if html:  # first, so that it is written even if the table goes to `head`
        with replacing(html) as file:
            file.write(report_page(Path(network).name, lines, rows).encode())
    if as_json:
        print(json.dumps(figures(net, cycles) | {"layers": [row.record() for row in rows]}))
        return
    Console(width=None if Console().is_terminal else PIPED_WIDTH).print(terminal_table(rows))
    print(as_text(lines), *[f"wrote {html}"] * bool(html), sep="\n")
