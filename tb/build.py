"""Builds a module for cocotb on Verilator.

cocotb's own build compiles Verilator's runtime again for every module, opens every inner signal to
VPI, and goes through makefiles that refuse a path with a space.
"""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from cocotb_tools.config import libs_dir, share_dir
from filelock import FileLock

RUNTIME = ("verilated", "verilated_cov", "verilated_dpi", "verilated_threads", "verilated_vcd_c", "verilated_vpi")
OPTIONS = [
    *("--cc", "--vpi", "--prefix", "Vtop", "--timescale", "1ns/1ns", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--x-assign", "unique", "--x-initial", "unique", "--unroll-count", "256"),
]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def digest_of(*things):
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def compile_together(sources, output, *options):
    """One translation unit, unoptimised: a bench's time goes into Python, not into the model."""
    include = Path(output_of("verilator", "--getenv", "VERILATOR_ROOT")) / "include"
    unit, partial = output.with_suffix(".cc"), output.with_suffix(".part")
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    paths = (f"-I{include}", f"-I{include / 'vltstd'}")
    output_of(os.environ.get("CXX", "c++"), "-w", "-O0", "-DVM_VPI=1", *paths, unit, *options, "-o", partial)
    partial.replace(output)


def runtime_object(root):
    """Verilator's runtime, compiled once for all modules."""
    target = root / f"runtime-{digest_of(RUNTIME, output_of('verilator', '--version'))}.o"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            compile_together([f"{name}.cpp" for name in RUNTIME], target, "-c")
    return target


def build_verilator(top, sources, parameters, folder, waves, coverage=False):
    """Leaves the program in folder/top, unless it is there and nothing has changed."""
    runtime, stamp, generated = runtime_object(folder.parent), folder / "stamp", folder / "generated"
    options = [*OPTIONS, *["--trace"] * waves, *(f"-G{name}={value}" for name, value in parameters.items())]
    options += ["--coverage-line", "--coverage-toggle"] * coverage
    digest = digest_of(runtime, libs_dir, options, [path.read_bytes() for path in (Path(__file__), *sources)])
    if stamp.exists() and stamp.read_text() == digest:
        return
    stamp.unlink(missing_ok=True)
    shutil.rmtree(generated, ignore_errors=True)
    visible = folder / "visible.vlt"
    uncounted = "".join(f'coverage_off -file "*/{path.name}"\n' for path in sources if path.stem != top)
    visible.write_text(f'`verilator_config\npublic_flat_rw -module "{top}" -port "*"\n{uncounted}')
    output_of("verilator", *options, "--top-module", top, "-Mdir", generated, visible, *sources)
    compile_together(
        [*sorted(path.name for path in generated.glob("*.cpp")), "verilator.cpp"],
        folder / top,
        *(f"-I{generated}", f"-I{share_dir / 'lib' / 'verilator'}", f"-DVM_TRACE={int(waves)}", runtime),
        f"-DVM_COVERAGE={int(coverage)}",
        *(f"-L{libs_dir}", "-Xlinker", f"-rpath={libs_dir}", "-lcocotbvpi_verilator", "-pthread", "-latomic"),
    )
    stamp.write_text(digest)
