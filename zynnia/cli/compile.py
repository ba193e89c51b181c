"""zynnia compile"""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from zynnia.errors import InputError
from zynnia.hardware.devices import DEVICES, find_device


class Precision(str, Enum):
    auto = "auto"
    narrow = "8"
    wide = "16"


def numbers(text: str | None, separator: str, kind: type, option: str) -> list[Any] | None:
    try:
        return None if text is None else [kind(part) for part in text.lower().split(separator)]
    except ValueError:
        raise InputError(f"{option} takes numbers joined by {separator!r}, not {text!r}") from None


def read_labels(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read the labels in {path}: {error}") from error


def command(
    model: Annotated[Path, typer.Argument(help="An ONNX file.")],
    calib: Annotated[Path, typer.Option(help="A folder of pictures like those that the network will meet.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="[default: the model's name, .zyn]")] = None,
    device: Annotated[str, typer.Option(help=", ".join(DEVICES))] = "xc7z020",
    precision: Annotated[Precision, typer.Option(help="auto: 8 bits, and 16 where a layer needs it.")] = Precision.auto,
    max_error: Annotated[float, typer.Option(help="Largest RMS error against float, as a share.")] = 0.1,
    input_size: Annotated[str | None, typer.Option(help="HEIGHTxWIDTH, if the model leaves it open.")] = None,
    mean: Annotated[str | None, typer.Option(help="Pictures become (pixel / 255 - mean) / std.")] = None,
    std: Annotated[str | None, typer.Option(help="One number, or one for each channel: 0.229,0.224,0.225")] = None,
    labels: Annotated[Path | None, typer.Option(help="A text file with a class name on each line.")] = None,
) -> None:
    """Quantise and schedule a model into a .zyn file.

    zynnia compile model.onnx --calib photos/ -o net.zyn
    """
    from zynnia.compiler import compile

    output = output or Path(model.stem + ".zyn")
    if output.resolve() == model.resolve():
        raise InputError(f"{output} is the model itself: choose another name with -o")
    network = compile(
        model,
        calib,
        device,
        {"8": 8, "16": 16}.get(precision.value, "auto"),  # type: ignore[arg-type]
        max_error,
        input_size=numbers(input_size, "x", int, "--input-size"),
        mean=numbers(mean, ",", float, "--mean"),
        std=numbers(std, ",", float, "--std"),
        labels=read_labels(labels) if labels else None,
    )
    network.save(output)
    cycles, clock = network.program.estimated_cycles, find_device(device).clock_mhz
    print(f"{output}: {len(network.graph.nodes)} layers, {network.error:.1%} from float on held-back pictures")
    print(f"estimated {cycles:,} cycles: {clock * 1e6 / cycles:,.1f} frames a second at an assumed {clock} MHz")
