"""Other engines' cycles for the same graph. docs/peers.md gives the method."""

import json
import pickle
import subprocess
import venv
from pathlib import Path

from ci.peers.layers import describe
from zynnia.ir.graph import Graph

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build" / "peers"
PEERS = {"Ethos-U65-512": "run_vela.py", "NNgen": "run_nngen.py"}


def peer_python() -> Path:
    """The peers' own interpreter, set up on first use and whenever the pins change."""
    folder, pins = BUILD / "venv", HERE / "requirements.txt"
    python, installed = folder / "bin" / "python", folder / pins.name
    if not installed.exists() or installed.read_text() != pins.read_text():
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", pins], check=True)
        installed.write_text(pins.read_text())
    return python


def peer_cycles(name: str, graph: Graph) -> dict[str, int | str]:
    """Each peer's cycles for a frame of an 8-bit graph, or the reason why it has no full figure."""
    if any(grid.bits != 8 for grid in graph.grids.values()):
        return dict.fromkeys(PEERS, "compared only at 8 bits")
    python, network = peer_python(), pickle.dumps(describe(graph))
    results = {}
    for peer, script in PEERS.items():
        folder = BUILD / Path(name).name / peer
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "log.txt").open("w") as log:
            run = subprocess.run([python, HERE / script], input=network, cwd=folder, stdout=log, stderr=log)
        results[peer] = (
            f"failed: see {log.name}" if run.returncode else json.loads((folder / "result.json").read_text())
        )
    return results
