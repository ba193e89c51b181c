"""zynnia run"""

from __future__ import annotations

import json
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from zynnia.errors import InputError
from zynnia.hardware.devices import DEVICES, find_device


def describe(record: dict[str, Any], clock_mhz: int) -> str:
    from zynnia.tasks.results import caption

    parts = [caption(record)]
    if cycles := record.get("cycles"):
        parts.append(f"{cycles:,} cycles, {clock_mhz * 1e6 / cycles:,.0f} frames/s at an assumed {clock_mhz} MHz")
    if record.get("matches_golden"):
        parts.append("matches golden")
    frame = f" frame {record['frame']}" if "frame" in record else ""
    return f"{record['file']}{frame}: {', '.join(parts)}"


def ffmpeg_options(settings: list[str]) -> dict[str, str]:
    if not all("=" in setting for setting in settings):
        raise InputError("--ffmpeg takes NAME=VALUE, such as video_size=1280x720")
    return dict(setting.split("=", 1) for setting in settings)


def command(
    network: Annotated[str, typer.Argument(help="A .zyn file, or a shipped network: weather.")],
    sources: Annotated[list[str], typer.Argument(help="Pictures, folders of them, videos, /dev/videoN, rtsp://...")],
    on: Annotated[str, typer.Option(help="golden (the integer model), sim (the RTL), board or HOST:PORT.")] = "golden",
    device: Annotated[str | None, typer.Option(help=f"Schedule for another device: {', '.join(DEVICES)}.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Compare each result with golden, bit for bit.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each picture or frame.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for results that are files.")] = Path("results"),
    annotate: Annotated[bool, typer.Option(help="Write each video again, with its results drawn on.")] = True,
    frames: Annotated[int | None, typer.Option(min=1, help="Read only this many frames of each video.")] = None,
    ffmpeg: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, for opening cameras and streams.")] = None,
) -> None:
    """Run a network on pictures, videos, cameras and streams.

    \b
    zynnia run weather photos/ --on sim --check
    zynnia run weather road.mp4 /dev/video0 rtsp://camera/live --on zynq:8000
    """
    from zynnia.network import load
    from zynnia.runtime.engines import as_tensors, open_engine, require_golden
    from zynnia.streams.channels import find_channels
    from zynnia.streams.feed import End
    from zynnia.streams.outputs import Outputs, recording_paths
    from zynnia.streams.runner import run_channels
    from zynnia.tasks.results import interpret

    net, failed = load(network), False
    net = replace(net, device=find_device(device or net.device).name)
    channels = find_channels(sources, ffmpeg_options(ffmpeg or []), frames)
    paths = recording_paths(channels, out) if annotate else {}
    engine = open_engine(on, net)
    if check:
        require_golden()
        from zynnia.analysis.compare import check_against_golden

        engine.depth = 1  # tracing a difference needs the engine to itself
    # So that recordings are closed. A job that a script puts in the background starts with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with Outputs(paths) as outputs, closing(run_channels(net, engine, channels)) as results:
        for channel, item, frame in results:
            problem = item.error if isinstance(item, End) else item.inputs
            if isinstance(problem, InputError):  # one bad source does not cost the others their results
                print(f"zynnia: {problem}", file=sys.stderr)
                failed = True
            elif isinstance(problem, Exception):
                raise problem
            if isinstance(item, End):
                outputs.finish(channel)
            elif frame and isinstance(item.inputs, dict):
                record: dict[str, Any] = {"file": item.name}
                record |= {} if item.number is None else {"frame": item.number, "seconds": round(item.seconds, 3)}
                record |= {} if frame.cycles is None else {"cycles": frame.cycles}
                if check:
                    check_against_golden(
                        net.graph,
                        as_tensors(item.inputs),
                        frame.outputs,
                        lambda graph: open_engine(on, replace(net, graph=graph)),
                    )
                    record["matches_golden"] = True
                record |= interpret(net, net.dequantise(frame.outputs), out / item.stem)
                print(json.dumps(record) if as_json else describe(record, DEVICES[net.device].clock_mhz), flush=True)
                outputs.add(channel, item, record)
    raise typer.Exit(1 if failed else 0)
