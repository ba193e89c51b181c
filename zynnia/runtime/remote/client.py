"""An engine at the other end of zynnia serve."""

from __future__ import annotations

import json
import os
import socket
import tempfile
import uuid
import weakref
from collections import deque
from collections.abc import Mapping
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import urllib3

from zynnia.errors import EngineError, InputError
from zynnia.runtime.driver import Frame
from zynnia.runtime.remote import protocol

if TYPE_CHECKING:
    from zynnia.network import Network

DEPTH = 4  # requests in flight: enough to hide the round trip and keep the engine's queue full
UPLOAD_TRIES = 3
TIMEOUT = urllib3.Timeout(connect=5, read=600)  # a large network is slow to schedule on a board, or to simulate
# A frame can be sent twice without harm. The pauses add up to a minute, which lets a server restart.
RETRY = urllib3.Retry(
    total=35, read=3, backoff_factor=0.05, backoff_max=2, allowed_methods=None, status_forcelist=[503], redirect=False
)
# A board that loses power closes nothing: probe a silent connection, and give it up after 20 s.
KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 20_000}
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), value) for name, value in KEEPALIVE.items() if hasattr(socket, name)),
]


class Connection:
    def __init__(self, address: str) -> None:
        self.address = address
        try:
            url = urllib3.util.parse_url(address if "://" in address else f"http://{address}")
        except ValueError:
            url = urllib3.util.Url()
        if url.scheme not in ("http", "https") or not url.host or not url.port or url.auth or url.request_uri != "/":
            raise InputError(f"{address!r} is not HOST:PORT")
        token = os.environ.get(protocol.TOKEN_VARIABLE, "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError(f"{protocol.TOKEN_VARIABLE} must be one line of ASCII")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.pool = urllib3.connection_from_url(url.url, maxsize=DEPTH, timeout=TIMEOUT, socket_options=SOCKET_OPTIONS)
        # A mistyped address should fail at once.
        reply = self.checked(self.request("GET", "/v2", retries=False, timeout=TIMEOUT.connect_timeout))
        try:
            self.about = json.loads(reply.data)["parameters"]
            self.device: str | None = self.about["device"]
        except (ValueError, KeyError, TypeError):
            raise EngineError(f"{address} is not zynnia serve") from None

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] = {}, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        options = {"retries": RETRY, "redirect": False, **options}
        try:
            return self.pool.urlopen(method, path, body, {**self.headers, **headers}, **options)
        except urllib3.exceptions.HTTPError as error:
            cause = error.reason if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            raise EngineError(
                f"no answer from zynnia serve at {self.address}: {(cause and cause.__cause__) or cause}"
            ) from error

    def checked(self, reply: urllib3.BaseHTTPResponse) -> urllib3.BaseHTTPResponse:
        if reply.status == 200:
            return reply
        try:
            reason = json.loads(reply.data)["error"]
        except (ValueError, KeyError, TypeError):
            reason = f"HTTP status {reply.status}; is that zynnia serve?"
        raise EngineError(f"{self.address}: {reason}")


class Remote:
    depth = DEPTH

    def __init__(self, connection: Connection, network: Network) -> None:
        self.connection, self.graph = connection, network.graph
        with tempfile.TemporaryDirectory() as folder:
            network.save(path := Path(folder, "network.zyn"))
            self.content = path.read_bytes()
        self.name, self.uploading = protocol.content_name(self.content), Lock()
        self._upload()
        self.pending: deque[AsyncResult[Frame]] = deque()
        self.threads = ThreadPool(DEPTH)  # unlike an executor's, they do not hold up Ctrl-C
        weakref.finalize(self, self.threads.close)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Frame:
        return self._infer(*self._encode(inputs))

    def submit(self, inputs: Mapping[str, np.ndarray]) -> None:
        self.pending.append(self.threads.apply_async(self._infer, self._encode(inputs)))

    def collect(self) -> Frame:
        return self.pending.popleft().get()

    def _upload(self) -> None:
        connection = self.connection
        with self.uploading:
            if connection.request("GET", f"/v2/models/{self.name}/ready").status != 200:
                body = protocol.upload_body(self.content)
                connection.checked(connection.request("POST", f"/v2/repository/models/{self.name}/load", body))

    def _encode(self, inputs: Mapping[str, np.ndarray]) -> tuple[str, bytes, dict[str, str]]:
        arrays = {}
        for port in self.graph.inputs:
            values, (dtype, _) = inputs[port.tensor], protocol.engine_form(self.graph, port.tensor)
            if dtype == np.uint8 != values.dtype:
                values = values.transpose(1, 2, 0).astype(np.uint8) ^ 0x80
            arrays[port.tensor] = values.astype(dtype, copy=False)
        identity = uuid.uuid4().hex
        message = {"id": identity, "parameters": {"quantised": True, "binary_data_output": True}}
        return identity, *protocol.pack(message, "inputs", arrays, arrays.keys())

    def _infer(self, identity: str, body: bytes, headers: dict[str, str]) -> Frame:
        for _ in range(UPLOAD_TRIES):
            reply = self.connection.request("POST", f"/v2/models/{self.name}/infer", body, headers)
            if reply.status != 404:
                break
            self._upload()  # the server restarted, or needed the room
        content = self.connection.checked(reply).data
        split = protocol.json_length(reply.headers, len(content))
        message = protocol.parse(protocol.RESPONSE, content[:split])
        outputs = protocol.unpack(message["outputs"], memoryview(content)[split:])
        expected = {port.tensor: self.graph.shapes[port.tensor] for port in self.graph.outputs}
        if message["id"] != identity or {name: values.shape for name, values in outputs.items()} != expected:
            raise EngineError(f"{self.connection.address} answered with another request's result")
        return Frame(
            {name: values.astype(np.int16) for name, values in outputs.items()}, message["parameters"].get("cycles")
        )
