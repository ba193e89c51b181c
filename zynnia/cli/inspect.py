"""zynnia inspect"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from zynnia.errors import InputError

PIPED_WIDTH = 200


class Timing(str, Enum):
    estimate = "estimate"
    sim = "sim"


def command(
    network: Annotated[str, typer.Argument(help="A .zyn file, or a shipped network by name.")],
    on: Annotated[Timing, typer.Option(help="Cycles from the scheduler's model, or from the RTL.")] = Timing.estimate,
    html: Annotated[Path | None, typer.Option("--html", "-o", help="Also write a report with charts.")] = None,
) -> None:
    """Show each layer's cycles, MAC use, precision and error.

    zynnia inspect net.zyn --on sim --html report.html
    """
    from rich.console import Console

    from zynnia.files import replacing
    from zynnia.network import load
    from zynnia.report.layers import layer_rows, terminal_table
    from zynnia.report.page import report_page
    from zynnia.report.summary import as_text, summary

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name should end in .html, and {html} does not")
    net, simulated = load(network), on is Timing.sim
    rows = layer_rows(net, "sim" if simulated else "estimate")
    lines = summary(net, sum(row.time.cycles for row in rows) if simulated else None)
    Console(width=None if Console().is_terminal else PIPED_WIDTH).print(terminal_table(rows))
    print(as_text(lines))
    if html:
        with replacing(html) as file:
            file.write(report_page(Path(network).name, lines, rows).encode())
        print(f"wrote {html}")
