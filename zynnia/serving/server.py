"""The HTTP routes of zynnia serve."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable, Mapping
from importlib.metadata import version

from aiohttp import web

from zynnia.errors import InputError
from zynnia.network import Network
from zynnia.runtime.engines import device_at
from zynnia.runtime.remote import protocol
from zynnia.serving import limits
from zynnia.serving.listener import application, listening
from zynnia.serving.models import Model, Repository
from zynnia.serving.worker import Worker

MOST_FRAME_BYTES = 32 << 20
MOST_JSON_BYTES = 8 << 20
JSON_BYTES_PER_VALUE = 32
SPARE_BYTES = 64 << 10  # for the names and settings around the values
NAME = r"{name:[\w.-]{1,128}}"


class Server:
    def __init__(self, on: str, networks: Mapping[str, Network]) -> None:
        self.about = {
            "name": "zynnia",
            "version": version("zynnia"),
            "extensions": ["binary_tensor_data", "model_repository"],
            "parameters": {"on": on, "device": device_at(on)},
        }
        self.repository, self.budget, self.worker = Repository(on, networks), limits.Budget(), Worker()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v2", self.describe),
            web.get("/v2/health/{state:live|ready}", self.health),
            web.get(f"/v2/models/{NAME}", self.describe_model),
            web.get(f"/v2/models/{NAME}/ready", self.model_ready),
            web.post(f"/v2/models/{NAME}/infer", self.infer),
            web.post("/v2/repository/index", self.index),
            web.post(f"/v2/repository/models/{NAME}/load", self.load),
            web.post(f"/v2/repository/models/{NAME}/unload", self.unload),
        ]

    def model(self, request: web.Request) -> Model:
        if model := self.repository.find(name := request.match_info["name"]):
            return model
        raise web.HTTPNotFound(text=f"there is no network named {name}")

    async def describe(self, request: web.Request) -> web.Response:
        return web.json_response(self.about)

    async def health(self, request: web.Request) -> web.Response:
        return web.json_response({request.match_info["state"]: True})

    async def describe_model(self, request: web.Request) -> web.Response:
        return web.json_response({"name": request.match_info["name"]} | self.model(request).metadata())

    async def model_ready(self, request: web.Request) -> web.Response:
        self.model(request)
        return web.json_response({"name": request.match_info["name"], "ready": True})

    async def index(self, request: web.Request) -> web.Response:
        names = [*self.repository.fixed, *self.repository.uploads]
        return web.json_response([{"name": name, "state": "READY"} for name in names])

    async def load(self, request: web.Request) -> web.Response:
        size = limits.body_size(request, protocol.MOST_NETWORK_BYTES * 4 // 3 + SPARE_BYTES)
        with self.budget.holding(size):
            content = protocol.uploaded_file(await limits.receive(request, size))
            if content is None:
                self.model(request)
            else:
                await self.repository.add(request.match_info["name"], content)
        return web.Response()

    async def unload(self, request: web.Request) -> web.Response:
        self.repository.remove(request.match_info["name"])
        return web.Response()

    async def infer(self, request: web.Request) -> web.Response:
        model, size = self.model(request), limits.body_size(request, MOST_FRAME_BYTES)
        split = protocol.json_length(request.headers, size)
        most_json = min(MOST_JSON_BYTES, SPARE_BYTES + JSON_BYTES_PER_VALUE * model.input_values)
        limits.require_within("the request's JSON", split, most_json)
        with self.budget.holding(size + 4 * model.output_values):
            body = await limits.receive(request, size)
            message = protocol.parse(protocol.REQUEST, body[:split])
            arrays = protocol.unpack(message.pop("inputs"), memoryview(body)[split:])  # as lists, they are large
            quantised = message["parameters"].get("quantised")
            inputs = model.checked(arrays) if quantised else await asyncio.to_thread(model.quantised, arrays)
            frame = await self.worker.run(model.engine, inputs)
            outputs = model.integer_outputs(frame) if quantised else model.float_outputs(frame)
            outputs, binary = protocol.choose_outputs(message, outputs)
            as_text = sum(values.size for name, values in outputs.items() if name not in binary)
            if as_text * JSON_BYTES_PER_VALUE > MOST_JSON_BYTES:
                raise InputError(f"{as_text:,} values are too many for JSON: set the parameter binary_data_output")
            reply = {
                "model_name": request.match_info["name"],
                "id": message["id"],
                "parameters": {} if frame.cycles is None else {"cycles": frame.cycles},
            }
            content, headers = protocol.pack(reply, "outputs", outputs, binary)
            return await limits.send(request, web.Response(body=content, headers=headers), len(content))


async def serve(on: str, networks: Mapping[str, Network], host: str, port: int, ready: Callable[[int], None]) -> None:
    """Runs until SIGINT or SIGTERM. `ready` is told the port."""
    app = application(host)
    server = Server(on, networks)
    app.add_routes(server.routes())
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        async with listening(app, host, port) as bound:
            ready(bound)
            await stop.wait()
    finally:
        await server.worker.stop()
