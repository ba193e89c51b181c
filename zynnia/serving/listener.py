"""The HTTP server under zynnia serve and zynnia view."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from zynnia.errors import EngineError, Error, InputError
from zynnia.serving.access import guard, token_for

IDLE_SECONDS = 60  # before a connection with no whole request on it is closed

log = logging.getLogger(__name__)


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as error:
        headers = {name: value for name, value in error.headers.items() if name != "Content-Type"}
        return web.json_response({"error": error.text}, status=error.status, headers=headers)
    except Error as error:
        return web.json_response({"error": str(error)[:1000]}, status=500 if isinstance(error, EngineError) else 400)
    except ConnectionError:
        raise
    except Exception as error:
        log.exception("%s failed", request.path)
        return web.json_response({"error": f"the server failed: {error!r:.200}"}, status=500)


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def application(host: str, *around_guard: Middleware) -> web.Application:
    """Every route added to it is behind the access rules for this address."""
    return web.Application(middlewares=[errors_as_json, *around_guard, guard(token_for(host))])


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port that was really taken."""
    logging.getLogger("aiohttp.server").disabled = True  # or each malformed request would log a traceback
    runner = web.AppRunner(
        app,
        handler_cancellation=True,
        shutdown_timeout=1,
        keepalive_timeout=IDLE_SECONDS,
        auto_decompress=False,
        access_log=None,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
