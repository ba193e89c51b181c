"""Runs the benchmarks on the RTL, and prints the tables of docs/benchmarks.md."""

from __future__ import annotations

import argparse
import sys
import time
from dataclasses import dataclass, field

from ci import synth, tool_times
from ci.benchmarks import BENCHMARKS, Benchmark, bound, macs
from zynnia.analysis.compare import first_difference
from zynnia.progress import tracked
from zynnia.runtime.driver import Driver
from zynnia.runtime.simulator.backend import MemoryModel, Simulator

OTHER_MEMORIES = {
    "8 bytes a cycle": MemoryModel(bytes_per_cycle=8),
    "32 bytes a cycle": MemoryModel(bytes_per_cycle=32),
    "100 cycles of latency": MemoryModel(latency=100),
}


@dataclass
class Tables:
    speed: list[list[str]] = field(default_factory=list)
    memory: list[list[str]] = field(default_factory=list)
    peers: list[list[str]] = field(default_factory=list)
    all_met: bool = True


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n")


def measure(benchmark: Benchmark, tables: Tables, memories: bool, peers: bool) -> None:
    network, x = benchmark.build()
    graph, program = network.graph, network.program
    name = benchmark.name if benchmark.device == "xc7z020" else f"{benchmark.name}, {benchmark.device}"
    (inputs,) = network.quantise(x)
    frame = Driver(Simulator(program.device), graph, program).run(inputs)
    if difference := first_difference(graph, inputs, frame.outputs):
        sys.exit(f"{name} differs from golden at {difference}")
    start = time.perf_counter()
    network.quantise(x), network.dequantise(frame.outputs)
    host = time.perf_counter() - start

    cycles, target = frame.cycles or 0, benchmark.target(graph)
    tables.all_met &= cycles <= target
    row = [name, f"{macs(graph) / 1e6:,.1f}", f"{cycles:,}", f"{target:,}" + (" MISSED" if cycles > target else "")]
    row += [f"{macs(graph) / cycles:,.0f}", f"{cycles / bound(graph):.2f}" if benchmark.device == "xc7z020" else ""]
    row += [f"{program.device.clock_mhz * 1e6 / cycles:,.1f}", f"{program.estimated_cycles / cycles - 1:+.1%}"]
    tables.speed.append([*row, f"{host * 1e3:.2f}", benchmark.published])
    if memories:
        drivers = (Driver(Simulator(program.device, model), graph, program) for model in OTHER_MEMORIES.values())
        tables.memory.append([name, *(f"{(driver.run(inputs).cycles or 0) / cycles - 1:+.1%}" for driver in drivers)])
    if peers and benchmark.device == "xc7z020":
        from ci.peers import peer_cycles

        for peer, result in peer_cycles(benchmark.name, graph).items():
            figures = [f"{result:,}", f"{result / cycles:.1f}x"] if isinstance(result, int) else [result, ""]
            tables.peers.append([name, peer, *figures])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", help="only these: benchmarks, or any from torchvision or timm")
    parser.add_argument("--peers", action="store_true", help="run Vela and NNgen too")
    options = parser.parse_args()
    named = [[b for b in BENCHMARKS if b.name == name] or [Benchmark(name)] for name in options.networks]
    chosen, tables = [benchmark for some in named for benchmark in some] or BENCHMARKS, Tables()
    for benchmark in tracked(chosen, "Simulating"):
        measure(benchmark, tables, memories=not named, peers=options.peers)

    header = ["network", "MMAC", "cycles", "target", "MAC/cycle", "over bound", "frames/s", "estimate", "host ms"]
    print_table("Simulated, equal to golden; frames/s at the assumed clock", [*header, "published"], tables.speed)
    print_table("Simulated, change in cycles", ["network", *OTHER_MEMORIES], tables.memory)
    print_table("Peers, run here", ["network", "peer", "cycles", "over ours"], tables.peers)
    if not named:
        print_table("Tools, on this machine", ["job", "time", "target"], tool_times.rows())
        for device in dict.fromkeys(benchmark.device for benchmark in chosen):
            print()
            tables.all_met &= not synth.main(device)
    return not tables.all_met


if __name__ == "__main__":
    sys.exit(main())
