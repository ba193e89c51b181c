"""The networks that a server holds, and what a request asks of one."""

from __future__ import annotations

import asyncio
import gc
import math
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from zynnia.errors import InputError
from zynnia.network import Network
from zynnia.runtime.driver import Frame, OutOfMemoryError
from zynnia.runtime.engines import open_engine
from zynnia.runtime.remote.protocol import DIGEST_PREFIX, content_name, engine_form
from zynnia.serving.vetting import open_upload

MOST_UPLOADS = 8


class Model:
    def __init__(self, network: Network, on: str, digest: str = "") -> None:
        self.network, self.digest, self.graph = network, digest, network.graph
        self.engine = open_engine(on, network)
        outputs = zip(self.graph.output_names, network.blank_outputs(), strict=True)
        self.output_shapes = {name: values.shape for name, values in outputs}
        self.input_values = sum(math.prod(port.shape) for port in self.graph.inputs)
        self.output_values = sum(map(math.prod, self.output_shapes.values()))

    def metadata(self) -> dict[str, Any]:
        shapes = {"inputs": {port.name: port.shape for port in self.graph.inputs}, "outputs": self.output_shapes}
        return {"platform": "zynnia"} | {
            side: [{"name": name, "datatype": "FP32", "shape": shape} for name, shape in ports.items()]
            for side, ports in shapes.items()
        }

    def checked(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Inputs that the client has quantised."""
        wanted = {port.tensor: engine_form(self.graph, port.tensor) for port in self.graph.inputs}
        if {name: (values.dtype, values.shape) for name, values in arrays.items()} != wanted:
            forms = ", ".join(f"{name}: {dtype} {shape}" for name, (dtype, shape) in wanted.items())
            raise InputError(f"the network's quantised inputs are {forms}")
        return arrays

    def quantised(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        frames = self.network.quantise(arrays)
        if len(frames) != 1:
            raise InputError(f"a request holds one frame, not {len(frames)}")
        return frames[0]

    def integer_outputs(self, frame: Frame) -> dict[str, np.ndarray]:
        return {name: values.astype(f"int{self.graph.grids[name].bits}") for name, values in frame.outputs.items()}

    def float_outputs(self, frame: Frame) -> dict[str, np.ndarray]:
        return dict(zip(self.graph.output_names, self.network.dequantise(frame.outputs), strict=True))


class Repository:
    """The networks that the server was started with stay. Uploads make way for others, least recently used first."""

    def __init__(self, on: str, networks: Mapping[str, Network]) -> None:
        self.on = on
        self.fixed = {name: Model(network, on) for name, network in networks.items()}
        self.uploads: OrderedDict[str, Model] = OrderedDict()
        self.loading = asyncio.Lock()

    def find(self, name: str) -> Model | None:
        if name in self.uploads:
            self.uploads.move_to_end(name)
        return self.fixed.get(name) or self.uploads.get(name)

    def remove(self, name: str) -> None:
        self._require_changeable(name)
        self.uploads.pop(name, None)

    async def add(self, name: str, content: bytes) -> None:
        self._require_changeable(name)
        digest = content_name(content)
        if name.startswith(DIGEST_PREFIX) and name != digest:
            raise InputError(f"a name that starts with {DIGEST_PREFIX} must be the file's own digest")
        async with self.loading:
            if name not in self.uploads or self.uploads[name].digest != digest:
                self.uploads[name] = await self._open(await open_upload(content), digest)
            self.uploads.move_to_end(name)
            if len(self.uploads) > MOST_UPLOADS:
                self.uploads.popitem(last=False)

    async def _open(self, network: Network, digest: str) -> Model:
        while True:
            try:
                return await asyncio.to_thread(Model, network, self.on, digest)
            except OutOfMemoryError:
                if not self.uploads:
                    raise
            self.uploads.popitem(last=False)
            gc.collect()

    def _require_changeable(self, name: str) -> None:
        if name in self.fixed:
            raise InputError(f"the server was started with {name}, which cannot be changed: choose another name")
