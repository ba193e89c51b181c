"""Makes .venv from environment.yml and pyproject.toml, with nothing but Python to start from."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
BOOTSTRAP = ROOT / "build" / "bootstrap"
GET_MICROMAMBA = """
import asyncio, sys, rattler
async def main():
    host = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba ==2.9.0"], virtual_packages=host)
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(main())
"""


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), cwd=ROOT, check=True)


def micromamba() -> str:
    fetched = BOOTSTRAP / "conda" / "bin"
    if found := shutil.which("micromamba", path=os.pathsep.join([os.environ["PATH"], str(fetched)])):
        return found
    venv.create(BOOTSTRAP, with_pip=True)
    run(BOOTSTRAP / "bin" / "pip", "install", "--quiet", "py-rattler==0.30.0")
    run(BOOTSTRAP / "bin" / "python", "-c", GET_MICROMAMBA, fetched.parent)
    return str(fetched / "micromamba")


def prefix() -> Path:
    """Verilator and conda's compiler cannot run from a path with a space. In one, .venv links to the user's cache."""
    if " " in str(ROOT) and not os.path.lexists(ENVIRONMENT):
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        ENVIRONMENT.symlink_to(cache / "zynnia" / f"venv-{hashlib.sha256(bytes(ROOT)).hexdigest()[:16]}")
    if " " in str(place := ENVIRONMENT.resolve()):
        sys.exit(f"the tools cannot run from {place}: remove .venv, and set XDG_CACHE_HOME to a path with no space")
    return place


def main() -> None:
    print(
        "Setting up .venv: Verilator, Icarus, Yosys, a C++ compiler and PyTorch, from conda-forge and PyPI",
        flush=True,
    )
    place = prefix()
    verb = "install" if (place / "conda-meta").is_dir() else "create"
    run(micromamba(), verb, "--yes", "--quiet", "--prefix", place, "--file", "environment.yml")
    pip = [place / "bin" / "python", "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    run(*pip, "--group", "dev", "--editable", ".[train]")
    run(*pip, "--no-deps", "--group", "tcl-lint")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"set-up failed: {error}")
