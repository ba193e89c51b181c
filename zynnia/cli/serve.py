"""zynnia serve"""

from pathlib import Path
from typing import Annotated

import typer

from zynnia.cli.options import Host, Port
from zynnia.errors import InputError


def command(
    networks: Annotated[
        list[str] | None, typer.Argument(help="Networks to offer by name. zynnia run uploads its own.")
    ] = None,
    on: Annotated[str, typer.Option(help="golden, sim or board.")] = "golden",
    host: Host = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Offer an engine to other machines, by the Open Inference Protocol.

    \b
    zynnia serve weather net.zyn
    ZYNNIA_TOKEN=... zynnia serve --on board --host 0.0.0.0
    """
    import asyncio
    import re

    from zynnia.network import load
    from zynnia.runtime.engines import require_golden
    from zynnia.serving.listener import address
    from zynnia.serving.server import serve

    if on not in ("golden", "sim", "board"):
        raise InputError(f"cannot serve {on!r}: choose golden, sim or board")
    if on == "golden":
        require_golden()
    named = {re.sub(r"[^\w.-]", "_", Path(source).stem, flags=re.ASCII): load(source) for source in networks or []}
    if len(named) < len(networks or []):
        raise InputError("two of the networks have the same name: rename one file")

    def ready(bound: int) -> None:
        print(f"serving {', '.join(named) or 'uploads'} on {on} at {address(host, bound)}", flush=True)

    asyncio.run(serve(on, named, host, port, ready))
