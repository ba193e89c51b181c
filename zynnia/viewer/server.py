"""The routes of zynnia view. A page asks for frames when it has drawn the last ones, and gets the newest."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from string import Template
from threading import Thread

from aiohttp import FormData, web
from aiohttp.typedefs import Handler

from zynnia.runtime.remote import protocol
from zynnia.serving import limits
from zynnia.serving.listener import address, application, listening
from zynnia.viewer.scenes import Scene
from zynnia.viewer.station import Station

PAGE = Path(__file__).parent / "page"
HEARTBEAT_SECONDS = 1
MOST_WISH_BYTES = 64 << 10
WIDTHS = [320, 480, 640, 960, 1280]  # few, so that viewers share the encoded pictures
WISH = protocol.validator(
    protocol.record(
        channel={"type": ["integer", "null"], "minimum": 0, "default": None},  # null: all of them
        large=protocol.TEXT | {"default": ""},
        width={"enum": WIDTHS, "default": 640},
        seen={"type": "array", "items": protocol.TEXT, "default": []},  # the stamps of the scenes that it has
    )
)


def page(status: int) -> web.Response:
    """One file that holds no results, and may run no script but its own."""
    parts = {"style": (PAGE / "style.css").read_bytes(), "script": (PAGE / "view.js").read_bytes()}
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for kind, content in parts.items():
        policy.append(f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}'")
    template = Template((PAGE / "index.html").read_text("utf-8"))
    text = template.substitute({kind: content.decode() for kind, content in parts.items()})
    headers = {"Content-Security-Policy": "; ".join(policy), "Cache-Control": "no-store"}
    return web.Response(status=status, text=text, content_type="text/html", headers=headers)


@web.middleware
async def ask_for_token(request: web.Request, handler: Handler) -> web.StreamResponse:
    """An address bar cannot send a token, so the refusal of / is the page itself, which asks for one."""
    try:
        return await handler(request)
    except web.HTTPUnauthorized as refusal:
        if request.path != "/":
            raise
        response = page(refusal.status)
        response.headers["WWW-Authenticate"] = refusal.headers["WWW-Authenticate"]
        return response


class Routes:
    def __init__(self, station: Station) -> None:
        self.station, self.budget, self.news = station, limits.Budget(), asyncio.Event()
        self.painter = ThreadPoolExecutor(1)  # so that all viewers together take one core at most

    def announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()

    async def index(self, request: web.Request) -> web.Response:
        return page(200)

    async def frames(self, request: web.Request) -> web.Response:
        """A POST, since a browser then always names the page that sent it."""
        size, screens = limits.body_size(request, MOST_WISH_BYTES), self.station.screens
        with self.budget.holding(size):
            wish = protocol.parse(WISH, await limits.receive(request, size))
            if len(screens) == 1 or (wish["channel"] or 0) >= len(screens):  # a restart may have left fewer
                wish["channel"] = 0
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self.something_unseen(wish), HEARTBEAT_SECONDS)
            form = (await asyncio.get_running_loop().run_in_executor(self.painter, self.reply, wish))()
        with self.budget.holding(form.size or 0):
            return await limits.send(request, web.Response(body=form), form.size or 0)

    def unseen(self, wish: protocol.Message) -> dict[int, Scene]:
        scenes = {index: screen.scene for index, screen in enumerate(self.station.screens)}
        wanted = scenes if wish["channel"] is None else {wish["channel"]: scenes[wish["channel"]]}
        return {index: scene for index, scene in wanted.items() if scene and scene.stamp not in wish["seen"]}

    async def something_unseen(self, wish: protocol.Message) -> None:
        while not self.unseen(wish):
            await self.news.wait()

    def reply(self, wish: protocol.Message) -> FormData:
        form, scenes = FormData(default_to_multipart=True), self.unseen(wish)
        channels = [screen.status() for screen in self.station.screens]
        for index, scene in scenes.items():
            frame = channels[index]["frame"] = scene.describe(wish["large"])
            if wish["channel"] is None:
                sides = {"overlay": wish["width"] // (1 if len(channels) <= 4 else 2)}
            else:
                sides = {panel["view"]: wish["width"] // (1 if panel["large"] else 3) for panel in frame["panels"]}
            for view, side in sides.items():
                form.add_field(f"{index}.{view}", scene.jpeg(view, side), content_type="image/jpeg", filename="a.jpg")
        state = {"title": self.station.title, "channel": wish["channel"], "channels": channels}
        form.add_field("state", json.dumps(state))
        return form


@contextmanager
def serving(station: Station, host: str, port: int) -> Iterator[str]:
    """Serves the page from a thread of its own, and gives its address."""
    app, routes = application(host, ask_for_token), Routes(station)
    app.add_routes([web.get("/", routes.index), web.post("/frames", routes.frames)])
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        started = asyncio.run_coroutine_threadsafe(stack.enter_async_context(listening(app, host, port)), loop)
        station.changed = partial(loop.call_soon_threadsafe, routes.announce)
        yield f"http://{address(host, started.result())}"
    finally:
        station.changed = lambda: None
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        routes.painter.shutdown()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
