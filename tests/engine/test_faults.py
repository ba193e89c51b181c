"""Faults injected into running frames. None may hang the engine, write astray or spoil the next frame."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

from tb.common.network import every_layer, random_frame
from zynnia.errors import EngineError
from zynnia.hardware.commands import HEADER, WAIT, WORD_BITS, Unit, command_record, transfer_record, unit_count
from zynnia.hardware.devices import DEVICES, WORD_BYTES
from zynnia.hardware.registers import Control, Region, Register, Status
from zynnia.runtime.driver import Driver
from zynnia.runtime.simulator.backend import MemoryModel, Simulator
from zynnia.scheduler.program import schedule

DEVICE = DEVICES["xc7z020"]
TRANSFER = transfer_record(DEVICE)
TILED_WORDS = 160
PATIENCE = 20_000  # cycles: several frames, and far fewer than the driver's own
FAULTS_IN_A_RUN = 10
QUICK_RUNS, RUNS = 1, 10  # of each kind


class Impatient(Simulator):
    """Spends no time on waits that cannot succeed. `after_timeout` is the memory model from then on."""

    after_timeout = None

    def wait_for_interrupt(self, cycles):
        running = self.read_register(Register.STATUS) & (Status.BUSY | Status.QUEUED)
        raised = super().wait_for_interrupt(PATIENCE if running else 0) or self.run(0)
        if not raised and self.after_timeout:
            self.configure(self.after_timeout)
        return raised


@cache
def compiled(tiled):
    """With a small buffer, tensors pass through the scratch region, so that stores run all through the frame."""
    network = every_layer(DEVICE.name, 8)
    program = schedule(network.graph, DEVICE, TILED_WORDS if tiled else None)
    assert bool(program.region_bytes[Region.SCRATCH]) == tiled
    return network, program, [random_frame(network, np.random.default_rng(seed)) for seed in range(5)]


class Rig:
    """One engine, never powered down between its faults."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        network, self.program, self.frames = compiled(tiled=seed % 2 == 0)
        self.memory = {"latency": self.pick(range(1, 60)), "stall_percent": self.pick([0, 10, 30]), "seed": seed}
        self.engine = Impatient(DEVICE, MemoryModel(**self.memory))
        self.driver = Driver(self.engine, network.graph, self.program)
        self.commands = self.driver.commands.data.view(np.uint64)
        self.turn = 0
        self.cycles = self.good_frame()
        self.traffic = self.engine.traffic()

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def set_memory(self, **changes):
        self.engine.configure(MemoryModel(**self.memory | changes))

    def status(self):
        return Status(self.engine.read_register(Register.STATUS))

    def start(self):
        """Each frame differs from the one before, so that a stale result is a wrong one."""
        self.turn += 1
        inputs, self.expected = self.frames[self.turn % len(self.frames)]
        self.driver.submit(inputs)
        writable = (self.driver.regions[Region.SCRATCH], self.driver.regions[Region.OUTPUT])
        self.guarded = [(b.data, b.data.copy()) for b in self.driver.buffers if not any(b is w for w in writable)]

    def run_part_way(self):
        self.start()
        assert not self.engine.run(self.pick(range(self.cycles * 3 // 4)))

    def finish(self):
        """The driver's error, or whether the outputs are right. The memory model reports writes outside any buffer."""
        try:
            self.frame = self.driver.collect()
            right = all(np.array_equal(self.frame.outputs[name], x) for name, x in self.expected.items())
            outcome = "right" if right else "wrong"
        except EngineError as error:
            outcome = str(error)
        assert "does not answer" not in outcome and "caught a fault" not in outcome
        assert not self.status() & (Status.BUSY | Status.QUEUED), "the engine hangs"
        assert not self.engine.traffic().unfinished, "the engine left a burst unfinished"
        assert all(np.array_equal(data, before) for data, before in self.guarded), "a stray write"
        return outcome

    def run(self):
        self.start()
        return self.finish()

    def good_frame(self):
        self.commands[:] = np.frombuffer(self.program.commands, np.uint64)
        self.engine.after_timeout = None
        self.set_memory()
        assert self.run() == "right"
        return self.frame.cycles

    def listing(self):
        """Each command's unit, its first word, and the words of its waits."""
        found, start = [], 0
        while start < len(self.commands):
            unit = self.field(start, HEADER, "unit")
            body = start + command_record(DEVICE, unit).words
            found.append((unit, start, range(body, body + self.field(start, HEADER, "waits"))))
            start = found[-1][2].stop
        return found

    def field(self, start, record, name, value=None):
        """Reads a field of the record at a word of the list, and changes it, check bits too, if given a value."""
        words = self.commands[start : start + record.words]
        bits = int.from_bytes(words.tobytes(), "little") % (1 << record.bits)
        low = record.pack(**{name: 1}).bit_length() - 1
        old = bits >> low & (1 << record.fields[name]) - 1
        if value is not None:
            words[:] = np.frombuffer(record.sealed(bits ^ (old ^ value) << low), np.uint64)
        return old

    def run_with_register(self, register, value):
        proper = self.engine.read_register(register)
        self.engine.write_register(register, value)
        outcome = self.run()
        self.engine.write_register(register, proper)
        return outcome


def error_on_any_burst(rig):
    rig.set_memory(failing_burst=rig.pick(range(rig.traffic.bursts)))
    return rig.run()


def error_on_a_write(rig):
    rig.set_memory(failing_write=rig.pick(range(rig.traffic.writes)))
    return rig.run()


def long_stall(rig):
    rig.run_part_way()
    rig.set_memory(stall_percent=100)
    rig.engine.run(rig.pick(range(1000, 5000)))
    rig.set_memory()
    return rig.finish()


def stall_past_the_timeout(rig):
    rig.run_part_way()
    rig.set_memory(stall_percent=100)
    rig.engine.after_timeout = MemoryModel(**rig.memory)
    return rig.finish()


def reset(rig):
    rig.run_part_way()
    rig.engine.reset()
    return rig.finish()


def abort(rig):
    rig.run_part_way()
    rig.engine.write_register(Register.CONTROL, Control.ABORT)
    return rig.finish()


def start_while_busy(rig):
    rig.run_part_way()
    rig.engine.write_register(Register.REGION_BASE + 4 * rig.pick(list(Region)), 0)
    rig.engine.write_register(Register.CONTROL, Control.START)
    outcome = rig.finish()
    assert rig.status() & Status.START_WHILE_BUSY
    return outcome


def malformed_command(rig):
    unit, start, _ = rig.pick(listing := rig.listing())
    wait = rig.pick([word for _, _, waits in listing for word in waits])
    no_unit = rig.pick(range(unit_count(DEVICE), 8))
    match rig.pick(["unit", "awaited unit", "awaited count", "cut short"]):
        case "unit":
            rig.field(start, command_record(DEVICE, unit), "unit", no_unit)
        case "awaited unit":
            rig.field(wait, WAIT, "unit", no_unit)
        case "awaited count":
            rig.field(wait, WAIT, "count", len(listing) << rig.pick(range(12)))
        case "cut short":
            return rig.run_with_register(Register.COMMAND_WORDS, start + rig.pick(range(1, TRANSFER.words)))
    return rig.run()


def out_of_range(rig):
    unit, start, _ = rig.pick([command for command in rig.listing() if command[0] <= Unit.STORE])
    region, offset = Region(rig.field(start, TRANSFER, "region")), rig.field(start, TRANSFER, "offset")
    match rig.pick(["just past", "far past", "region too small", *["read-only"] * 2 * (unit == Unit.STORE)]):
        case "just past":
            beyond = rig.program.region_bytes[region] + WORD_BYTES - 1 - rig.field(start, TRANSFER, "last_byte")
            rig.field(start, TRANSFER, "offset", beyond)
        case "far past":
            rig.field(start, TRANSFER, "offset", offset + (1 << rig.pick(range(20, TRANSFER.fields["offset"]))))
        case "read-only":
            rig.field(start, TRANSFER, "region", rig.pick([Region.CONSTANTS, Region.INPUT]))
        case "region too small":
            size, data = offset - offset % WORD_BYTES, rig.driver.regions[region].data
            before = data[size:].copy()
            outcome = rig.run_with_register(Register.REGION_BYTES + 4 * region, size)
            assert region == Region.INPUT or np.array_equal(data[size:], before), "a stray write"
            return outcome
    return rig.run()


def flipped_bits(rig):
    for place in rig.rng.choice(len(rig.commands) * WORD_BITS, rig.pick([1, 1, 4, 30]), replace=False).tolist():
        rig.commands[place // WORD_BITS] ^= np.uint64(1 << place % WORD_BITS)
    return rig.run()


OUTCOMES = {
    error_on_any_burst: "the engine stopped: bus error",
    error_on_a_write: "the engine stopped: bus error",
    long_stall: "right",
    stall_past_the_timeout: "the frame did not finish in time, and was aborted",
    reset: "the engine was reset during the frame",
    abort: "the engine stopped: aborted",
    start_while_busy: "right",
    malformed_command: "the engine stopped: bad command",
    out_of_range: "the engine stopped: out of range",
    flipped_bits: "the engine stopped: bad command",
}


@pytest.mark.parametrize("run", [n if n < QUICK_RUNS else pytest.param(n, marks=pytest.mark.long) for n in range(RUNS)])
@pytest.mark.parametrize("fault", OUTCOMES, ids=lambda fault: fault.__name__)
def test_fault(fault, run):
    rig, outcomes = Rig(list(OUTCOMES).index(fault) * RUNS + run), Counter()
    for _ in range(FAULTS_IN_A_RUN):
        outcome = fault(rig)
        assert outcome.startswith(OUTCOMES[fault])
        outcomes[outcome] += 1
        rig.good_frame()
    print(f"{fault.__name__}: {dict(outcomes)}")


def test_a_frame_queued_after_a_reset_is_not_taken_for_the_lost_one():
    """It runs an empty list, which brings FRAMES to the count that the first frame awaits."""
    network, program, frames = compiled(tiled=False)
    driver = Driver(engine := Impatient(DEVICE), network.graph, program)
    driver.submit(frames[0][0])
    engine.reset()
    driver.submit(frames[1][0])
    engine.run(PATIENCE)
    with pytest.raises(EngineError, match="was reset"):
        driver.collect()
    np.testing.assert_equal(driver.collect().outputs, frames[1][1])
