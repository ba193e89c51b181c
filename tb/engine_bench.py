"""A compiled network through the whole engine, run by the same driver as on a board."""

import re
from dataclasses import dataclass

import cocotb
import numpy as np
import pytest
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, First, RisingEdge
from cocotbext.axi import AxiResp

import zynnia
from tb.common.axi import AxiMemory, register_master
from tb.common.bench import DEVICE, bench_test
from tb.common.layers import check_tensor
from tb.common.network import every_layer, random_frame
from zynnia.hardware.commands import Mode, Unit
from zynnia.hardware.devices import WORD_BYTES
from zynnia.hardware.registers import ALIGNMENT, Control, Region, Register, Status
from zynnia.hardware.verilog import HDL, TOP
from zynnia.runtime.driver import Driver

MEMORY_BYTES = 1 << 16
LONGEST_FRAME = 20_000  # cycles; the driver itself would wait far longer
# AXI lets a channel's payload be anything while it is not valid.
PAYLOADS = {
    "s_axi_b": ["resp"],
    "s_axi_r": ["data"],
    "m1_axi_w": ["data", "last"],
    **{channel: ["addr", "len"] for channel in ("m0_axi_ar", "m1_axi_ar", "m2_axi_ar", "m1_axi_aw")},
}


@dataclass
class Buffer:
    address: int
    data: np.ndarray

    def flush(self):
        """The model has no cache."""

    invalidate = flush


class BenchBackend:
    """The driver's back end. The driver runs in a thread of its own, and each call here resumes the simulator."""

    def __init__(self, bench):
        self.bench, self.master, self.used = bench, register_master(bench), 0
        self.memory = AxiMemory(bench, MEMORY_BYTES).serve_writes("m1_axi")
        for port in range(3):
            self.memory.serve_reads(f"m{port}_axi")

    def allocate(self, size):
        start, self.used = self.used, self.used + size + -size % ALIGNMENT
        return Buffer(self.memory.base + start, self.memory.data[start : self.used])

    @resume
    async def read_register(self, offset):
        return await self.master.read_dword(offset)

    @resume
    async def write_register(self, offset, value):
        assert (await self.master.write(offset, int(value).to_bytes(4, "little"))).resp == AxiResp.OKAY

    @resume
    async def wait_for_interrupt(self, cycles):
        dut = self.bench.dut
        if not self.bench.read("interrupt_o"):
            await First(RisingEdge(dut.interrupt_o), ClockCycles(dut.clk_i, min(cycles, LONGEST_FRAME)))
        return bool(self.bench.read("interrupt_o"))


def check_outputs_are_known(bench):
    """In every cycle after the first reset. Only Icarus has unknowns."""
    header = (HDL / f"{TOP}.sv").read_text().partition("\n);")[0]
    valids = {channel + name: f"{channel}valid" for channel, names in PAYLOADS.items() for name in names}
    outputs = [(port, valids.get(port)) for port in re.findall(r"output .* (\w+),", header)]
    if cocotb.SIM_NAME.startswith("Icarus"):
        bench.each_cycle(lambda: [bench.read(port) for port, valid in outputs if not valid or bench.read(valid)])


async def start_driver(bench, bits=8):
    backend, network = BenchBackend(bench), every_layer(DEVICE.name, bits)
    check_outputs_are_known(bench)
    return await bridge(Driver)(backend, network.graph, network.program), backend.memory


def check_outputs(frame, expected):
    for name, values in expected.items():
        check_tensor(name, frame.outputs[name], values)


async def check_frame(bench, driver, bits=8):
    inputs, expected = random_frame(every_layer(DEVICE.name, bits), bench.rng)
    start, frame = bench.cycle, await bridge(driver.run)(inputs)
    assert 0 < frame.cycles < bench.cycle - start
    check_outputs(frame, expected)


async def check_counters(driver):
    read = driver.backend.master.read_dword
    busy = {unit: await read(Register.BUSY_CYCLES + 4 * unit) for unit in Unit}
    assert await read(Register.FRAMES) == 1
    assert all(busy.values())
    assert max(busy.values()) < await read(Register.CYCLES)


@bench_test
async def a_network_of_every_layer_equals_golden(bench):
    driver, memory = await start_driver(bench)
    modes = {slot.task.fields.get("mode") for slot in driver.program.timeline}
    assert set(Mode) - modes <= ({Mode.MAX3X3} if DEVICE.compact else set())
    await check_frame(bench, driver)
    assert memory.owes_nothing()
    await check_counters(driver)


@bench_test
async def the_same_network_in_16_bits_equals_golden(bench):
    driver, _ = await start_driver(bench, 16)
    await check_frame(bench, driver, 16)


@bench_test
async def a_queued_frame_follows_without_the_host(bench):
    driver, memory = await start_driver(bench)
    frames = [random_frame(every_layer(DEVICE.name), bench.rng) for _ in range(2)]
    for inputs, _ in frames:
        await bridge(driver.submit)(inputs)
    read = driver.backend.master.read_dword
    assert await read(Register.STATUS) == Status.BUSY | Status.QUEUED
    while await read(Register.STATUS) != Status.DONE:
        await bench.cycles(200)
    assert await read(Register.FRAMES) == len(frames) and memory.owes_nothing()
    for _, expected in frames:
        check_outputs(await bridge(driver.collect)(), expected)


@bench_test
async def an_abort_stops_new_bursts_and_ends_the_frame(bench):
    driver, memory = await start_driver(bench)

    async def run():
        with pytest.raises(zynnia.EngineError, match="aborted"):
            await check_frame(bench, driver)

    frame = cocotb.start_soon(run())
    await bench.until_high("m0_axi_arvalid")
    await driver.backend.master.write_dword(Register.CONTROL, Control.ABORT)
    await bench.cycles(4)
    for port in ("m0_axi_ar", "m1_axi_ar", "m2_axi_ar", "m1_axi_aw"):
        waiting = bench.read(f"{port}valid") and not bench.read(f"{port}ready")
        bench.expect([{}] * waiting, f"{port}valid", f"{port}ready")
    await frame
    assert memory.owes_nothing()


@bench_test
async def a_corrupt_command_never_starts(bench):
    driver, _ = await start_driver(bench)
    driver.commands.data[WORD_BYTES] ^= 1
    with pytest.raises(zynnia.EngineError, match="bad command"):
        await check_frame(bench, driver)
    for unit in Unit:
        assert await driver.backend.master.read_dword(Register.BUSY_CYCLES + 4 * unit) == 0


@bench_test
async def the_frame_after_a_bus_error_is_right(bench):
    driver, memory = await start_driver(bench)
    memory.broken.add(driver.regions[Region.CONSTANTS].address)
    with pytest.raises(zynnia.EngineError, match="bus error"):
        await check_frame(bench, driver)
    assert memory.owes_nothing()
    memory.broken.clear()
    await check_frame(bench, driver)
