"""What every test starts from: clocks, reset, and short ways to drive and check ports."""

import os
import random
import re
from collections import defaultdict, deque
from functools import wraps

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer

from tb.common.fields import pack
from tb.common.streams import SEED, PortScoreboard, StreamDriver, StreamMonitor, check_ports, stalls
from tb.coverage.sampling import sample_points, save_points
from zynnia.hardware.commands import unit_count
from zynnia.hardware.devices import find_device

DEVICE = find_device(os.environ["BENCH_DEVICE"])
COVERAGE = bool(os.environ["BENCH_COVERAGE"])
UNITS = range(unit_count(DEVICE))
PERIOD_NS = 8
RESET_CYCLES = 8
PATIENCE = 2000  # cycles without progress, before a test counts as hung
SETTLE_CYCLES = 24  # in which a transaction too many would show
MOST_CYCLES = 50_000
OTHER_RESET = re.compile(r"a?(rst|reset)_?n(_i|i)?|(a?reset|arst)_i")
AXI_INPUTS = {
    "m": ("arready", "rvalid", "awready", "wready", "bvalid"),
    "s": ("arvalid", "rready", "awvalid", "wvalid", "bready"),
}


class Script:
    """Inputs and expected outputs by cycle, for modules of fixed latency. An input holds until it is changed."""

    def __init__(self):
        self.inputs, self.outputs = defaultdict(dict), defaultdict(dict)

    def drive(self, cycle, **ports):
        self.inputs[cycle] |= ports

    def pulse(self, cycle, strobe, **ports):
        self.drive(cycle, **{strobe: 1}, **ports)
        self.inputs[cycle + 1].setdefault(strobe, 0)

    def expect(self, cycle, **ports):
        self.outputs[cycle] |= ports


class Ports(dict):
    def __missing__(self, name):
        known = ", ".join(sorted(port for port in self if port.endswith(("_i", "_o"))))
        raise AssertionError(f"the module has no port {name}; it has {known}")


class Bench:
    def __init__(self, dut):
        self.dut, self.ports = dut, Ports((handle._name, handle) for handle in dut)
        for name in self.ports:
            assert not OTHER_RESET.fullmatch(name), f"{name} would never be pulsed: a reset is rst_i, active high"
        self.edge, self.middle = RisingEdge(self.ports["clk_i"]), FallingEdge(self.ports["clk_i"])
        self.rng = np.random.default_rng(random.getrandbits(64))  # cocotb seeds `random` for each test
        self.scoreboard, self.drivers = PortScoreboard(dut), []
        self.note_progress()

    async def start(self):
        for name in self.ports:
            if name.endswith("_i") or name.partition("_axi_")[2] in AXI_INPUTS.get(name[0], ()):
                self.drive(**{name: name == "rst_i"})
        await Timer(PERIOD_NS, "ns")
        for name, period in (("clk_i", PERIOD_NS), ("clk_fast_i", PERIOD_NS // 2)):
            if name in self.ports:
                Clock(self.ports[name], period, "ns", impl="gpi").start()
        await self.reset()

    async def reset(self):
        strobe = ["rst_i"] if "rst_i" in self.ports else []
        self.drive(**dict.fromkeys(strobe, 1))
        await self.cycles(RESET_CYCLES)
        self.drive(**dict.fromkeys(strobe, 0))

    @property
    def cycle(self):
        return int(get_sim_time("ns")) // PERIOD_NS

    def note_progress(self):
        self.last_progress = self.cycle

    def width(self, port):
        return len(self.ports[port])

    def drive(self, **ports):
        for port, value in ports.items():
            self.ports[port].value = pack(value, self.width(port))

    def sample(self, ports):
        return {port: str(self.ports[port].value) for port in ports}

    def read(self, port, lane=0, lanes=1):
        """A port, or one of its lanes, as an unsigned number. An X fails the test."""
        bits = str(self.ports[port].value)
        bits = bits[len(bits) // lanes * (lanes - 1 - lane) :][: len(bits) // lanes]
        assert not bits.strip("01"), f"cycle {self.cycle}: {port}[{lane}] is {bits} (SEED={SEED})"
        return int(bits, 2)

    def check(self, **ports):
        check_ports(self.sample(ports), ports, f"cycle {self.cycle}")

    async def cycles(self, count):
        await ClockCycles(self.dut.clk_i, count)

    async def pulse(self, **ports):
        self.drive(**ports)
        await self.edge
        self.drive(**dict.fromkeys(ports, 0))

    def each_cycle(self, action, trigger=None):
        async def repeat():
            while True:
                await (trigger or self.edge)
                action()

        return cocotb.start_soon(repeat())

    def each_half(self, port, cycles):
        """Drives a port of the fast clock with a pair of values for each core cycle."""

        async def run():
            for first, second in cycles:
                self.drive(**{port: first})
                await self.middle
                self.drive(**{port: second})
                await self.edge

        cocotb.start_soon(run())

    def toggle(self, port):
        """Stalls each bit of a ready input at random."""
        bits = [stalls() for _ in range(self.width(port))]
        return self.each_cycle(lambda: self.drive(**{port: [not next(bit) for bit in bits]}))

    def grant(self, grant, *requests):
        """Grants at random, in the cycle of the request and only then, as a buffer does."""
        bits = [stalls() for _ in range(self.width(grant))]

        def answer():
            asked = sum(self.read(request) for request in requests)
            self.drive(**{grant: asked & pack([not next(bit) for bit in bits], len(bits))})

        return self.each_cycle(answer, self.middle)

    def send(self, transactions, valid=None, ready=None, stall=True):
        self.drivers.append(StreamDriver(self, valid, ready, stall))
        self.drivers[-1].extend(transactions)
        return self.drivers[-1]

    def expect(self, transactions, *strobes, when=None, name=None):
        """The transactions must come in order, and no others, in the cycles when no strobe is zero."""
        when = when or (lambda: all(self.read(strobe) for strobe in strobes))
        monitor = StreamMonitor(self, name or f"{strobes[0]} transfer", when, deque(transactions))
        self.scoreboard.watch(monitor)
        return monitor

    async def play(self, script):
        cycles = range(max([*script.inputs, *script.outputs]) + 1)
        self.send(script.inputs[cycle] for cycle in cycles)
        expected = deque(script.outputs[cycle] for cycle in cycles)
        self.scoreboard.watch(StreamMonitor(self, "cycle", lambda: bool(expected), expected))
        await self.cycles(len(cycles))

    async def until(self, condition, what):
        self.note_progress()
        while True:
            await self.edge
            if condition():
                return
            missing = ", ".join([what, *self.scoreboard.missing()])
            assert self.cycle - self.last_progress < PATIENCE, f"hung, waiting for: {missing} (SEED={SEED})"

    async def until_high(self, port):
        await self.until(lambda: self.read(port), port)

    async def finish(self):
        """Waits until everything is sent and everything expected has come."""
        await self.until(lambda: not self.scoreboard.missing() and not any(d.unsent for d in self.drivers), "the end")
        await self.cycles(SETTLE_CYCLES)


def bench_test(test):
    """Makes `async def test(bench)` a cocotb test that starts after reset, and ends with `Bench.finish`."""

    @wraps(test)
    async def run(dut):
        bench = Bench(dut)
        await bench.start()
        if COVERAGE:
            sample_points(bench)
        await test(bench)
        await bench.finish()
        if COVERAGE:
            save_points()

    return cocotb.test(timeout_time=MOST_CYCLES * PERIOD_NS, timeout_unit="ns")(run)
