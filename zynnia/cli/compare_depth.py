"""zynnia compare-depth"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from zynnia.cli.compile import numbers
from zynnia.cli.options import Json, Split

HEADINGS = {
    **{f"delta_{power}": f"d{power}" for power in (1, 2, 3)},
    **{"abs_rel": "AbsRel", "sq_rel": "SqRel", "rmse": "RMSE", "log_rmse": "log RMSE"},
    **{"layer_iou": "IoU", "layer_f1": "F1", "otsu_iou": "Otsu IoU", "otsu_f1": "Otsu F1"},
    **{"rank_correlation": "rank correlation", "frames_a_second": "frames/s", "megabytes": "MB"},
}


def command(
    data: Annotated[Path, typer.Argument(help="A folder with rgb/, and depth/ or chm/, as zynnia forest writes.")],
    models: Annotated[
        list[str] | None,
        typer.Argument(
            help=".zyn, .onnx, .pt or .pt2 files, hf:OWNER/MODEL, or canopy, midas, midas-hybrid, glpdepth, "
            "depth-anything, brightness or constant.  [default: canopy brightness constant]"
        ),
    ] = None,
    align: Annotated[Literal["median", "affine", "none"], typer.Option(help="How a map gets its scale.")] = "median",
    split: Split = None,
    pictures: Annotated[int | None, typer.Option(min=1, help="Score only so many, drawn at random.")] = None,
    form: Annotated[
        Literal["depth", "inverse", "log"] | None, typer.Option(help="The output of a file that does not say.")
    ] = None,
    input_size: Annotated[str | None, typer.Option(help="Its height and width, as in 256x256.")] = None,
    mean: Annotated[str | None, typer.Option(help="Its mean, for pixels from 0 to 1, as in 0.5,0.5,0.5.")] = None,
    std: Annotated[str | None, typer.Option(help="Its deviation, likewise.")] = None,
    as_json: Json = False,
) -> None:
    """Score depth models on the same pictures, one row each.

    \b
    zynnia compare-depth forests/ canopy midas brightness constant
    zynnia compare-depth forests/ mine.onnx --form inverse --mean 0 --std 1
    """
    import random

    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from zynnia.progress import tracked
    from zynnia.training.data.depth_folders import examples_to_score, no_depths
    from zynnia.training.evaluation.depth_models import Wishes, open_depth_model, score
    from zynnia.training.evaluation.depth_scores import ALIGNMENTS

    if not (examples := examples_to_score(data, split)):
        raise no_depths(data, split)
    examples = random.Random(0).sample(examples, min(pictures or len(examples), len(examples)))
    wishes = Wishes(
        form,
        numbers(input_size, int, "--input-size", "256x256"),
        numbers(mean, float, "--mean", "0.5,0.5,0.5"),
        numbers(std, float, "--std", "0.5,0.5,0.5"),
    )
    opened = {name: open_depth_model(name, wishes) for name in models or ("canopy", "brightness", "constant")}
    rows = {name: score(model, tracked(examples, "Scoring"), align) for name, model in opened.items()}
    if as_json:
        print(json.dumps({"pictures": len(examples), "alignment": align, "models": rows}))
        return
    shown = [key for key in HEADINGS if any(key in row for row in rows.values())]
    table = Table("", *(Column(HEADINGS[key], justify="right") for key in shown), box=box.SIMPLE_HEAD, pad_edge=False)
    for name, row in rows.items():
        table.add_row(Text(name), *(f"{row[key]:.{3 if row[key] < 10 else 1}f}" if key in row else "" for key in shown))
    Console(width=1000).print(table)  # a narrow terminal wraps it, where Rich would cut figures short
    scaling = f" Alignment: {ALIGNMENTS[align]}." if "delta_1" in shown else ""
    print(f"Means over {len(examples)} pictures.{scaling} Rates are this host's; a .zyn runs on golden.")
