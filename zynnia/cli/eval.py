"""zynnia eval"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from zynnia.errors import EngineError

ROWS = {
    "pictures": ",",
    "accuracy": ".1%",
    "same_class_as_float": ".1%",
    "error_from_float": ".1%",
    "equal_to_golden": ".0%",
    "cycles": ",",
}


def command(
    network: Annotated[str, typer.Argument(help="A .zyn file, or a shipped network by name.")],
    data: Annotated[Path, typer.Argument(help="A folder of pictures, or of a folder for each class.")],
    model: Annotated[Path | None, typer.Option(help="The ONNX file that it came from, for the float column.")] = None,
    on: Annotated[str, typer.Option(help="sim (the RTL), board or HOST:PORT; golden leaves that column out.")] = "sim",
    engine_pictures: Annotated[int, typer.Option(min=0, help="How many of the pictures also run there.")] = 16,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
) -> None:
    """Score the float model, the quantised network and the RTL side by side.

    zynnia eval net.zyn photos/ --model model.onnx
    """
    from rich import box
    from rich.console import Console
    from rich.progress import track
    from rich.table import Column, Table
    from rich.text import Text

    from zynnia.network import load
    from zynnia.report.evaluation import evaluate, evaluation_folder

    folder = evaluation_folder(data)
    progress = partial(track, description="Scoring", console=Console(stderr=True), transient=True)
    columns = evaluate(load(network), folder, model, on, engine_pictures, progress)
    if as_json:
        print(json.dumps(columns))
    else:
        headings = (Column(Text("RTL" if name == "sim" else name), justify="right") for name in columns)
        table = Table(Column(Text(str(folder)), overflow="fold"), *headings, box=box.SIMPLE_HEAD, pad_edge=False)
        for row, style in ROWS.items():
            if any(cells := [format(column[row], style) if row in column else "" for column in columns.values()]):
                table.add_row(row.replace("_", " "), *cells)
        Console().print(table)
    if columns.get(on, {}).get("equal_to_golden", 1) < 1:
        raise EngineError("the engine differs from golden: zynnia run --check names the first wrong layer")
