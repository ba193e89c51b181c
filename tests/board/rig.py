"""A Zynq for the board back ends to run on: the RTL, DDR behind a cache that is not coherent, and UIO.

It replaces only the system calls (kernel.DeviceFile) and the pynq package.
"""

import sys
import weakref
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np

from zynnia.hardware.devices import DEVICES
from zynnia.hardware.registers import Register, Status
from zynnia.runtime.board import kernel
from zynnia.runtime.simulator.backend import Simulator

LINE = 32
PAGE = 4096
ENGINE_ADDRESS = 0x4000_0000
SETTINGS = range(Register.COMMAND_BASE, Register.NEXT_INPUT_BASE)


class Zynq:
    def __init__(self, memory_bytes, device="xc7z020"):
        self.simulator = Simulator(DEVICES[device])
        memory = self.simulator.allocate(memory_bytes)
        self.address, self.ddr = memory.address, memory.data
        self.cache = self.ddr.copy()  # what the CPU sees: every line stays cached, the worst case
        self.clean = self.ddr.copy()  # each line when it was last filled or written back
        self.skipped = lambda operation, offset: False
        self.unmasked, self.wired, self.frozen = False, True, False
        self.writes = []

    def __getitem__(self, index):
        return np.uint32(self.simulator.read_register(4 * int(index)))

    def __setitem__(self, index, value):
        offset, status = 4 * int(index), self.simulator.read_register(Register.STATUS)
        locked = status & Status.QUEUED or (status & Status.BUSY and offset in SETTINGS)
        assert offset == Register.CONTROL or not locked, "the engine answers SLVERR, which kills the process"
        self.writes.append(offset)
        self.simulator.write_register(offset, int(value))

    def write_back(self, span):
        cache, clean, ddr = (memory[span].reshape(-1, LINE) for memory in (self.cache, self.clean, self.ddr))
        dirty = (cache != clean).any(1)
        ddr[dirty] = clean[dirty] = cache[dirty]

    def flush(self, offset, size):
        if not self.skipped("flush", offset):
            self.write_back(slice(offset, offset + size))

    def invalidate(self, offset, size):
        if not self.skipped("invalidate", offset):
            span = slice(offset, offset + size)
            self.cache[span] = self.clean[span] = self.ddr[span]

    def wait(self):
        """The time-out is a million cycles, whatever was asked for."""
        raised = not self.frozen and self.simulator.wait_for_interrupt(1_000_000)
        self.write_back(slice(None))  # dirty lines are evicted at the worst time: just after the engine's writes
        fired, self.unmasked = raised and self.wired and self.unmasked, self.unmasked and not raised
        return fired


def device_files(zynq):
    class DeviceFile(kernel.DeviceFile):
        def map(self, size, dtype):
            if self.path.name.startswith("uio"):
                assert (size, dtype) == (PAGE, np.uint32)
                return zynq
            return zynq.cache[:size].view(dtype)

        def write(self, content):
            if self.path.name.startswith("uio"):
                assert len(content) == 4
                zynq.unmasked = any(content)
                return
            command = int(content, 0)
            offset, size, direction = command >> 32, command & 0xFFFF_FFF0, command >> 2 & 3
            assert command & 1 and offset + size <= len(zynq.ddr)
            {("sync_for_device", 1): zynq.flush, ("sync_for_cpu", 2): zynq.invalidate}[self.path.name, direction](
                offset, size
            )

        def read(self, size, seconds):
            assert size == 4 and 0 < seconds < 10
            return bytes(4) if zynq.wait() else None

    return DeviceFile


def pynq_package(zynq):
    """The calls that the back end makes, as PYNQ 3.1 defines them."""
    pynq, taken = ModuleType("pynq"), np.zeros(len(zynq.ddr) // PAGE, bool)
    pynq.__spec__, pynq.Clocks, pynq.downloads = ModuleSpec("pynq", None), SimpleNamespace(fclk0_mhz=100.0), []
    pynq.blocks = {
        "engine": {"type": "xilinx.com:module_ref:zy_block:1.0", "phys_addr": ENGINE_ADDRESS},
        "ps": {"type": "xilinx.com:ip:processing_system7:5.5"},
    }

    class PynqBuffer(np.ndarray):
        def flush(self):
            zynq.flush(self.device_address - zynq.address, self.span)

        def invalidate(self):
            zynq.invalidate(self.device_address - zynq.address, self.span)

    def allocate(shape, dtype="u4", cacheable=0):
        size = shape[0] * np.dtype(dtype).itemsize
        pages = -(-size // PAGE)
        first = next((n for n in range(len(taken) - pages + 1) if not taken[n : n + pages].any()), None)
        if not size or first is None:
            raise RuntimeError("BO allocation failed")
        taken[first : first + pages] = True
        buffer = zynq.cache[first * PAGE :][:size].view(dtype).view(PynqBuffer)
        buffer.device_address, buffer.span = zynq.address + first * PAGE, pages * PAGE
        weakref.finalize(buffer, taken[first : first + pages].fill, False)
        return buffer

    def overlay(name, download=True):
        assert isinstance(name, str) and not download
        return SimpleNamespace(ip_dict=pynq.blocks, download=lambda: pynq.downloads.append(name))

    def mmio(address, length):
        assert address == ENGINE_ADDRESS and pynq.downloads, "nothing answers there, and the CPU hangs"
        return SimpleNamespace(array=zynq)

    pynq.allocate, pynq.Overlay, pynq.MMIO = allocate, overlay, mmio
    return pynq


def install(system, zynq, folder, patch):
    """Lays out the files of "linux" or "pynq", and plugs the rig in with a pytest MonkeyPatch."""
    files = {"class/uio/uio0/name": "audio\n", "dev/uio1": ""}
    if system == "linux":
        files |= {"class/uio/uio1/name": "zynnia@40000000\n", "dev/zynnia-memory": ""}
        pool = {"phys_addr": f"{zynq.address:#010x}\n", "size": f"{len(zynq.ddr)}\n"}
        pool |= {"sync_for_device": "", "sync_for_cpu": ""}
        files |= {f"class/u-dma-buf/zynnia-memory/{name}": text for name, text in pool.items()}
    else:
        files |= {"class/uio/uio1/name": "fabric\n", "zynnia.bit": "", "zynnia.hwh": ""}
        patch.setenv("ZYNNIA_BITSTREAM", str(folder / "zynnia.bit"))
        patch.setitem(sys.modules, "pynq", pynq_package(zynq))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    patch.setattr(kernel, "SYSFS", folder / "class")
    patch.setattr(kernel, "DEV", folder / "dev")
    patch.setattr(kernel, "DeviceFile", device_files(zynq))
