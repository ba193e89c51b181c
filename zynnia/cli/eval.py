"""zynnia eval"""

import json
from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.options import Json, NetworkName, Split
from zynnia.errors import EngineError, needing_extra

MOST_ENGINE_PICTURES, ENGINE_CYCLES = 16, 12_000_000


def command(
    network: NetworkName,
    data: Annotated[Path, typer.Argument(help="A folder of pictures, labelled as for zynnia train or not at all.")],
    model: Annotated[Path | None, typer.Option(help="The ONNX file that it came from, for the float column.")] = None,
    on: Annotated[str, typer.Option(help="sim (the RTL), board or HOST:PORT; golden leaves that column out.")] = "sim",
    engine_pictures: Annotated[
        int | None, typer.Option(min=0, help="How many also run there.  [default: 16; fewer of a large network]")
    ] = None,
    split: Split = None,
    zoom: Annotated[float, typer.Option(min=0.1, max=8, help="Resize the pictures first, to try another scale.")] = 1,
    out: Annotated[Path | None, typer.Option(help="A folder for charts and a sheet of predictions.")] = None,
    as_json: Json = False,
) -> None:
    """Score the float model, the quantised network and the RTL side by side.

    \b
    zynnia eval net.zyn photos/ --model model.onnx
    zynnia eval crowns labelme/ --zoom 0.5 --out report/
    """
    from zynnia.network import load
    from zynnia.training.evaluation.columns import evaluate
    from zynnia.training.evaluation.markers import marker_for
    from zynnia.training.evaluation.table import print_scores

    net = load(network)
    if engine_pictures is None and on != "golden":
        engine_pictures = min(MOST_ENGINE_PICTURES, max(1, ENGINE_CYCLES // net.program.estimated_cycles))
    with needing_extra("train"):
        cases = marker_for(net).read_cases(data, split)
        columns = evaluate(net, cases, model, on, engine_pictures or 0, zoom, out)
    if as_json:
        print(json.dumps(columns))
    else:
        print_scores(str(data), columns)
    if columns.get(on, {}).get("equal_to_golden", 1) < 1:
        raise EngineError("the engine differs from golden: zynnia run --check names the first wrong layer")
