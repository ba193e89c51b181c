"""zynnia train"""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from zynnia.errors import InputError


class Recipe(str, Enum):
    weather = "weather"


def command(
    network: Annotated[Recipe, typer.Argument(help="The network to train.")],
    data: Annotated[Path, typer.Argument(help="A folder of class folders, or of train/, val/ and test/ with those.")],
    out: Annotated[Path | None, typer.Option(help="For checkpoints and results.  [default: runs/NETWORK]")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 150,
    tune: Annotated[int, typer.Option(min=0, help="Further epochs through 8-bit rounding.")] = 0,
    teacher: Annotated[
        str, typer.Option(help="A timm model to distil from, or none.")
    ] = "mobilenetv3_large_100.ra_in1k",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    workers: Annotated[int, typer.Option(min=0, help="Processes that load pictures.")] = 0,
) -> None:
    """Train a network on your pictures, and compile it. Run it again to resume.

    zynnia train weather photos/ --out runs/sky
    """
    try:
        from zynnia.training.weather import train
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}: in the checkout, run pip install '.[train]'") from error

    out = out or Path("runs", network.value)
    scores = train(data, out, epochs, tune, None if teacher.lower() == "none" else teacher, seed, workers)
    for split, score in scores.items():
        print(
            f"{split}: {score['float']:.1%} float, {score['quantised']:.1%} quantised, on {score['pictures']} pictures"
        )
    print(f"wrote {out / 'weather.onnx'} and {out / 'weather.zyn'}")
