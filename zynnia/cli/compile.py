"""zynnia compile"""

import json
from enum import Enum
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import typer

from zynnia.cli.options import Json
from zynnia.errors import InputError
from zynnia.hardware.devices import DEVICES


class Precision(str, Enum):
    auto = "auto"
    narrow = "8"
    wide = "16"


def numbers(text: str | None, kind: type, option: str, example: str) -> list[Any] | None:
    """Joined by commas, spaces or x, with or without brackets round them."""
    if text is None:
        return None
    try:
        return [kind(part) for part in text.lower().strip("[]() ").replace("x", " ").replace(",", " ").split() or [""]]
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{option} takes numbers, as in {example}, not {text!r}") from None


def read_labels(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
        lines = content.decode(json.detect_encoding(content)).splitlines()  # UTF-8 or -16, with or without a mark
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read the labels in {path}: {error}") from error
    if not (labels := [line.strip() for line in lines if line.strip()]):
        raise InputError(f"{path} holds no labels")
    return labels


def task_settings(
    kind: str | None, tiled: bool, pixel_size: float | None, anchors: list[str], form: str | None
) -> dict[str, Any]:
    """Only those that were given, so that the model's own fill in the rest."""
    settings: dict[str, Any] = {} if pixel_size is None else {"pixel_size": pixel_size}
    if tiled or settings:
        settings |= {"kind": "segment", "tiled": True}
    if anchors:
        sides = [numbers(text, float, "--anchors", "10x14,23x27,37x58") or [] for text in anchors]
        if any(len(head) % 2 for head in sides):
            raise InputError("--anchors takes a width and a height for each anchor, as in 10x14,23x27,37x58")
        settings |= {"kind": "detect", "anchors": [list(zip(head[::2], head[1::2], strict=True)) for head in sides]}
    if form:
        settings |= {"kind": "depth", "form": form.lower()}
    return settings | ({"kind": kind.lower()} if kind else {})


def command(
    model: Annotated[Path, typer.Argument(help="An ONNX file.")],
    calib: Annotated[Path, typer.Option(help="A folder of pictures like those it will meet, or a .npy or .npz file.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="[default: the model's name, .zyn]")] = None,
    device: Annotated[str, typer.Option(help=", ".join(DEVICES))] = "xc7z020",
    precision: Annotated[Precision, typer.Option(help="auto: 8 bits, and 16 where a layer needs it.")] = Precision.auto,
    max_error: Annotated[float, typer.Option(help="Largest RMS error against float, as a share.")] = 0.1,
    input_size: Annotated[str | None, typer.Option(help="HEIGHTxWIDTH, if the model leaves it open.")] = None,
    mean: Annotated[str | None, typer.Option(help="Pictures become (pixel * scale - mean) / std.")] = None,
    std: Annotated[str | None, typer.Option(help="One number, or one for each channel: 0.229,0.224,0.225")] = None,
    scale: Annotated[str | None, typer.Option(help="1 for a model that takes 0 to 255.  [default: 1/255]")] = None,
    resize: Annotated[str | None, typer.Option(help="stretch or letterbox.  [default: stretch]")] = None,
    colours: Annotated[str | None, typer.Option("--colours", "--colors", help="rgb or bgr.  [default: rgb]")] = None,
    labels: Annotated[Path | None, typer.Option(help="A text file with a class name on each line.")] = None,
    outputs: Annotated[str | None, typer.Option(help="Tensors at which to end the network, joined by commas.")] = None,
    task: Annotated[str | None, typer.Option(help="What the outputs mean: segment, detect, depth or raw.")] = None,
    tiled: Annotated[bool, typer.Option("--tiled", help="Segment pictures at their own scale, in tiles.")] = False,
    pixel_size: Annotated[float | None, typer.Option(help="Metres in a pixel of a tiled model's training.")] = None,
    anchors: Annotated[list[str] | None, typer.Option(help="A detector's, once for each output: 10x14,23x27")] = None,
    depth_form: Annotated[str | None, typer.Option(help="What a depth model gives: depth, inverse or log.")] = None,
    as_json: Json = False,
) -> None:
    """Quantise and schedule a model into a .zyn file.

    \b
    zynnia compile model.onnx --calib photos/ --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o net.zyn
    zynnia compile unet.onnx --calib photos/ --task segment --labels classes.txt
    """
    from zynnia.compiler import compile
    from zynnia.report.summary import as_text, figures, summary

    output = output or Path(model.stem + ".zyn")
    if output.suffix.lower() != ".zyn" and output.exists():
        raise InputError(f"{output} exists and is not a .zyn file: choose another name with -o")
    factor = numbers(scale, Fraction, "--scale", "1/255")
    if factor and len(factor) > 1:
        raise InputError("--scale takes one number: --std takes one for each channel")
    network = compile(
        model,
        calib,
        device,
        {"8": 8, "16": 16}.get(precision.value, "auto"),  # type: ignore[arg-type]
        max_error,
        input_size=numbers(input_size, int, "--input-size", "224x224"),
        mean=numbers(mean, float, "--mean", "0.485,0.456,0.406"),
        std=numbers(std, float, "--std", "0.229,0.224,0.225"),
        scale=float(factor[0]) if factor else None,
        resize=resize,
        colours=colours,
        labels=read_labels(labels) if labels else None,
        outputs=outputs.split(",") if outputs else None,
        task=task_settings(task, tiled, pixel_size, anchors or [], depth_form),
    )
    network.save(output)
    if as_json:
        print(json.dumps({"file": str(output), **figures(network)}))
    else:
        print(f"wrote {output}\n{as_text(summary(network))}")
