"""Who may talk to a server: this machine's own programs, or anyone who has the token."""

from __future__ import annotations

import hmac
import ipaddress
import os
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from zynnia.errors import InputError
from zynnia.runtime.remote.protocol import TOKEN_VARIABLE

SHORTEST_TOKEN = 16


def is_loopback(host: str | None) -> bool:
    """Other names do not count, since whoever owns a name can point it anywhere."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def token_for(host: str) -> str | None:
    """The token that a server on this address demands. It is no option, because `ps` shows those."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and is_loopback(host):
        return None
    if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise InputError(
            f"to listen on {host or 'every address'}, {TOKEN_VARIABLE} must hold at least {SHORTEST_TOKEN} ASCII "
            f"characters: export {TOKEN_VARIABLE}=$(openssl rand -hex 16)"
        )
    return token


def is_local_caller(request: web.Request) -> bool:
    """A web page in a local browser also connects over loopback; its Origin or Host gives it away."""
    try:
        host = urlsplit(f"//{request.host}").hostname
    except ValueError:
        return False
    own_origin = f"http://{request.host}"
    return is_loopback(host) and request.headers.get("Origin", own_origin) == own_origin


def guard(token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token is None:
            if not is_local_caller(request):
                raise web.HTTPForbidden(text="without a token, this server answers only to localhost, and no web page")
        else:
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(given, f"Bearer {token}".encode()):
                raise web.HTTPUnauthorized(
                    text=f"the token is missing or wrong: set {TOKEN_VARIABLE} to the server's",
                    headers={"WWW-Authenticate": "Bearer"},
                )
        return await handler(request)

    return check
