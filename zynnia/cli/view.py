"""zynnia view"""

import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.run import ffmpeg_options


def command(
    network: Annotated[str, typer.Argument(help="A .zyn file, or a shipped network by name.")],
    sources: Annotated[list[str], typer.Argument(help="/dev/videoN, rtsp://..., videos, pictures, folders of them.")],
    camera_depth: Annotated[
        list[str] | None, typer.Option(help="The depth that a camera measures. Once for each channel that has it.")
    ] = None,
    on: Annotated[str, typer.Option(help="golden (the integer model), sim (the RTL), board or HOST:PORT.")] = "golden",
    host: Annotated[str, typer.Option(help="Any address but loopback needs ZYNNIA_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8080,
    ffmpeg: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, for opening cameras and streams.")] = None,
    threshold: Annotated[float | None, typer.Option(help="A detector's lowest score, from 0 to 1.")] = None,
    method: Annotated[str | None, typer.Option(help="How a depth map's top layer is cut: layer or otsu.")] = None,
    scale: Annotated[float | None, typer.Option(help="Resize by this for a tiled network: 0.1 makes 2 cm 20.")] = None,
) -> None:
    """Show what a network sees, live, on a web page.

    \b
    zynnia view canopy flight.mp4
    zynnia view weather rtsp://north/live rtsp://south/live --on zynq:8000
    ZYNNIA_TOKEN=... zynnia view canopy /dev/video4 --camera-depth /dev/video0 --on board --host 0.0.0.0
    """
    from zynnia.network import load
    from zynnia.runtime.engines import open_engine
    from zynnia.tasks.analyser import Analyser, Options
    from zynnia.viewer.server import serving
    from zynnia.viewer.sources import find_sources
    from zynnia.viewer.station import Station

    net = load(network)
    channels = find_sources(
        sources, camera_depth or [], ffmpeg_options(ffmpeg or []), lambda *out: station.report(*out)
    )
    station: Station = Station(f"{Path(network).stem} on {on}", channels, partial(print, "zynnia:", file=sys.stderr))
    with suppress(KeyboardInterrupt), serving(station, host, port) as address:
        analyser = Analyser(net, open_engine(on, net), Options(threshold, method, scale))
        print(f"showing {station.title} at {address}", flush=True)
        with closing(station.watch(analyser)) as scenes:
            for _ in scenes:
                pass
        raise typer.Exit(1)  # only a failure ends a channel
