"""Builds a device's simulator once, into the user's cache."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from zynnia.errors import EngineError
from zynnia.files import cache_folder, replacing
from zynnia.hardware.devices import Device
from zynnia.hardware.verilog import TOP, modules, package_text
from zynnia.progress import working

OLDEST_VERILATOR = "5.006"
HARNESS = [Path(__file__).with_name(name) for name in ("harness.vlt", "harness.cpp", "memory_model.h")]
OPTIONS = [
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "-Wno-fatal", "--top-module", TOP),
    *("--x-assign", "fast", "--x-initial", "unique", "--unroll-count", "256", "--expand-limit", "256"),
    *(
        "-CFLAGS",
        "-fPIC -fvisibility-inlines-hidden -fno-semantic-interposition",
        "-LDFLAGS",
        "-shared -static-libstdc++",
    ),
    *("-MAKEFLAGS", "OPT_FAST=-O2", "-o", "engine.so"),
]
NEWER_WARNINGS = ["-Wfuture-PROCASSINIT"]  # the RTL waives these, and an older Verilator would refuse their names


def tool_path() -> str:
    """Python's own environment first, so that its tools are found without activating it."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])


def lacking(problem: str) -> EngineError:
    return EngineError(
        f"{problem}. The simulator needs Verilator {OLDEST_VERILATOR} or later, a C++ compiler and make: "
        "apt install verilator g++ make (Debian 12, Ubuntu 24.04 or later), or conda install -c conda-forge verilator. "
        "--on golden gives the same results without them"
    )


def run_tool(*command: str, folder: Path) -> str:
    """Gives its output. An interruption also stops the compilers that it has started."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"PATH": tool_path(), "TMPDIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, complaints = process.communicate()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise EngineError(f"the simulator did not build:\n{complaints[-3000:]}")
    return output.strip()


def find_verilator(folder: Path) -> str:
    """Once it is known to be new enough, and to have the programs that its makefiles call."""
    if (verilator := shutil.which("verilator", path=tool_path())) is None:
        raise lacking("Verilator is not installed")
    if " " in (real := os.path.realpath(verilator)):
        raise lacking(f"Verilator cannot run from a path with a space, as {real} is")
    verilator = str(Path(verilator).absolute())
    version = re.search(r"\d+\.\d+", run_tool(verilator, "--version", folder=folder))
    if version and float(version[0]) < float(OLDEST_VERILATOR):
        raise lacking(f"{verilator} is version {version[0]}")
    root = run_tool(verilator, "--getenv", "VERILATOR_ROOT", folder=folder)
    compilers = re.findall(r"(?m)^CXX\s*=\s*(\S+)", Path(root, "include", "verilated.mk").read_text())
    for program in ("make", *compilers):
        if not shutil.which(program, path=tool_path()):
            raise lacking(f"{program} is not on the PATH")
    return verilator


def compile_library(device: Device) -> bytes:
    # On copies, since Verilator's makefiles cannot take a space in a path.
    place = "/tmp" if " " in os.path.realpath(tempfile.gettempdir()) else None
    with tempfile.TemporaryDirectory(prefix="zynnia-", dir=place, ignore_cleanup_errors=True) as name:
        verilator = find_verilator(folder := Path(name))
        (folder / "zy_pkg.sv").write_text(package_text(device))
        copies = [Path(shutil.copyfile(path, folder / path.name)).name for path in (*HARNESS, *modules())]
        sources = [name for name in copies if not name.endswith(".h")]
        run_tool(verilator, *OPTIONS, *NEWER_WARNINGS, sources[0], "zy_pkg.sv", *sources[1:], folder=folder)
        return (folder / "obj_dir" / "engine.so").read_bytes()


def simulator_library(device: Device) -> Path:
    digest = hashlib.sha256(repr((OPTIONS, package_text(device), os.uname().machine)).encode())
    for path in (*HARNESS, *modules()):
        digest.update(path.read_bytes())
    library = cache_folder() / f"{device.name}-{digest.hexdigest()[:16]}.so"
    try:
        if not library.exists():
            library.parent.mkdir(parents=True, exist_ok=True)
            with working(f"Building the {device.name} simulator, once"), FileLock(library.with_suffix(".lock")):
                if not library.exists():  # another process may have built it meanwhile
                    content = compile_library(device)
                    with replacing(library) as file:
                        file.write(content)
    except OSError as error:
        raise EngineError(f"cannot build the simulator: {error}. XDG_CACHE_HOME sets where it is kept") from error
    return library
