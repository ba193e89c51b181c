"""The checks, each of which gives one line of the report."""

from __future__ import annotations

import json
import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import count, takewhile
from typing import Any

import numpy as np

from zynnia.errors import EngineError, Error, InputError
from zynnia.network import SHIPPED, Network, load
from zynnia.runtime.driver import Driver, Frame
from zynnia.runtime.engines import open_engine
from zynnia.runtime.pipeline import stream
from zynnia.selftest.answers import FRAMES, RECORD, checksums, inputs_for, with_layers_exposed


def compare(frame: Frame, expected: Mapping[str, int], where: str) -> None:
    found = checksums(frame.outputs)
    if wrong := [name for name in expected if found.get(name) != expected[name]]:
        raise EngineError(f"{where}: {len(wrong)} of {len(expected)} tensors differ from golden, first {wrong[0]}")


def check_layers(network: Network, on: str, answers: dict[str, Any]) -> str:
    compare(open_engine(on, with_layers_exposed(network)).run(inputs_for(network)[0]), answers["layers"], "one frame")
    return f"{len(answers['layers'])} of {len(network.graph.nodes)} layers compared, all equal to golden"


def check_frames(network: Network, on: str, answers: dict[str, Any], seconds: float) -> str:
    engine, inputs = open_engine(on, network), inputs_for(network)
    if isinstance(engine, Driver):
        engine.submit(inputs[1])  # aborted by the next line, which must come out right all the same
    compare(frame := engine.run(inputs[0]), answers["frames"][0], "the first frame")
    start = time.perf_counter()
    numbers = takewhile(lambda n: n < FRAMES or time.perf_counter() < start + seconds, count())
    done = 0
    for done, frame in enumerate(stream(engine, (inputs[n % FRAMES] for n in numbers)), 1):
        compare(frame, answers["frames"][(done - 1) % FRAMES], f"queued frame {done}")
    rate = done / (time.perf_counter() - start)
    line = f"{done:,} queued frames equal to golden; {rate:,.1f} frames/s, measured"
    if frame.cycles:
        line += f"; {frame.cycles:,} cycles a frame, {frame.cycles * rate / 1e6:,.2f} million a second"
    return line


def setting(on: str, device: str) -> list[str]:
    """No host name or address: the report is meant to be sent on."""
    if ":" in on:
        from zynnia.runtime.remote.client import Connection

        on = f"{Connection(on).about['on']}, through zynnia serve"
    return [
        f"zynnia {version('zynnia')} self-test of the {device} on {on}",
        f"{platform.system()} {platform.release()} {platform.machine()}, "
        f"Python {platform.python_version()}, NumPy {np.__version__}",
        *([] if on.startswith("board") else ["This is not a board: the rates are those of a model."]),
    ]


def run_checks(on: str, device: str, seconds: float, names: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Of every shipped network, unless some are named."""
    recorded = json.loads(RECORD.read_text())
    if unknown := [name for name in names if name not in recorded]:
        raise InputError(f"{unknown[0]} is not a shipped network ({', '.join(recorded)})")
    for name in names or recorded:
        network, answers = replace(load(SHIPPED / f"{name}.zyn"), device=device), recorded[name]
        checks: list[Callable[..., str]] = [check_layers, partial(check_frames, seconds=seconds)]
        for check in checks:
            try:
                yield True, f"ok    {name}: {check(network, on, answers)}"
            except Error as error:
                yield False, f"FAIL  {name}: {str(error).replace(on, 'the server') if ':' in on else error}"
