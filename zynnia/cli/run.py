"""zynnia run"""

from __future__ import annotations

import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zynnia.cli.options import Ffmpeg, Method, NetworkName, On, Scale, Threshold, ffmpeg_options
from zynnia.errors import InputError
from zynnia.hardware.devices import DEVICES, find_device

if TYPE_CHECKING:
    from zynnia.network import Network
    from zynnia.runtime.engines import Engine


def engine_at(on: str, network: Network, checked: bool) -> Engine:
    from zynnia.runtime.engines import open_engine, require_golden

    if not checked:
        return open_engine(on, network)
    require_golden()
    from zynnia.analysis.compare import CheckedEngine

    return CheckedEngine(
        network.graph,
        lambda graph: open_engine(on, network if graph is network.graph else replace(network, graph=graph)),
    )


def describe(record: dict[str, Any], words: list[str], device: str) -> str:
    parts, clock_mhz = [*words], DEVICES[device].clock_mhz
    if cycles := record.get("cycles"):
        rate = clock_mhz * 1e6 / cycles
        speed = f"{rate:,.0f} frames/s" if rate >= 10 else f"{1 / rate:,.2f} s"
        parts.append(f"{cycles:,} cycles, {speed} at an assumed {clock_mhz} MHz")
    if record.get("matches_golden"):
        parts.append("matches golden")
    frame = f" frame {record['frame']}" if "frame" in record else ""
    return f"{record['file']}{frame}: {', '.join(parts)}"


def command(
    network: NetworkName,
    sources: Annotated[list[str], typer.Argument(help="Pictures, folders of them, videos, /dev/videoN, rtsp://...")],
    on: On = "golden",
    device: Annotated[str | None, typer.Option(help=f"Schedule for another device: {', '.join(DEVICES)}.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Compare each result with golden, bit for bit.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each picture or frame.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for results that are files.")] = Path("results"),
    annotate: Annotated[bool, typer.Option(help="Write each video again, with its results drawn on.")] = True,
    frames: Annotated[int | None, typer.Option(min=1, help="Read only this many frames of each video.")] = None,
    ffmpeg: Ffmpeg = None,
    threshold: Threshold = None,
    method: Method = None,
    scale: Scale = None,
) -> None:
    """Run a network on pictures, orthomosaics, videos, cameras and streams.

    \b
    zynnia run weather photos/ --on sim --check
    zynnia run crowns orthomosaic.tif --out survey/
    zynnia run fruit orchard.mp4 --threshold 0.4 --json
    zynnia run weather road.mp4 /dev/video0 rtsp://camera/live --on zynq:8000
    """
    from zynnia.network import load
    from zynnia.streams.channels import find_channels
    from zynnia.streams.destination import check_clashes, check_writable
    from zynnia.streams.feed import End
    from zynnia.streams.outputs import Outputs, recording_paths
    from zynnia.streams.runner import run_channels
    from zynnia.tasks.analyser import Analyser, Options, result_endings

    net, failed = load(network), False
    net = replace(net, device=find_device(device or net.device).name)
    endings = result_endings(net.task)
    channels = find_channels(sources, ffmpeg_options(ffmpeg), frames, out, endings)
    paths = recording_paths(channels, out) if annotate else {}
    if net.task:
        check_clashes(channels, out, endings)
        check_writable(out)
    analyser = Analyser(net, engine_at(on, net, check), Options(threshold, method, scale))
    with Outputs(paths) as outputs, closing(run_channels(analyser, channels, outputs.count_tiles)) as results:
        for channel, item, finding in results:
            if isinstance(item.error, InputError):  # one bad source does not cost the others their results
                print(f"zynnia: {item.error}", file=sys.stderr)
                failed = True
            elif item.error:
                raise item.error
            if isinstance(item, End):
                outputs.finish(channel)
            elif finding:
                record: dict[str, Any] = {"file": item.name}
                record |= {} if item.number is None else {"frame": item.number, "seconds": round(item.seconds, 3)}
                record |= {} if finding.cycles is None else {"cycles": finding.cycles}
                record |= {"matches_golden": True} if check else {}
                files = finding.save(out / item.stem, brief=item.number is not None)
                record |= finding.record() | files
                words = [finding.caption(), *files.values()]
                print(json.dumps(record) if as_json else describe(record, words, net.device), flush=True)
                outputs.add(channel, item, finding)
    raise typer.Exit(1 if failed else 0)
