"""The PYNQ and Linux back ends' own code, on the RTL."""

import gc
import os
import sys
from dataclasses import replace

import numpy as np
import pytest

import zynnia
from zynnia.hardware.registers import Region
from zynnia.runtime.board import kernel, open_board
from zynnia.runtime.engines import device_at, open_engine
from zynnia.runtime.pipeline import stream

both = pytest.mark.parametrize("system", ["linux", "pynq"])


def agree(results, frames):
    return all(
        np.array_equal(result.outputs[name], values)
        for result, (_, expected) in zip(results, frames, strict=True)
        for name, values in expected.items()
    )


@both
def test_weather_net_matches_golden(plug, weather, frames, system):
    plug(system)
    assert device_at("board") == "xc7z020"
    assert agree(stream(open_engine("board", weather), [inputs for inputs, _ in frames]), frames)
    (picture,) = frames[0][0].values()
    assert np.array_equal(replace(weather).run(picture, on="board").outputs[0], weather.run(picture).outputs[0])


@both
@pytest.mark.parametrize(
    ("operation", "buffer"),
    [
        ("flush", "commands"),
        ("flush", Region.CONSTANTS),
        ("flush", Region.INPUT),
        ("flush", Region.OUTPUT),
        ("invalidate", Region.OUTPUT),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_leaving_out_any_cache_operation_is_noticed(plug, weather, frames, system, operation, buffer):
    """So the test above fails if the driver or a back end leaves one out."""
    zynq = plug(system)
    probe = open_engine("board", weather)  # the next driver gets the same addresses
    place = (probe.commands if buffer == "commands" else probe.regions[buffer]).address - zynq.address
    del probe
    for memory in (zynq.ddr, zynq.cache, zynq.clean):
        memory.fill(0xA5)
    zynq.skipped = lambda *call: call == (operation, place)
    try:
        right = agree([open_engine("board", weather).run(frames[0][0])], frames[:1])
    except zynnia.EngineError:
        right = False
    assert not right


@both
def test_too_little_memory_names_the_amount_and_freed_memory_is_used_again(plug, weather, frames, system):
    plug(system, 512 << 10)
    first = open_engine("board", weather)
    needed = (sum(buffer.data.size for buffer in first.buffers)) / 2**20
    with pytest.raises(zynnia.EngineError, match=f"needs {needed:.2f} MB of contiguous memory"):
        open_engine("board", weather)
    del first
    gc.collect()
    assert agree([open_engine("board", weather).run(frames[0][0])], frames[:1])


@both
def test_a_second_process_is_refused_before_it_touches_the_engine(plug, system):
    zynq = plug(system)
    open_board()
    zynq.writes.clear()
    with pytest.raises(zynnia.EngineError, match="another process holds"):
        open_board.__wrapped__()
    assert not zynq.writes
    assert system == "linux" or len(sys.modules["pynq"].downloads) == 1


def test_frames_that_a_killed_process_left_are_stopped(plug, weather, frames):
    plug()
    dead = open_engine("board", weather)
    for inputs, _ in frames[:2]:
        dead.submit(inputs)
    dead.pending.clear()
    dead.backend.interrupt.file.close()
    open_board.cache_clear()
    assert agree([open_engine("board", weather).run(frames[2][0])], frames[2:3])


def test_another_design_is_refused_and_not_written_to(plug, monkeypatch):
    zynq = plug()
    monkeypatch.setattr(zynq.simulator, "read_register", lambda offset: 0x1234)
    with pytest.raises(zynnia.EngineError, match="identity is 0x1234"):
        open_board()
    assert not zynq.writes


def test_a_network_for_another_device_is_refused_with_the_remedy(plug, weather):
    plug()
    with pytest.raises(zynnia.EngineError, match=r"for the xc7z020-half .* is xc7z020: .*--device xc7z020"):
        open_engine("board", replace(weather, device="xc7z020-half"))


def test_pynq_is_checked_before_any_register_is_read(plug, tmp_path):
    plug("pynq")
    pynq = sys.modules["pynq"]
    pynq.Clocks.fclk0_mhz = 160.0
    with pytest.raises(zynnia.EngineError, match="FCLK0 is 160 MHz"):
        open_board()
    del pynq.blocks["engine"]
    gc.collect()
    with pytest.raises(zynnia.EngineError, match="holds no Zynnia engine"):
        open_board()
    (tmp_path / "zynnia.hwh").unlink()
    with pytest.raises(zynnia.EngineError, match=r"zynnia\.hwh is missing"):
        open_board()


def test_missing_parts_of_linux_are_named(plug, tmp_path):
    plug()
    (tmp_path / "class/u-dma-buf").rename(tmp_path / "gone")
    with pytest.raises(zynnia.EngineError, match="load the u-dma-buf module"):
        open_board()
    (tmp_path / "class").rename(tmp_path / "gone too")
    with pytest.raises(zynnia.EngineError, match=r"there is no engine here.*uio_pdrv_genirq\.of_id"):
        open_board()


def test_a_pynq_image_outside_its_environment_is_told_to_log_in(plug, monkeypatch):
    plug("pynq")
    monkeypatch.setitem(sys.modules, "pynq", None)
    with pytest.raises(zynnia.EngineError, match=r"no pynq package.*sudo -i"):
        open_board()


def test_an_interrupt_that_is_not_wired_is_named(plug, weather, frames):
    plug().wired = False
    with pytest.raises(zynnia.EngineError, match="interrupt never came"):
        open_engine("board", weather).run(frames[0][0])


def test_the_system_calls_themselves(tmp_path):
    (tmp_path / "memory").write_bytes(bytes(4096))
    kernel.DeviceFile(tmp_path / "memory").map(4096, np.uint32)[1] = 0xFFFF_FF80
    assert (tmp_path / "memory").read_bytes()[4:8] == bytes.fromhex("80ffffff")
    os.mkfifo(tmp_path / "line")
    line = kernel.DeviceFile(tmp_path / "line")
    assert line.read(4, 0.01) is None
    line.write(b"ping")
    assert line.read(4, 5) == b"ping"
