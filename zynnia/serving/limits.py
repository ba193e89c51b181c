"""Bounds on the memory and time that clients can take from a server."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

MOST_HELD_BYTES = 64 << 20  # for all requests together
LEAST_CHARGE = 64 << 10
SILENCE_SECONDS = 10
SLOWEST_BYTES_PER_SECOND = 50_000


def patience(size: int) -> float:
    return SILENCE_SECONDS + size / SLOWEST_BYTES_PER_SECOND


def body_size(request: web.Request, limit: int) -> int:
    if request.content_length is None and request.body_exists:
        raise web.HTTPLengthRequired(text="the request needs a Content-Length")
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise web.HTTPUnsupportedMediaType(text="compressed requests are not taken")
    require_within("the request", size := request.content_length or 0, limit)
    return size


def require_within(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise web.HTTPRequestEntityTooLarge(limit, size, text=f"{what} has {size:,} bytes, and the limit is {limit:,}")


class Budget:
    def __init__(self) -> None:
        self.held = 0

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        size = min(max(size, LEAST_CHARGE), MOST_HELD_BYTES)
        if self.held + size > MOST_HELD_BYTES:
            raise web.HTTPServiceUnavailable(text="the server is full: try again")
        self.held += size
        try:
            yield
        finally:
            self.held -= size


async def receive(request: web.Request, size: int) -> bytes:
    loop, chunks = asyncio.get_running_loop(), []
    deadline = loop.time() + patience(size)
    try:
        while not request.content.at_eof():
            # A timer costs more than the rest of a small request, so only a wait gets one.
            chunks.append(
                request.content.read_nowait()
                or await asyncio.wait_for(request.content.readany(), min(SILENCE_SECONDS, deadline - loop.time()))
            )
    except asyncio.TimeoutError:
        raise web.HTTPRequestTimeout(text="the rest of the request did not come") from None
    return b"".join(chunks)


async def send(request: web.Request, response: web.Response, size: int) -> web.Response:
    """Sends now, while the request is still charged, and drops a client that will not read."""
    if request.transport is None:
        raise ConnectionResetError
    timer = asyncio.get_running_loop().call_later(patience(size), request.transport.abort)
    try:
        await response.prepare(request)
        await response.write_eof()
    finally:
        timer.cancel()
    return response
