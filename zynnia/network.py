"""A compiled network: what users save, load and run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image

from zynnia import zyn_file
from zynnia.errors import FileFormatError, InputError
from zynnia.hardware.devices import find_device
from zynnia.ir.graph import Graph, Grid, Port
from zynnia.pictures import Picture, Preprocess, read_pixels
from zynnia.runtime.engines import Engine, open_engine
from zynnia.scheduler.program import Program, schedule

SHIPPED = Path(__file__).parent / "networks"

Input = Picture | np.ndarray
Inputs = Input | Sequence[Input] | Mapping[str, Input]


@dataclass(frozen=True)
class Result:
    outputs: list[np.ndarray]  # float, in the model's own order, shape and layout
    cycles: int | None  # the engine's count for one frame; golden has none


def picture_grid(preprocess: Preprocess, channels: int) -> Grid:
    """The grid on which a pixel, less 128, is its own quantised value."""
    mean, std = (np.resize(np.array(values, np.float64), channels) for values in (preprocess.mean, preprocess.std))
    return Grid(8, 1 / (255 * std), 255 * mean - 128)


@dataclass(eq=False)
class Network:
    graph: Graph
    device: str
    preprocess: Preprocess = field(default_factory=Preprocess)
    labels: tuple[str, ...] = ()
    error: float | None = None  # against the float model, on held-back samples

    def __post_init__(self) -> None:
        self._engines: dict[str, Engine] = {}
        self._lock = Lock()

    @cached_property
    def program(self) -> Program:
        return schedule(self.graph, find_device(self.device))

    def save(self, path: str | PathLike[str]) -> None:
        zyn_file.write(Path(path), {item.name: getattr(self, item.name) for item in fields(self)})

    def run(self, x: Inputs, on: str = "golden") -> Result:
        """Runs a picture or a float array; with several inputs, a list or a dict of them.

        An array may hold a batch, which runs frame by frame.
        """
        inputs = self.quantise(x)
        with self._lock:
            if on not in self._engines:
                self._engines[on] = open_engine(on, self)
            frames = [self._engines[on].run(frame) for frame in inputs]
        outputs = [self.dequantise(frame.outputs) for frame in frames]
        return Result([np.concatenate(parts) for parts in zip(*outputs, strict=True)], frames[-1].cycles)

    def dequantise(self, tensors: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """The model's outputs for one frame, from the engine's."""
        grids = self.graph.grids
        return [port.from_tensor(grids[port.tensor].dequantise(tensors[port.tensor])) for port in self.graph.outputs]

    def quantise(self, x: Inputs) -> list[dict[str, np.ndarray]]:
        """Each frame's input tensors, as the engine takes them."""
        ports = self.graph.inputs
        if isinstance(x, Mapping):
            given = [x[port.name] for port in ports if port.name in x] if len(x) == len(ports) else []
        else:
            given = list(x) if isinstance(x, Sequence) and not isinstance(x, str) else [x]
        if len(given) != len(ports):
            raise InputError(f"the network's inputs are: {', '.join(port.name for port in ports)}")
        batches = {port.tensor: self._quantise_input(port, item) for port, item in zip(ports, given, strict=True)}
        if len({len(batch) for batch in batches.values()}) > 1:
            raise InputError("the inputs hold different numbers of frames")
        return [dict(zip(batches, frame, strict=True)) for frame in zip(*batches.values(), strict=True)]

    def _quantise_input(self, port: Port, item: object) -> np.ndarray:
        shape, grid = self.graph.shapes[port.tensor], self.graph.grids[port.tensor]
        if isinstance(item, str | PathLike | Image.Image):
            pixels = read_pixels(item, shape[1], shape[2], shape[0])
            return grid.quantise(self.preprocess.normalise(pixels).transpose(2, 0, 1)[None])
        values = np.asarray(item)
        if values.dtype == np.uint8 and values.ndim == 3 and values.shape[2] == shape[0] > 1:
            return self._quantise_input(port, Image.fromarray(values))
        if values.dtype.kind != "f" or port.shape[1:] not in (values.shape, values.shape[1:]) or not values.size:
            raise InputError(
                f"{port.name} takes a picture or a float array of shape {port.shape}, "
                f"not {values.dtype} of shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise InputError(f"{port.name} holds NaN or infinity")
        return grid.quantise(port.to_tensors(values, shape))


def load(source: str | PathLike[str]) -> Network:
    """Opens a .zyn file, or a shipped network by name."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.zyn")}
    path = Path(source) if Path(source).is_file() else shipped.get(str(source))
    if path is None:
        raise InputError(f"{source} is neither a file nor a shipped network ({', '.join(sorted(shipped))})")
    try:
        return Network(**zyn_file.read(path))
    except TypeError as error:
        raise FileFormatError(f"{path} does not hold a network: {error}") from error
