"""The cocotb-bus driver, monitor and scoreboard. A transaction is a dictionary of values by port name.

Both act at rising edges: they sample the cycle that ends there, and drive the one that starts.
"""

import os
import random

from cocotb_bus.drivers import Driver
from cocotb_bus.monitors import Monitor
from cocotb_bus.scoreboard import Scoreboard

from tb.common.fields import is_array, parts

SEED = os.environ.get("COCOTB_RANDOM_SEED")


def stalls():
    """Whether to stall, cycle by cycle: spells of full rate, of scattered stalls and of a near standstill."""
    while True:
        chance = random.choice([0, 0, 0.2, 0.5, 0.9])
        for _ in range(random.randint(4, 40)):
            yield random.random() < chance


def check_ports(sampled, expected, where):
    """Names the first wrong element. Sampled values are strings of bits, so that an X shows as one."""
    __tracebackhide__ = True
    for port, value in expected.items():
        bits = sampled[port]
        for label, low, width, number in parts(value, len(bits)):
            if is_array(value) and not -(1 << width - 1) <= number < 1 << width:
                raise AssertionError(f"{where}: {port}{label} has {width} bits, too few for {number} (SEED={SEED})")
            got = bits[len(bits) - low - width : len(bits) - low]
            if got != f"{number % (1 << width):0{width}b}":
                shown = got if got.strip("01") else f"{int(got, 2):#x}"
                wanted = f"{number % (1 << width):#x} ({number})"
                raise AssertionError(f"{where}: {port}{label} is {shown}, expected {wanted} (SEED={SEED})")


class StreamDriver(Driver):
    """Sends a transaction a cycle. With a valid port it also stalls, and drives junk meanwhile."""

    def __init__(self, bench, valid=None, ready=None, stall=True):
        self.bench, self.valid, self.ready = bench, valid, ready
        self.stalls = stalls() if valid and stall else None
        self.unsent = 0
        super().__init__()

    def extend(self, transactions):
        for transaction in transactions:
            self.unsent += 1
            self.append(transaction)

    async def _driver_send(self, transaction, sync=True):
        bench = self.bench
        while self.stalls and next(self.stalls):
            bench.drive(**{port: random.getrandbits(bench.width(port)) for port in transaction})
            await bench.edge
        bench.drive(**transaction, **({self.valid: 1} if self.valid else {}))
        await bench.edge
        while self.ready and not bench.read(self.ready):
            await bench.edge
        if self.valid:
            bench.drive(**{self.valid: 0})
        self.unsent -= 1
        bench.note_progress()


class StreamMonitor(Monitor):
    """Samples the ports of the next expected transaction, in each cycle for which `when` holds."""

    def __init__(self, bench, name, when, expected):
        self.bench, self.name, self.when, self.expected = bench, name, when, expected
        super().__init__()

    def __str__(self):
        return self.name

    async def _monitor_recv(self):
        while True:
            await self.bench.edge
            if self.when():
                self._recv(self.bench.sample(self.expected[0] if self.expected else ()))
                self.bench.note_progress()


class PortScoreboard(Scoreboard):
    def watch(self, monitor):
        def compare(sampled):
            where = f"{monitor.name} {monitor.stats.received_transactions - 1}"
            assert monitor.expected, f"{where} is one too many (SEED={SEED})"
            check_ports(sampled, monitor.expected.popleft(), where)

        self.add_interface(monitor, monitor.expected, compare_fn=compare)

    def missing(self):
        """The first transaction that each monitor still waits for."""
        return [f"{m.name} {m.stats.received_transactions}" for m, expected in self.expected.items() if expected]
