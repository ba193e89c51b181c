"""How long the tools take."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from PIL import Image
from skimage import data

from ci.benchmarks import Benchmark
from zynnia.importer.source import export_module
from zynnia.training.networks.catalogue import random_network

CALIBRATION_PICTURES = 64
# From a small process of its own, since a child starts out as large as its parent.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def run_zynnia(*arguments: str, folder: Path) -> tuple[list[bytes], float]:
    """The lines that the command prints, and its peak memory in gigabytes."""
    command = [sys.executable, "-c", PEAK_MEMORY, str(Path(sys.executable).with_name("zynnia")), *arguments]
    *lines, kilobytes = subprocess.check_output(command, cwd=folder).splitlines()
    return lines, int(kilobytes) / 2**20


def frame_seconds(name: str, on: str) -> float:
    network, x = Benchmark(name).build()
    return min(seconds(lambda: network.run(x, on)) for _ in range(4))


def compile_cost() -> tuple[float, float]:
    """Seconds and gigabytes for the whole command, on crops of the photos that scikit-image ships."""
    photos, random = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(export_module(random_network("mobilenet_v2")[0], [(1, 3, 224, 224)]), folder / "model.onnx")
        for number in range(CALIBRATION_PICTURES):
            photo = photos[number % len(photos)]
            top, left = (random.integers(side - 224) for side in photo.shape[:2])
            Image.fromarray(photo[top : top + 224, left : left + 224]).save(folder / f"{number}.jpg")
        # The check still runs, but random weights cannot be held to the usual limit.
        options = ["--calib", ".", "--precision", "8", "--max-error", "100"]
        start = time.perf_counter()
        _, gigabytes = run_zynnia("compile", "model.onnx", *options, folder=folder)
        return time.perf_counter() - start, gigabytes


def rows() -> list[list[str]]:
    compile_seconds, gigabytes = compile_cost()
    return [
        ["a Weather-Net frame on the RTL", f"{frame_seconds('weather-net', 'sim'):.2f} s", "5 s"],
        ["a U-Net-Light frame on golden", f"{frame_seconds('unet-light', 'golden'):.3f} s", "0.2 s"],
        ["compile MobileNetV2, 64 pictures", f"{compile_seconds:.0f} s, {gigabytes:.1f} GB", "30 s, 2 GB"],
    ]
