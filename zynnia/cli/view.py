"""zynnia view"""

import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.options import Ffmpeg, Host, Method, NetworkName, On, Port, Scale, Threshold, ffmpeg_options


def command(
    network: NetworkName,
    sources: Annotated[list[str], typer.Argument(help="/dev/videoN, rtsp://..., videos, pictures, folders of them.")],
    camera_depth: Annotated[
        list[str] | None, typer.Option(help="The depth that a camera measures. Once for each channel that has it.")
    ] = None,
    on: On = "golden",
    host: Host = "127.0.0.1",
    port: Port = 8080,
    ffmpeg: Ffmpeg = None,
    threshold: Threshold = None,
    method: Method = None,
    scale: Scale = None,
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
    channels = find_sources(sources, camera_depth or [], ffmpeg_options(ffmpeg), lambda *out: station.report(*out))
    station: Station = Station(f"{Path(network).stem} on {on}", channels, partial(print, "zynnia:", file=sys.stderr))
    with suppress(KeyboardInterrupt), serving(station, host, port) as address:
        analyser = Analyser(net, open_engine(on, net), Options(threshold, method, scale))
        print(f"showing {station.title} at {address}", flush=True)
        with closing(station.watch(analyser)) as scenes:
            for _ in scenes:
                pass
        raise typer.Exit(1)  # only a failure ends a channel
