"""Runs one module's bench: `make sim MODULE=conv3x3`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from filelock import FileLock

from tb.build import build_verilator
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import write_sources

ROOT = Path(__file__).resolve().parent.parent
SIMULATORS = ("verilator", "icarus")
# Where the defaults would leave out something that the engine uses.
PARAMETERS = {"activations": {"WRITERS": 5, "READERS": 3, "URGENT": 2}}
BENCHES = {path.stem.removesuffix("_bench"): path.relative_to(ROOT) for path in sorted(ROOT.glob("tb/**/*_bench.py"))}


def build_icarus(top, sources, parameters, folder, waves, log=None):
    os.environ.pop("WAVES", None)  # cocotb would let it overrule the argument
    get_runner("icarus").build(
        sources=sources,
        hdl_toplevel=top,
        parameters=parameters,
        build_dir=folder,
        always=True,
        timescale=("1ns", "1ns"),
        waves=waves,
        log_file=log,
    )


def run_tests(module, sim, seed, device, folder, waves=False, only=None, log=None, coverage=False):
    """Says whether every test of the module's bench passed, on what is built in the folder."""
    os.environ.pop("WAVES", None)
    results = get_runner(sim).test(
        ".".join(BENCHES[module].with_suffix("").parts),
        f"zy_{module}",
        hdl_toplevel_lang="verilog",
        build_dir=folder,
        results_xml=str(folder / "results.xml"),
        seed=seed,
        waves=waves,
        test_filter=only,
        log_file=log,
        # Registers start with random values on Verilator, as they start unknown on Icarus.
        plusargs=["+verilator+rand+reset+2", f"+verilator+seed+{seed % (2**31 - 1) + 1}"],
        extra_env={
            "BENCH_DEVICE": device,
            "BENCH_COVERAGE": "1" * coverage,
            "GPI_LOG_LEVEL": "ERROR",
            "COCOTB_REWRITE_ASSERTION_FILES": "*_bench.py",
            "PYTHONWARNINGS": "ignore::DeprecationWarning",  # cocotbext-axi's
        },
    )
    tests, failures = get_results(results)
    return tests > 0 and not failures


def run_bench(module, sim, seed, device, waves):
    """Builds the module if its sources have changed, and runs its bench."""
    top, folder = f"zy_{module}", ROOT / "build" / "sim" / f"{module}-{device}-{sim}"
    build = build_verilator if sim == "verilator" else build_icarus
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        build(top, write_sources(DEVICES[device], folder), PARAMETERS.get(module, {}), folder, waves)
        passed = run_tests(module, sim, seed, device, folder, waves)
    if waves:
        print(f"Waves: {folder / ('dump.vcd' if sim == 'verilator' else f'{top}.fst')}")
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", default="")
    parser.add_argument("--sim", choices=SIMULATORS, default=SIMULATORS[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", choices=DEVICES, default="xc7z020")
    parser.add_argument("--waves", action="store_true")
    options = parser.parse_args()
    module = options.module.removeprefix("zy_")
    if module not in BENCHES:
        problem = f"tb/ has no {module}_bench.py" if module else "Say which module, as in `make sim MODULE=conv3x3`"
        sys.exit(f"{problem}. These have a bench: {', '.join(sorted(BENCHES))}")
    passed = False
    try:
        passed = run_bench(module, options.sim, options.seed, options.device, options.waves)
    except subprocess.CalledProcessError:
        pass  # the tool has said why, and a traceback would bury it
    except RuntimeError as error:  # cocotb's, for the same
        print(error)
    finally:
        again = f"make sim MODULE={module} SIM={options.sim} SEED={options.seed} DEVICE={options.device}"
        print(f"Passed: {again}" if passed else f"FAILED: {again} WAVES=1")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
