"""Breaks the RTL at random, one change at a time, to show that the benches can fail: `make mutate`."""

import argparse
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import tomllib

from tb.mutation.mutants import all_mutants
from tb.run import PARAMETERS, ROOT, build_icarus, run_tests
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import modules, write_sources

DEVICE = "xc7z020"
BUILD = ROOT / "build" / "mutation"
EXPLAINED = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text())
LEAST_KILLED = 0.95
# A mutant may loop with no time passing. No bench takes a quarter of this.
CPU_SECONDS = 120


def benches_for(module):
    """Its own, then that of a module that holds it. The whole engine sorts last, being the slowest."""
    holders = [path for path in modules() if re.search(rf"(?m)^ +zy_{module} ", path.read_text())]
    return [module, *(path.stem.removeprefix("zy_") for path in holders[:1])]


def passes(module, sources):
    log = BUILD / "log.txt"
    build_icarus(f"zy_{module}", sources, PARAMETERS.get(module, {}), BUILD, False, log)
    try:
        return run_tests(module, "icarus", 1, DEVICE, BUILD, log=log)
    except (RuntimeError, SystemExit):  # an assertion in the RTL, or the time limit, ended the simulator
        return False


def verdict(mutant):
    sources = write_sources(DEVICES[DEVICE], BUILD)
    (changed := BUILD / mutant.path.name).write_text(mutant.text())
    for module in benches_for(mutant.module):
        try:
            if passes(module, [changed if path == mutant.path else path for path in sources]):
                continue
        except (RuntimeError, subprocess.CalledProcessError):
            return "invalid"
        return "killed"
    return "explained" if mutant.name in EXPLAINED else "SURVIVED"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="only these mutants of the draw")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    os.environ |= {"COCOTB_MAX_FAILURES": "1", "SIM_CMD_PREFIX": f"prlimit --cpu={CPU_SECONDS}"}
    mutants, verdicts = all_mutants(), []
    random.Random(options.seed).shuffle(mutants)
    for number in options.numbers or range(len(mutants)):
        result = verdict(mutants[number])
        print(f"{number:4} {result:9} line {mutants[number].line:3} of {mutants[number].name}", flush=True)
        verdicts += [result] * (result != "invalid")
        if len(verdicts) == options.count:
            break
    killed, unexplained = verdicts.count("killed"), verdicts.count("SURVIVED")
    print(f"Killed {killed} of {len(verdicts)}, drawn from {len(mutants)}; {unexplained} survivors are unexplained")
    sys.exit(bool(unexplained) or killed < LEAST_KILLED * len(verdicts))


if __name__ == "__main__":
    main()
