"""zynnia train"""

import json
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from zynnia.cli.options import Json
from zynnia.errors import needing_extra

command = typer.Typer(
    help="Train one of the five networks on your pictures, and compile it.\n\nRun the same command again to resume."
    "\n\nzynnia train crowns labelme/ --out runs/survey",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Outlines = Annotated[Path, typer.Argument(help="Pictures with Pascal VOC masks, or LabelMe, COCO or YOLO outlines.")]
Out = Annotated[Path | None, typer.Option(help="For checkpoints and results.  [default: runs/NETWORK]")]
Epochs = Annotated[int | None, typer.Option(min=1, help="[default: more for a smaller set]")]
Tune = Annotated[int, typer.Option(min=0, help="Further epochs through 8-bit rounding.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For the weights, the crops and the validation split.")]
Workers = Annotated[int, typer.Option(min=0, help="Processes that load pictures.")]
Pretrained = Annotated[bool, typer.Option(help="Start from ImageNet weights, from Hugging Face.")]


def size_option(step: int) -> Any:
    def check(size: int) -> int:
        if size % step:
            raise typer.BadParameter(f"{size} is not a multiple of {step}")
        return size

    return typer.Option(min=32, max=1024, callback=check, help="The input's side in pixels.")


def train(
    name: str,
    data: Path,
    out: Path | None,
    epochs: int | None,
    tune: int,
    seed: int,
    workers: int,
    as_json: bool,
    *settings: Any,
) -> None:
    """Runs the recipe, with its own settings last."""
    with needing_extra("train"):
        recipe = import_module(f"zynnia.training.recipes.{name}")
    from zynnia.training.evaluation.table import print_scores
    from zynnia.training.loop import Run

    run = Run(data, out or Path("runs", name), epochs, tune, seed, workers)
    scores = recipe.train(run, *settings)
    if as_json:
        print(json.dumps(scores))
        return
    for split, columns in scores.items():
        print_scores(split, columns)
    print(f"wrote {name}.zyn, {name}.onnx, scores.json and charts in {run.out}")


@command.command()
def weather(
    data: Annotated[Path, typer.Argument(help="A folder of class folders, or of train/, val/ and test/ with those.")],
    out: Out = None,
    teacher: Annotated[
        str, typer.Option(help="A timm model to distil from, or none.")
    ] = "mobilenetv3_large_100.ra_in1k",
    epochs: Annotated[int | None, typer.Option(min=1, help="[default: 150]")] = None,
    tune: Tune = 0,
    seed: Seed = 0,
    workers: Workers = 0,
    as_json: Json = False,
) -> None:
    """Weather-Net: one class for a picture.

    zynnia train weather photos/ --out runs/sky
    """
    train("weather", data, out, epochs, tune, seed, workers, as_json, None if teacher.lower() == "none" else teacher)


@command.command()
def crowns(
    data: Outlines,
    out: Out = None,
    size: Annotated[int, size_option(16)] = 256,
    pixel_size: Annotated[
        float | None, typer.Option(min=1e-4, help="Metres of ground in a pixel. GeoTIFFs are then run at that scale.")
    ] = None,
    epochs: Epochs = None,
    tune: Tune = 0,
    seed: Seed = 0,
    workers: Workers = 0,
    as_json: Json = False,
) -> None:
    """U-Net-Light: a class for each pixel of an aerial picture.

    zynnia train crowns labelme/ --pixel-size 0.1
    """
    train("crowns", data, out, epochs, tune, seed, workers, as_json, size, pixel_size)


@command.command()
def trees(
    data: Outlines,
    out: Out = None,
    size: Annotated[int, size_option(1)] = 321,
    excitation: Annotated[bool, typer.Option(help="Squeeze-and-excitation; without it, the paper's ablation.")] = True,
    unlabelled: Annotated[
        Path | None, typer.Option(help="More photos of the kind, for a DINOv2 teacher to label. Slower, and better.")
    ] = None,
    pretrained: Pretrained = True,
    epochs: Epochs = None,
    tune: Tune = 0,
    seed: Seed = 0,
    workers: Workers = 0,
    as_json: Json = False,
) -> None:
    """SEMD: a class for each pixel of a whole photo.

    zynnia train trees voc/ --size 512 --unlabelled photos/
    """
    train("trees", data, out, epochs, tune, seed, workers, as_json, size, excitation, pretrained, unlabelled)


@command.command()
def fruit(
    data: Annotated[Path, typer.Argument(help="Pictures with Pascal VOC, labelImg, YOLO, COCO or LabelMe boxes.")],
    out: Out = None,
    size: Annotated[int, size_option(32)] = 320,
    architecture: Annotated[
        Literal["cf", "cf-i", "cf-ii", "tiny"], typer.Option(help="YOLOv4-CF, the paper's ablations, or YOLOv4-tiny.")
    ] = "cf",
    epochs: Epochs = None,
    tune: Tune = 0,
    seed: Seed = 0,
    workers: Workers = 0,
    as_json: Json = False,
) -> None:
    """YOLOv4-CF: boxes and counts.

    zynnia train fruit labelimg/ --out runs/citrus
    """
    train("fruit", data, out, epochs, tune, seed, workers, as_json, size, architecture)


@command.command()
def canopy(
    data: Annotated[Path, typer.Argument(help="A folder from zynnia forest, or train/, val/ and test/ of those.")],
    out: Out = None,
    plots: Annotated[Path | None, typer.Option(help="Real aerial pictures in rgb/, with heights in chm/.")] = None,
    epochs: Epochs = None,
    tune: Tune = 0,
    seed: Seed = 0,
    workers: Workers = 0,
    as_json: Json = False,
) -> None:
    """Canopy-Net: depth over a forest, from one camera.

    zynnia train canopy forests/ --plots lidar/
    """
    train("canopy", data, out, epochs, tune, seed, workers, as_json, plots)
