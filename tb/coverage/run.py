"""Runs every bench on Verilator, and merges functional, line and toggle coverage into one page: `make coverage`."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import yaml
from jinja2 import Template

from tb.build import build_verilator
from tb.coverage.points import DEVICE, POINTS
from tb.coverage.sampling import DATABASE, label
from tb.run import BENCHES, PARAMETERS, ROOT, run_tests
from zynnia.hardware.verilog import modules, write_sources

BUILD = ROOT / "build" / "coverage"
LEAST = {"functional": 100, "line": 98, "toggle": 0}  # per cent


def measure(module):
    folder = BUILD / module
    sources = write_sources(DEVICE, folder)
    for name in (DATABASE, "coverage.dat"):
        (folder / name).unlink(missing_ok=True)
    build_verilator(f"zy_{module}", sources, PARAMETERS.get(module, {}), folder, False, coverage=True)
    if not run_tests(module, "verilator", 1, DEVICE.name, folder, log=folder / "log.txt", coverage=True):
        sys.exit(f"FAILED: make sim MODULE={module} WAVES=1")


def functional_hits():
    """By module, point and bin. The plan gives the bins, so one that was never sampled is a hole too."""
    hits = Counter()
    for module, points in POINTS.items():
        database = yaml.safe_load((BUILD / module / DATABASE).read_text())
        for name, point in points.items():
            for value in point.bins:
                hits[module, name, label(value)] = database[f"{module}.{name}"]["bins:_hits"][label(value)]
    return hits


def code_hits():
    """By module, line and item, each module in its own bench. Branches count as lines."""
    hits = {"line": Counter(), "toggle": Counter()}
    for module in BENCHES:
        for entry in (BUILD / module / "coverage.dat").read_text().splitlines()[1:]:
            _, keys, count = entry.replace("'", "\0", 1).replace("' ", "\0").split("\0")
            key = dict(pair.split("\2") for pair in keys.split("\1")[1:])
            kind = "toggle" if key["t"] == "toggle" else "line"
            item = key["o"] if kind == "toggle" else f"{key['o']} at column {key['n']}"
            hits[kind][Path(key["f"]).stem.removeprefix("zy_"), int(key["l"]), item] += int(count)
    return hits


def tally(hits, module=None):
    counts = [count for key, count in hits.items() if module in (None, key[0])]
    return sum(map(bool, counts)), len(counts)


def write_page(hits):
    def holes(kind, module):
        lines = {}
        for (owner, line, item), count in hits[kind].items():
            if owner == module and not count:
                lines.setdefault(line, []).append(item)
        return lines

    sources = {path.stem.removeprefix("zy_"): path.read_text().splitlines() for path in modules()}
    template = Template(Path(__file__).with_name("page.html").read_text(), autoescape=True)
    (BUILD / "index.html").write_text(template.render(hits=hits, sources=sources, tally=tally, holes=holes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="measure only these again, and keep the others' last results")
    for module in parser.parse_args().modules or BENCHES:
        measure(module)
    hits, short = {"functional": functional_hits(), **code_hits()}, False
    write_page(hits)
    for kind, least in LEAST.items():
        covered, total = tally(hits[kind])
        print(f"{kind:11} {covered:,} of {total:,} ({covered / total:.1%})")
        for key in (key for key, count in hits[kind].items() if least and not count):
            print("  never:", *key)
        short |= 100 * covered < least * total
    print(f"Report: {BUILD / 'index.html'}")
    sys.exit(short)


if __name__ == "__main__":
    main()
