"""A compiled network through the whole engine, run by the same driver as on a board."""

from dataclasses import dataclass
from functools import cache

import cocotb
import numpy as np
import onnx.parser
import pytest
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, First, RisingEdge
from cocotbext.axi import AxiResp
from onnx import numpy_helper

import zynnia
from tb.common.axi import AxiMemory, register_master
from tb.common.bench import DEVICE, bench_test
from tb.common.layers import check_tensor
from zynnia.golden.model import run_graph
from zynnia.hardware.commands import Unit
from zynnia.hardware.registers import ALIGNMENT, Control, Region, Register
from zynnia.ir import ops
from zynnia.runtime.driver import Driver

MODEL = """
<ir_version: 10, opset_import: ["" : 20]>
every_layer (float[1, 3, 8, 8] picture) => (float[1, 10] scores, int64[1, 1, 4, 4] mask)
<float[4] twice = {1, 1, 2, 2}> {
    stem = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(picture, stem_weight)
    active = HardSwish(stem)
    filtered = Conv<pads = [1, 1, 1, 1], group = 12>(active, depthwise_weight)
    depthwise = LeakyRelu<alpha = 0.1>(filtered)
    small = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(depthwise)
    large = Resize<mode = "linear">(small, , twice)
    sum = Add(large, active)
    gate = Sigmoid(depthwise)
    gated = Mul(sum, gate)
    mask = ArgMax<axis = 1>(gated)
    mean = GlobalAveragePool(gated)
    features = Flatten(mean)
    scores = Gemm<transB = 1>(features, linear_weight)
}
"""
WEIGHTS = {"stem_weight": (12, 3, 3, 3), "depthwise_weight": (12, 1, 3, 3), "linear_weight": (10, 12)}
OPERATORS = {ops.Conv, ops.MaxPool, ops.AvgPool, ops.Resize, ops.Add, ops.Mul, ops.Table, ops.ArgMax}
MEMORY_BYTES = 1 << 16
LONGEST_FRAME = 10_000  # cycles; the driver itself would wait far longer


@cache
def network():
    model, rng = onnx.parser.parse_model(MODEL), np.random.default_rng(0)
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.3, shape).astype(np.float32), name))
    samples = rng.normal(size=(16, 3, 8, 8)).astype(np.float32)
    compiled = zynnia.compile(model, samples, DEVICE.name, precision=8, max_error=None)
    assert {type(node.op) for node in compiled.graph.nodes} >= OPERATORS
    return compiled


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


async def start_driver(bench):
    backend = BenchBackend(bench)
    return await bridge(Driver)(backend, network().graph, network().program), backend.memory


async def check_frame(bench, driver):
    (inputs,) = network().quantise(bench.rng.normal(size=(1, 3, 8, 8)).astype(np.float32))
    start, frame = bench.cycle, await bridge(driver.run)(inputs)
    assert 0 < frame.cycles < bench.cycle - start
    for name, expected in run_graph(network().graph, {name: x[None] for name, x in inputs.items()}).items():
        check_tensor(name, frame.outputs[name], expected[0])


@bench_test
async def a_network_of_every_layer_equals_golden(bench):
    driver, memory = await start_driver(bench)
    await check_frame(bench, driver)
    assert memory.owes_nothing()


@bench_test
async def the_counters_describe_the_frame(bench):
    driver, _ = await start_driver(bench)
    await check_frame(bench, driver)
    read = driver.backend.master.read_dword
    busy = {unit: await read(Register.BUSY_CYCLES + 4 * unit) for unit in Unit}
    assert await read(Register.FRAMES) == 1
    assert all(busy.values())
    assert busy[Unit.ARRAY] + busy[Unit.VECTOR] < await read(Register.CYCLES)  # these layers wait for each other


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
async def the_frame_after_a_bus_error_is_right(bench):
    driver, memory = await start_driver(bench)
    memory.broken.add(driver.regions[Region.CONSTANTS].address)
    with pytest.raises(zynnia.EngineError, match="bus error"):
        await check_frame(bench, driver)
    assert memory.owes_nothing()
    memory.broken.clear()
    await check_frame(bench, driver)
