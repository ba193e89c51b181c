"""PYNQ loads the bitstream, and supplies the registers and the memory."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path

import numpy as np

from zynnia.errors import EngineError
from zynnia.runtime.board import kernel
from zynnia.runtime.board.backend import REGISTER_BYTES, Board, CachedBuffer

BITSTREAM = "/opt/zynnia/zynnia.bit"
INTERRUPT = "fabric"  # the UIO device that PYNQ's images give IRQ_F2P[0]; its own Interrupt class needs asyncio
MODULE = ":zy_block:"
REFERENCE_MHZ = 100  # the MMCM's input


def allocate(size: int) -> CachedBuffer:
    try:
        memory = import_module("pynq").allocate((size,), np.uint8, cacheable=True)
    except RuntimeError as error:
        raise MemoryError(f"raise cma= in the kernel's boot arguments ({error})") from None
    data = memory.view(np.ndarray)  # PYNQ's own array class runs Python code for each slice
    data[:] = 0  # the network that was here may have been another user's
    return CachedBuffer(int(memory.device_address), data, memory.flush, memory.invalidate)


def connect(uio: Path) -> Board:
    bitstream = Path(os.environ.get("ZYNNIA_BITSTREAM", BITSTREAM)).absolute()
    for path in (bitstream, bitstream.with_suffix(".hwh")):
        if not path.is_file():
            raise EngineError(f"{path} is missing: copy it from `make bitstream`, or set ZYNNIA_BITSTREAM")
    interrupt = kernel.DeviceFile(uio)
    interrupt.claim()  # first, so that no bitstream is replaced under a running engine
    pynq = import_module("pynq")
    try:
        overlay = pynq.Overlay(str(bitstream), download=False)
        # A read from an address where nothing answers hangs the CPU, so both checks come before any.
        addresses = [block["phys_addr"] for block in overlay.ip_dict.values() if MODULE in block["type"]]
        if not addresses:
            raise EngineError(f"{bitstream} holds no Zynnia engine")
        overlay.download()
    except RuntimeError as error:
        raise EngineError(f"PYNQ cannot load {bitstream}: {error}; run as root, in a login shell (sudo -i)") from error
    if abs(pynq.Clocks.fclk0_mhz - REFERENCE_MHZ) > 0.5:  # PYNQ copies the design's divisors, but not its PLL
        raise EngineError(
            f"FCLK0 is {pynq.Clocks.fclk0_mhz:g} MHz, not {REFERENCE_MHZ}: "
            "build the bitstream with the PRESET that this image was built with"
        )
    return Board(pynq.MMIO(addresses[0], REGISTER_BYTES).array, interrupt, allocate)
