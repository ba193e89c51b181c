"""A compiled network: what users save, load and run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from zynnia import zyn_file
from zynnia.cache import cached_schedule
from zynnia.errors import FileFormatError, InputError
from zynnia.hardware.devices import find_device
from zynnia.inputs import InputGate
from zynnia.ir.graph import Graph
from zynnia.pictures import Picture, Preprocess
from zynnia.progress import working
from zynnia.runtime.engines import Engine, open_engine
from zynnia.scheduler.program import Program, schedule
from zynnia.tasks.kinds import Task

if TYPE_CHECKING:
    from zynnia.tasks.findings.base import Finding

SHIPPED = Path(__file__).parent / "networks"

Input = Picture | np.ndarray
Inputs = Input | Sequence[Input] | Mapping[str, Input]


@dataclass(frozen=True)
class Result:
    outputs: list[np.ndarray]  # float, in the model's own order, shape and layout
    cycles: int | None  # the engine's count for one frame; golden has none


def join_frames(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Frames lie along the first axis, as a model's batch does."""
    return parts[0] if len(parts) == 1 else np.concatenate([np.atleast_1d(part) for part in parts])


@dataclass(eq=False)
class Network:
    graph: Graph
    device: str
    preprocess: Preprocess = field(default_factory=Preprocess)
    labels: tuple[str, ...] = ()
    error: float | None = None  # against the float model, on held-back samples
    layer_errors: dict[str, float] = field(default_factory=dict)  # the same for each tensor
    takes_pictures: bool = True  # False if it was calibrated on arrays that `preprocess` does not give
    task: Task | None = None  # None for a classifier, and for outputs that mean nothing to Zynnia

    def __post_init__(self) -> None:
        self._engines: dict[str, Engine] = {}
        self._lock = Lock()

    @cached_property
    def program(self) -> Program:
        return cached_schedule(self.graph, find_device(self.device), self.schedule)

    def schedule(self) -> Program:
        """Afresh, and leaving nothing in the cache."""
        with working("Scheduling the network"):
            return schedule(self.graph, find_device(self.device))

    def save(self, path: str | PathLike[str]) -> None:
        zyn_file.write(Path(path), {item.name: getattr(self, item.name) for item in fields(self)})

    def run(self, x: Inputs, on: str = "golden") -> Result:
        """Runs a picture or a float array; with several inputs, a list or a dict of them.

        An array may hold a batch, which runs frame by frame.
        """
        inputs = self.quantise(x)
        with self._lock:
            frames = [self._engine(on).run(frame) for frame in inputs]
        outputs = [self.dequantise(frame.outputs) for frame in frames]
        return Result([join_frames(parts) for parts in zip(*outputs, strict=True)], frames[-1].cycles)

    def analyse(
        self,
        picture: Input,
        on: str = "golden",
        *,
        threshold: float | None = None,
        method: str | None = None,
        scale: float | None = None,
    ) -> Finding:
        """What `zynnia run` finds in a picture: a class, a mask, boxes or depth. It writes no file."""
        from zynnia.tasks.analyser import Analyser, Options

        with self._lock:
            return Analyser(self, self._engine(on), Options(threshold, method, scale))(picture)

    def _engine(self, on: str) -> Engine:
        if on not in self._engines:
            self._engines[on] = open_engine(on, self)
        return self._engines[on]

    def dequantise(self, tensors: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """The model's outputs for one frame, from the engine's. This runs the host's share of the model."""
        names = {port.tensor for port in self.graph.outputs}
        return self.graph.model_outputs({name: self.graph.grids[name].dequantise(tensors[name]) for name in names})

    def blank_outputs(self) -> list[np.ndarray]:
        """Outputs of the right shapes, without running an engine."""
        shapes = self.graph.shapes
        return self.dequantise({port.tensor: np.zeros(shapes[port.tensor], np.int16) for port in self.graph.outputs})

    def quantise(self, x: Inputs) -> list[dict[str, np.ndarray]]:
        """Each frame's input tensors, as the engine takes them."""
        if isinstance(x, Mapping):
            given = [x[gate.port.name] for gate in self._gates if gate.port.name in x]
        else:
            given = list(x) if isinstance(x, Sequence) and not isinstance(x, str) else [x]
        if len(given) != len(self._gates) or (isinstance(x, Mapping) and len(x) != len(given)):
            raise InputError(f"the network's inputs are: {', '.join(port.name for port in self.graph.inputs)}")
        batches = {gate.port.tensor: gate.quantise(item) for gate, item in zip(self._gates, given, strict=True)}
        if len({len(batch) for batch in batches.values()}) > 1:
            raise InputError("the inputs hold different numbers of frames")
        return [dict(zip(batches, frame, strict=True)) for frame in zip(*batches.values(), strict=True)]

    @cached_property
    def _gates(self) -> list[InputGate]:
        graph, preprocess = self.graph, self.preprocess if self.takes_pictures else None
        return [
            InputGate(port, graph.shapes[port.tensor], graph.grids[port.tensor], preprocess) for port in graph.inputs
        ]


def load(source: str | PathLike[str]) -> Network:
    """Opens a .zyn file, or a shipped network by name."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.zyn")}
    path = Path(source) if Path(source).is_file() else shipped.get(str(source))
    if path is None and (inside := sorted(Path(source).glob("*.zyn"))):
        raise InputError(f"{source} is a folder: name the file in it, such as {inside[0]}")
    if path is None:
        raise InputError(f"{source} is neither a file nor a shipped network ({', '.join(sorted(shipped))})")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path} is not compiled yet: zynnia compile makes a .zyn file of it")
    contents = zyn_file.read(path)
    if not isinstance(contents.get("graph"), Graph):
        raise FileFormatError(f"{path} does not hold a network")
    try:
        return Network(**contents)
    except TypeError as error:
        raise FileFormatError(f"{path} does not hold a network: {error}") from error
