"""Opens and schedules an uploaded network in a process of its own, with limits on memory and time.

The server touches the file only once it has passed. As a program: FILE in, a pickle out.
"""

from __future__ import annotations

import asyncio
import math
import os
import pickle
import resource
import sys
import tempfile
from pathlib import Path

from zynnia.errors import Error, FileFormatError, ModelError
from zynnia.network import Network, load
from zynnia.scheduler.program import Program

MOST_LAYERS = 4096
MOST_VALUES = 1 << 26  # in one tensor
MOST_REGION_BYTES = 256 << 20
MOST_CYCLES = 2_000_000_000  # the engine's counter has 32 bits
MOST_MEMORY = 2 << 30
MOST_SECONDS = 300


def require(what: str, amount: int, limit: int) -> None:
    if not 0 < amount <= limit:
        raise ModelError(f"the network has {amount:,} {what}, and this server takes 1 to {limit:,}")


def examine(path: Path) -> Program:
    network = load(path)
    require("layers", len(network.graph.nodes), MOST_LAYERS)
    for shape in network.graph.shapes.values():
        require("values in one tensor", math.prod(shape), MOST_VALUES)
    dict(network.graph.run({port.tensor: None for port in network.graph.inputs}, lambda *_: None))  # is it in order?
    network.program = network.schedule()  # an upload's weights stay out of the cache
    require("bytes of weights and tensors", sum(network.program.region_bytes.values()), MOST_REGION_BYTES)
    require("cycles a frame", network.program.estimated_cycles, MOST_CYCLES)
    require("output values", sum(output.size for output in network.blank_outputs()), MOST_VALUES)
    return network.program


def verdict(path: Path) -> Program | Error:
    memory = min(MOST_MEMORY, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    resource.setrlimit(resource.RLIMIT_DATA, (min(memory, sys.maxsize),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS,) * 2)  # holds even if the server dies
    try:
        return examine(path)
    except Error as error:
        return ModelError(str(error)[:1000])
    except MemoryError:
        return ModelError(f"scheduling the network takes more than this server's limit of {memory >> 20} MB")
    except Exception as error:
        return FileFormatError(f"the upload holds no valid network ({error!r:.200})")


async def open_upload(content: bytes) -> Network:
    with tempfile.TemporaryDirectory(prefix="zynnia-") as folder:
        path = Path(folder, "upload.zyn")
        path.write_bytes(content)
        search = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", __name__, path.name),
            cwd=folder,
            env=os.environ | {"PYTHONPATH": search, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is the server's to handle
        )
        try:
            reply, _ = await child.communicate()
        finally:
            if child.returncode is None:
                child.kill()
        if child.returncode:
            raise ModelError(f"the network could not be scheduled within this server's memory and {MOST_SECONDS} s")
        if isinstance(program := pickle.loads(reply), Error):  # our own child's pickle, not the sender's
            raise program
        network = await asyncio.to_thread(load, path)
    network.program = program
    return network


if __name__ == "__main__":
    pickle.dump(verdict(Path(sys.argv[1])), sys.stdout.buffer)
