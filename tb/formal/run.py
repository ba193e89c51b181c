"""Formal proofs, with Yosys and the ABC that comes with it: `make prove`."""

import argparse
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import write_sources

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build" / "formal"
COVER_DEPTH = 70


@dataclass(frozen=True)
class Proof:
    """Unbounded, by property-directed reachability, unless it has a depth; by induction over it, if `inductive`."""

    top: str
    depth: int | None = None
    inductive: bool = False
    parameters: dict = field(default_factory=dict)
    package: dict = field(default_factory=dict)  # constants of zy_pkg that are made smaller
    lemmas: tuple = ()  # modules whose own assertions are left to their own proofs
    two_clocks: bool = False


INNER = ("zy_fifo", "zy_bursts")
PROOFS = {
    **{f"fifo-{depth}": Proof("fifo", 2, True, {"DEPTH": depth}) for depth in (4, 16, 32, 64)},
    "read-regions": Proof("regions", 3, True, {"WRITES": 0}),
    "write-regions": Proof("regions", 3, True, {"WRITES": 1}),
    "fetch": Proof("fetch", lemmas=INNER),
    "load": Proof("load", lemmas=INNER),
    "store-address": Proof("store", lemmas=INNER),
    "store-data": Proof("store", 20, parameters={"DATA": 1}, lemmas=INNER),
    "registers": Proof("registers"),
    "controller": Proof("controller"),
    "progress": Proof("progress", 22, package={"QUEUE_WORDS": 2}, lemmas=INNER),
    "packing": Proof("packing", 1, True),
    "chain": Proof("chain", 26, two_clocks=True),
    "split": Proof("split", 11, True),
}


def tool(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_models(proof, folder, sources):
    """asserts.aig has the properties, and covers.aig what must be reachable if they are to mean anything."""
    package = sources[0].read_text()
    for name, value in proof.package.items():
        package = re.sub(rf"\b{name} = \d+", f"{name} = {value}", package)
    sources[0].write_text(package)
    files = " ".join(f'"{path}"' for path in [*sources, *sorted(HERE.glob("*.sv"))])
    to_aiger = (
        "opt_clean; techmap; setundef -anyseq; opt -fast -keepdc; dffunmap; aigmap; opt_clean; write_aiger -I -B -zinit"
    )
    script = [
        f"read_verilog -defer -sv -formal -DSYNTHESIS {files}",
        f"hierarchy -top prove_{proof.top}" + "".join(f" -chparam {k} {v}" for k, v in proof.parameters.items()),
        "proc",
        *(f"chformal -remove *{module}*" for module in proof.lemmas),
        "flatten; opt_clean; memory -nordff -nomap; memory_map",
        "clk2fflogic" if proof.two_clocks else "async2sync",
        "chformal -lower; setundef -undriven -anyseq; formalff -clk2ff -ff2anyinit",
        f"design -save both; chformal -cover -remove; {to_aiger} asserts.aig",
        f'design -load both; chformal -assert -remove; techmap -map "{HERE / "cover_map.v"}"; {to_aiger} covers.aig',
    ]
    tool(folder, "yosys", "-q", "-w", ".*", "-l", "yosys.log", "-p", "; ".join(script))


def abc(folder, model, commands):
    log = tool(folder, "yosys-abc", "-c", f"read {model}.aig; fold; strash; {commands}")
    with (folder / "abc.log").open("a") as file:
        file.write(log)
    return log


def holds_to_depth(proof, folder):
    depth = proof.depth + proof.inductive
    # Unrolled, two clocks are constants, and the design's multipliers merge with the reference's.
    if proof.two_clocks or proof.inductive:
        return "UNSATISFIABLE" in abc(folder, "asserts", f"orpos; frames -i -F {depth}; orpos; ifraig; dsat")
    return f"No output asserted in {depth} frames" in abc(folder, "asserts", f"orpos; scorr; dc2; bmc3 -g -F {depth}")


def prove(proof, folder, sources):
    """Whether it holds, and how far."""
    (folder / "abc.log").unlink(missing_ok=True)
    write_models(proof, folder, sources)
    if not re.search(r"All \d+ outputs are found to be SAT", abc(folder, "covers", f"bmc3 -a -F {COVER_DEPTH}")):
        return False, "a cover is out of reach"
    if proof.depth is None:
        return "Property proved" in abc(folder, "asserts", "orpos; scorr; pdr"), "unbounded"
    if not holds_to_depth(proof, folder):
        return False, f"broken within {proof.depth} steps"
    if proof.inductive:
        return "Networks are equivalent" in abc(folder, "asserts", f"orpos; ind -F {proof.depth + 1}"), "unbounded"
    return True, f"to a depth of {proof.depth}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", nargs="*", choices=PROOFS)
    failed = False
    for name in parser.parse_args().proofs or PROOFS:
        start, folder = time.monotonic(), BUILD / name
        holds, extent = prove(PROOFS[name], folder, write_sources(DEVICES["xc7z020"], folder))
        verdict = f"proved, {extent}" if holds else f"FAILED ({extent}): see {folder / 'abc.log'}"
        print(f"{name:14} {verdict} ({time.monotonic() - start:.0f} s)", flush=True)
        failed |= not holds
    sys.exit(failed)


if __name__ == "__main__":
    main()
