"""Simulates NNgen's RTL for the pickled network on standard input. Runs in the peers' environment."""

import json
import math
import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nngen  # type: ignore[import-not-found]
import numpy as np
import veriloggen  # type: ignore[import-not-found]
from veriloggen import thread
from veriloggen.types import axi  # type: ignore[import-not-found]

DSPS = 220
BUS_BYTES = 16
LATENCY = 30
LONGEST_RUN = 10_000_000  # cycles: about a minute
SCALE_BITS = 15


def parallelism(layer: SimpleNamespace) -> tuple[int, int]:
    """Input and output channels at once: the powers of two that use most DSPs, at one for each product."""
    channels = int(math.log2(max(1, DSPS // math.prod(layer.kernel))))
    return 1 << (channels + 1) // 2, 1 << channels // 2


def least_cycles(layer: SimpleNamespace, result: tuple[int, int, int]) -> int:
    return math.prod(result) * layer.weight.shape[1] // math.prod(parallelism(layer))


def obstacle(network: SimpleNamespace) -> str | None:
    convolutions = [layer for layer in network.layers if layer.kind == "Conv"]
    if any(layer.groups > 1 for layer in convolutions):
        return "has no depthwise or grouped convolution"
    if any(layer.dilation != (1, 1) for layer in convolutions):
        return "has no dilated convolution"
    if any(layer.kind == "Resize" and layer.bilinear for layer in network.layers):
        return "has no bilinear resize"
    cycles = sum(least_cycles(layer, network.tensors[layer.output].shape) for layer in convolutions)
    if cycles > LONGEST_RUN:
        return f"too long to simulate: over {cycles // 10**6}M cycles"
    if any(layer.kind != "Conv" or layer.slope is not None for layer in network.layers):
        return "this bench gives it only convolutions and ReLU"
    return None


def variable(values: np.ndarray, dtype: Any) -> Any:
    made = nngen.variable(dtype, shape=values.shape)
    made.set_value(values.astype(np.int64))
    return made


def convolution(layer: SimpleNamespace, source: Any, size: tuple[int, int]) -> Any:
    total = (np.array(size) - 1) * layer.stride + layer.kernel - source.shape[1:3]
    bottom, right = (total - layer.pad).clip(0).tolist()
    shift = SCALE_BITS - math.frexp(np.abs(layer.factor).max())[1]
    inputs, outputs = parallelism(layer)
    return nngen.conv2d(
        source,
        variable(layer.weight.transpose(0, 2, 3, 1), nngen.int8),
        strides=(1, *layer.stride, 1),
        padding=(layer.pad[0], bottom, layer.pad[1], right),
        bias=variable(layer.bias, nngen.int32),
        scale=variable(np.ldexp(layer.factor, shift), nngen.int16),
        rshift_out=shift,
        act_func=nngen.relu if layer.rectified else None,
        dtype=nngen.int8,
        sum_dtype=nngen.int32,
        par_ich=inputs,
        par_och=outputs,
    )


def pixels(memory: np.ndarray, tensor: Any) -> np.ndarray:
    """A view of a tensor where NNgen keeps it, less the channels that pad it to the bus."""
    padded = memory[tensor.addr :][: math.prod(tensor.aligned_shape)].reshape(tensor.aligned_shape)
    return padded[..., : tensor.shape[-1]]


def bench(engine: Any, memory_bytes: int) -> Any:
    """Starts the engine, prints the cycles until its interrupt, and dumps the memory."""
    top = veriloggen.Module("bench")
    ports = top.copy_sim_ports(engine)
    clock, reset = ports["CLK"], top.Wire("reset")
    reset.assign(~ports["RESETN"])
    top.Instance(engine, "engine", ports=top.connect_ports(engine))
    memory = axi.AxiMemoryModel(
        *(top, "memory", clock, reset),
        datawidth=8 * BUS_BYTES,
        mem_addrwidth=(memory_bytes - 1).bit_length(),
        memimg="before.hex",
        read_delay=LATENCY,
        write_delay=LATENCY,
        sleep_interval=0,
    )
    memory.connect(ports, "maxi")
    registers = thread.AXIMLite(top, "registers", clock, reset, noio=True)
    registers.connect(ports, "saxi")

    cycles, host = top.Reg("cycles", 32, initval=0), veriloggen.FSM(top, "host", clock, reset)
    registers.write(host, 4 * nngen.control_reg_interrupt_ier, 1 << nngen.control_reg_interrupt_isr_busy)
    registers.write(host, 4 * nngen.control_reg_start, 1)
    host(cycles.inc())
    host.If(ports["irq"] | (cycles == 4 * LONGEST_RUN))(
        veriloggen.Display("cycles %0d", cycles),
        veriloggen.Systask("writememh", "after.hex", memory.mem),
        veriloggen.Finish(),
    )
    veriloggen.simulation.setup_clock(top, clock)
    veriloggen.simulation.setup_reset(top, ports["RESETN"], top.make_reset(), polarity="low")
    return top


def simulate(network: SimpleNamespace) -> int | str:
    tensors, random = {}, np.random.default_rng(0)
    frame: dict[str, np.ndarray] = {}
    for name in network.inputs:
        channels, height, width = network.tensors[name].shape
        tensors[name] = nngen.placeholder(nngen.int8, shape=(1, height, width, channels), name=f"input{len(frame)}")
        frame[tensors[name].name] = random.integers(-127, 128, tensors[name].shape)
    for layer in network.layers:
        tensors[layer.output] = convolution(layer, tensors[layer.inputs[0]], network.tensors[layer.output].shape[1:])
    outputs = [tensors[name] for name in network.outputs]
    expected = nngen.eval(outputs, **frame)
    engine = nngen.to_veriloggen(outputs, "engine", config={"maxi_datawidth": 8 * BUS_BYTES})

    # NNgen lays out the outputs, the inputs, the constants, and last the other tensors.
    constants = nngen.export_ndarray(outputs).view(np.int8)
    first_constant = min(tensors[layer.output].args[1].addr for layer in network.layers)
    memory = np.zeros(first_constant + constants.size + sum(tensor.memory_size for tensor in tensors.values()), np.int8)
    memory[first_constant:][: constants.size] = constants
    for name in network.inputs:
        pixels(memory, tensors[name])[:] = frame[tensors[name].name]
    Path("before.hex").write_text(memory.tobytes().hex("\n"))

    bench(engine, memory.size).to_verilog("bench.v")
    verilator = "verilator --binary -Wno-fatal -Wno-lint -Wno-style --top-module bench bench.v"
    subprocess.run(verilator.split(), check=True)
    (cycles,) = re.findall(r"cycles (\d+)", subprocess.check_output(["obj_dir/Vbench"], text=True))
    memory = np.frombuffer(bytes.fromhex(Path("after.hex").read_text()), np.int8)
    if not all(np.array_equal(pixels(memory, output), right) for output, right in zip(outputs, expected, strict=True)):
        return f"its RTL had not given its own model's result after {cycles} cycles"
    return int(cycles)


if __name__ == "__main__":
    network = pickle.load(sys.stdin.buffer)
    Path("result.json").write_text(json.dumps(obstacle(network) or simulate(network)))
