"""Arguments and options that several verbs take."""

from typing import Annotated, Literal

import typer

from zynnia.errors import InputError

NetworkName = Annotated[str, typer.Argument(help="A .zyn file, or a shipped network by name.")]
On = Annotated[str, typer.Option(help="golden (the integer model), sim (the RTL), board or HOST:PORT.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")]
Split = Annotated[
    Literal["train", "validation", "test"] | None, typer.Option(help="[default: test, else validation, else all]")
]
Host = Annotated[str, typer.Option(help="Any address but loopback needs ZYNNIA_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")]
Ffmpeg = Annotated[list[str] | None, typer.Option(help="NAME=VALUE, for opening cameras and streams.")]
Threshold = Annotated[float | None, typer.Option(help="A detector's lowest score, from 0 to 1.")]
Method = Annotated[str | None, typer.Option(help="How a depth map's top layer is cut: layer or otsu.")]
Scale = Annotated[float | None, typer.Option(help="Resize by this for a tiled network: 0.1 makes 2 cm 20.")]


def ffmpeg_options(settings: list[str] | None) -> dict[str, str]:
    if not all("=" in setting for setting in settings or []):
        raise InputError("--ffmpeg takes NAME=VALUE, such as video_size=1280x720")
    return dict(setting.split("=", 1) for setting in settings or [])
