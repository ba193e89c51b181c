"""Times the host's work for one Weather-Net frame: python -m tests.board.host_time

The Linux back end runs as it is, system calls included, on plain files and an engine that takes no
time. What the kernel would spend on the cache is not counted.
"""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from collections import deque
from pathlib import Path
from threading import Thread

import numpy as np

import zynnia
from zynnia.hardware.registers import IDENTITY, Register
from zynnia.runtime import board
from zynnia.runtime.board import kernel, linux
from zynnia.runtime.board.backend import Board
from zynnia.runtime.driver import Driver
from zynnia.runtime.pipeline import stream
from zynnia.serving.server import serve
from zynnia.tasks.analyser import picture_reader

FRAMES = 1000
CLIENT = f"""
import sys, numpy, zynnia
from zynnia.runtime.engines import open_engine
from zynnia.runtime.pipeline import stream
frames = [dict(input=numpy.zeros((128, 128, 3), numpy.uint8))] * {10 * FRAMES}
list(stream(open_engine(sys.argv[1], zynnia.load("weather")), frames))
"""


class InstantBoard(Board):
    def wait_for_interrupt(self, cycles):
        self.registers[Register.FRAMES >> 2] += 1
        return super().wait_for_interrupt(cycles)


def instant_board(folder, device):
    kernel.SYSFS = kernel.DEV = folder
    (pool := folder / "u-dma-buf" / linux.POOL).mkdir(parents=True)
    (folder / linux.POOL).write_bytes(bytes(1 << 20))
    (pool / "phys_addr").write_text("0x10000000")
    (pool / "size").write_text(str(1 << 20))
    for name in ("sync_for_device", "sync_for_cpu"):
        (pool / name).symlink_to(os.devnull)
    os.mkfifo(folder / "uio")  # which answers each unmasking with an interrupt
    registers = np.zeros(64, np.uint32)
    registers[:2] = IDENTITY, device.signature
    return InstantBoard(registers, kernel.DeviceFile(folder / "uio"), linux.Pool().allocate)


def server_seconds(backend):
    """The CPU time that zynnia serve takes over one client's frames."""
    board.open_board = lambda: backend

    def drive(port):
        subprocess.run([sys.executable, "-c", CLIENT, f"127.0.0.1:{port}"])
        signal.raise_signal(signal.SIGTERM)

    start = time.process_time()
    asyncio.run(serve("board", {}, "127.0.0.1", 0, lambda port: Thread(target=drive, args=[port]).start()))
    return time.process_time() - start


def main():
    network, picture = zynnia.load("weather"), np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        driver = Driver(instant_board(Path(folder), network.program.device), network.graph, network.program)
    network._engines["board"], read = driver, picture_reader(network)
    ways = {
        "one frame at a time, to integers": lambda: [driver.run(read(picture)) for _ in range(FRAMES)],
        "queued, to integers": lambda: deque(stream(driver, (read(picture) for _ in range(FRAMES))), 0),
        "Network.run, to floats": lambda: [network.run(picture, on="board") for _ in range(FRAMES)],
    }
    for name, way in ways.items():
        print(f"{name}: {min(timeit.repeat(way, number=1, repeat=30)) / FRAMES * 1e6:.1f} microseconds a frame")
    print(f"zynnia serve: {server_seconds(driver.backend) / (10 * FRAMES) * 1e6:.0f} microseconds of CPU a frame")


if __name__ == "__main__":
    main()
