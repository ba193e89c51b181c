"""A real zynnia serve on loopback, and clients that misbehave."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import urllib3

from zynnia.runtime.remote import protocol

ZYNNIA = [sys.executable, "-c", "from zynnia.cli import main; main()"]
ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2]), "OMP_NUM_THREADS": "1"}


def start(*arguments, **environment):
    command = [*ZYNNIA, *map(str, arguments)]
    variables = {name: value for name, value in os.environ.items() if name != protocol.TOKEN_VARIABLE}
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, env=variables | ENVIRONMENT | environment, **pipes)


def zynnia_command(*arguments, **environment):
    """Its exit status, output and errors."""
    with start(*arguments, **environment) as process:
        try:
            output, errors = process.communicate(timeout=300)
        finally:
            process.kill()
    return process.returncode, output, errors


class Server:
    def __init__(self, *arguments, **environment):
        self.arguments, self.environment, self.port = arguments, environment, 0
        self._start()

    def _start(self):
        self.process = start("serve", *self.arguments, "--port", self.port, **self.environment)
        line = self.process.stdout.readline()
        assert line.startswith("serving"), self.process.communicate()[1]
        self.address = line.split()[-1]
        self.port = int(self.address.rpartition(":")[2])

    def restart(self):
        """Without warning, as after a crash."""
        self.process.kill()
        assert self.process.communicate()[1] == ""
        self._start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        try:
            errors = self.process.communicate(timeout=60)[1]
        finally:
            self.process.kill()
        assert error[0] or (self.process.returncode, errors) == (0, "")

    def request(self, path, body=None, headers=None):
        """The status and the JSON."""
        body = json.dumps(body) if isinstance(body, dict) else body
        method, url = "GET" if body is None else "POST", f"http://{self.address}{path}"
        reply = urllib3.request(method, url, body=body, headers=headers, retries=False, timeout=120)
        return reply.status, json.loads(reply.data[: protocol.json_length(reply.headers, len(reply.data))] or "{}")

    def connect(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(data)
        return connection

    def resident_mb(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def open_files(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))


def raw_request(name="weather", size=None):
    """A whole request for one picture, as bytes."""
    body, headers = protocol.pack({}, "inputs", {"input": np.zeros((128, 128, 3), np.uint8)}, {"input"})
    headers |= {"Host": "localhost", "Content-Length": size or len(body)}
    lines = [f"POST /v2/models/{name}/infer HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def status_of(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


def misbehave(server, random):
    """One of each kind of bad client. Returns a connection that is left half-sent."""
    whole = raw_request()
    server.connect(whole).close()  # gone before the answer
    server.connect(whole[: random.integers(1, len(whole))]).close()
    assert status_of(server.connect(raw_request(size=10**12))) == 413
    assert status_of(server.connect(b"\x16\x03" + random.bytes(200) + b"\r\n\r\n")) == 400
    assert status_of(server.connect(whole.replace(b'"shape": [128', b'"shape": [127'))) == 400
    assert server.request("/v2/models/weather/infer", random.bytes(300))[0] == 400
    return server.connect(whole[: random.integers(1, len(whole))])
