"""A real zynnia view, and a slow link to put before it."""

import email
import io
import json
import socket
import time
from collections import deque
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event, Thread

import urllib3
from PIL import Image

from tests.serving.harness import start
from zynnia.runtime.engines import open_engine
from zynnia.streams.channels import Shot
from zynnia.tasks.analyser import Analyser
from zynnia.viewer.server import serving
from zynnia.viewer.sources import Source
from zynnia.viewer.station import Station


def port_of(url):
    return int(url.rpartition(":")[2])


class View:
    def __init__(self, *arguments, **environment):
        self.process = start("view", "--port", 0, *arguments, **environment)
        line = self.process.stdout.readline()
        assert line.startswith("showing"), self.process.communicate()[1]
        self.url = line.split()[-1]
        self.port = port_of(self.url)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        try:
            self.errors = self.process.communicate(timeout=60)[1]
        finally:
            self.process.kill()
        assert error[0] or (self.process.returncode == 0 and "Traceback" not in self.errors), self.errors


@contextmanager
def on_show(network, picture, name="picture", rate=5):
    """A station in this process, which saves starting one. Gives it and its address."""
    stop = Event()

    def shots():
        for number in count():
            yield Shot(name, "", picture.copy, number)
            if stop.wait(1 / rate):
                return

    station = Station(name, [Source(name, shots)], print)
    runner = Thread(target=deque, args=(station.watch(Analyser(network, open_engine("golden", network))), 0))
    with serving(station, "127.0.0.1", 0) as url:
        runner.start()
        try:
            yield station, url
        finally:
            stop.set()
            runner.join()


def ask(url, **wish):
    """The state and the pictures, as the page asks for them."""
    reply = urllib3.request("POST", f"{url}/frames", json=wish, retries=False, timeout=60)
    assert reply.status == 200, reply.data
    message = email.message_from_bytes(f"Content-Type: {reply.headers['Content-Type']}\r\n\r\n".encode() + reply.data)
    parts = {
        p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in message.get_payload()
    }
    return json.loads(parts.pop("state")), {name: Image.open(io.BytesIO(jpeg)) for name, jpeg in parts.items()}


def until(get, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := get()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def next_frame(url, channel=0, **wish):
    def attempt():
        state, pictures = ask(url, channel=channel, **wish)
        return pictures and (state["channels"][channel]["frame"], pictures)

    return until(attempt)


class SlowLink:
    """A relay on loopback that lets through so many bytes a second."""

    def __init__(self, url, rate):
        self.port, self.rate = port_of(url), rate
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", self.port))
                for ends in ((near, far), (far, near)):
                    Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with source, suppress(OSError):
            while data := source.recv(1400):
                time.sleep(len(data) / self.rate)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
