import numpy as np
import pytest

import zynnia
from tests.board import rig
from zynnia.runtime.board import open_board
from zynnia.runtime.engines import Golden


@pytest.fixture(scope="session")
def weather():
    return zynnia.load("weather")


@pytest.fixture(scope="session")
def frames(weather):
    """Pictures as an engine takes them, each with golden's outputs. No two have the same."""
    random, golden, (port,) = np.random.default_rng(0), Golden(weather.graph), weather.graph.inputs
    blocks = random.integers(0, 256, (4, 4, 4, 3), np.uint8)
    inputs = [{port.tensor: picture} for picture in blocks.repeat(32, 1).repeat(32, 2)]
    outputs = [golden.run(frame).outputs for frame in inputs]
    assert len({str(output) for output in outputs}) == len(outputs)
    return list(zip(inputs, outputs, strict=True))


@pytest.fixture
def plug(tmp_path, monkeypatch):
    def plug(system="linux", memory_bytes=1 << 20):
        zynq = rig.Zynq(memory_bytes)
        rig.install(system, zynq, tmp_path, monkeypatch)
        return zynq

    open_board.cache_clear()
    yield plug
    open_board.cache_clear()
