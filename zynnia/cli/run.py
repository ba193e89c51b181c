"""zynnia run"""

from __future__ import annotations

import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zynnia.errors import InputError
from zynnia.hardware.devices import find_device

if TYPE_CHECKING:
    import numpy as np

    from zynnia.network import Network


def output_stems(files: list[Path]) -> list[str]:
    """A name for each input's results, even when two inputs have the same one."""
    repeats = Counter(file.stem for file in files)
    return [f"{file.stem}-{n}" if repeats[file.stem] > 1 else file.stem for n, file in enumerate(files, 1)]


def interpret(network: Network, outputs: list[np.ndarray], stem: Path) -> dict[str, Any]:
    import numpy as np

    from zynnia.tasks.classify import classify, is_classifier

    if is_classifier(outputs):
        return dict(zip(("label", "score"), classify(outputs[0], network.labels), strict=True))
    path = stem.with_name(f"{stem.name}.npz")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, *outputs)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return {"outputs": str(path)}


def describe(record: dict[str, Any], clock_mhz: int) -> str:
    parts = [f"{record['label']} {record['score']:.1%}" if "label" in record else record["outputs"]]
    if cycles := record.get("cycles"):
        parts.append(f"{cycles:,} cycles, {clock_mhz * 1e6 / cycles:,.0f} frames/s at an assumed {clock_mhz} MHz")
    if record.get("matches_golden"):
        parts.append("matches golden")
    return f"{record['file']}: {', '.join(parts)}"


def command(
    network: Annotated[str, typer.Argument(help="A .zyn file, or a shipped network: weather.")],
    pictures: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    on: Annotated[str, typer.Option(help="golden (the integer model) or sim (the RTL).")] = "golden",
    check: Annotated[bool, typer.Option("--check", help="Compare each result with golden, bit for bit.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each picture.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for results that are files.")] = Path("results"),
) -> None:
    """Run a network on pictures.

    zynnia run weather photos/ --on sim --check
    """
    from zynnia.network import load
    from zynnia.pictures import find_pictures
    from zynnia.runtime.engines import open_engine

    net, unread = load(network), 0
    files = [file for path in pictures for file in (find_pictures(path) if path.is_dir() else [path])]
    engine = open_engine(on, net)
    for file, stem in zip(files, output_stems(files), strict=True):
        try:
            (inputs,) = net.quantise(file)
        except InputError as error:  # one bad picture does not cost the others their results
            print(f"zynnia: {error}", file=sys.stderr)
            unread += 1
            continue
        frame = engine.run(inputs)
        record: dict[str, Any] = {"file": str(file)} | ({} if frame.cycles is None else {"cycles": frame.cycles})
        if check:
            from zynnia.analysis.compare import check_against_golden

            check_against_golden(
                net.graph, inputs, frame.outputs, lambda graph: open_engine(on, replace(net, graph=graph))
            )
            record["matches_golden"] = True
        record |= interpret(net, net.dequantise(frame.outputs), out / stem)
        print(json.dumps(record) if as_json else describe(record, find_device(net.device).clock_mhz), flush=True)
    raise typer.Exit(1 if unread else 0)
