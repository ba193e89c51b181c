"""Queueing and recovery, on the RTL."""

import gc
from dataclasses import replace

import numpy as np
import pytest

import zynnia
from tests.board.test_back_ends import agree
from zynnia.hardware.registers import Region, Register, Status
from zynnia.runtime import driver
from zynnia.runtime.engines import as_tensors, open_engine
from zynnia.runtime.pipeline import Job, pipeline, stream
from zynnia.runtime.simulator.backend import MemoryModel


def status(zynq):
    return Status(zynq.simulator.read_register(Register.STATUS))


def test_a_frame_takes_three_writes_and_the_queued_one_runs_without_the_host(plug, weather, frames):
    zynq = plug()
    engine = open_engine("board", weather)
    cycles = engine.run(frames[0][0]).cycles
    zynq.writes.clear()
    engine.submit(frames[1][0])
    engine.submit(frames[2][0])
    assert len(zynq.writes) == 6 and Status.QUEUED in status(zynq)
    with pytest.raises(zynnia.EngineError, match="in flight already"):
        engine.submit(frames[3][0])
    for _ in range(cycles + 100):  # the host is away for two frames' time: each read is two cycles
        zynq.simulator.read_register(Register.IDENTITY)
    assert status(zynq) == Status.DONE
    assert agree([engine.collect(), engine.collect()], frames[1:3])


def test_every_form_of_input_gives_the_same_result_and_a_wrong_size_is_refused(plug, weather, frames):
    zynq = plug()
    engine, ((name, picture),) = open_engine("board", weather), frames[0][0].items()
    narrow = as_tensors({name: picture})[name]
    assert agree([engine.run({name: form}) for form in (narrow, narrow.astype(np.int64))], frames[:1] * 2)
    zynq.writes.clear()
    for wrong in (picture[1:], picture[:1], narrow[:, :, 1:], narrow.view(np.uint8), picture.view(np.int8)):
        with pytest.raises(zynnia.InputError, match="takes integers of shape"):
            engine.run({name: wrong})
    assert not zynq.writes


@pytest.mark.parametrize("burst", [0, 700, 2500, 4000, 6000])  # in the first, a queued and the last frame
def test_a_bus_error_costs_one_frame_and_the_rest_are_right(weather, frames, burst):
    engine = open_engine("sim", weather)
    engine.backend.configure(MemoryModel(stall_percent=10, seed=burst, failing_burst=burst))
    jobs = (Job(engine, frame[0], frame) for frame in frames[:3])
    results = list(pipeline(lambda _: next(jobs, None)))
    assert [frame[0] for frame, _ in results] == [inputs for inputs, _ in frames[:3]]
    failures = [result for frame, result in results if isinstance(result, Exception) or not agree([result], [frame])]
    assert len(failures) == 1 and "the engine stopped: bus error" in str(failures[0])


def test_a_timeout_drains_the_bus_and_the_queued_frame_still_runs(plug, weather, frames, monkeypatch):
    zynq = plug()
    engine, wait = open_engine("board", weather), zynq.wait

    def time_out_once():
        monkeypatch.setattr(zynq, "wait", wait)
        return zynq.simulator.library.zy_run(zynq.simulator.engine, 3000)  # with bursts under way

    monkeypatch.setattr(zynq, "wait", time_out_once)
    engine.submit(frames[0][0])
    engine.submit(frames[1][0])
    with pytest.raises(zynnia.EngineError, match="did not finish in time"):
        engine.collect()
    assert agree([engine.collect(), engine.run(frames[0][0])], [frames[1], frames[0]])


def test_memory_is_never_freed_under_an_engine_that_will_not_stop(plug, weather, frames, monkeypatch):
    zynq = plug(memory_bytes=512 << 10)
    monkeypatch.setattr(driver, "STRANDED", [])
    zynq.simulator.configure(MemoryModel(latency=10**7))
    zynq.frozen = True
    engine = open_engine("board", weather)
    with pytest.raises(zynnia.EngineError, match="restart the board"):
        engine.run(frames[0][0])
    with pytest.raises(zynnia.EngineError, match="restart the board"):
        engine.run(frames[0][0])
    del engine
    gc.collect()
    with pytest.raises(zynnia.EngineError, match="contiguous memory"):
        open_engine("board", weather)


def test_ctrl_c_and_a_dropped_driver_both_stop_the_engine(plug, weather, frames, monkeypatch):
    zynq = plug()
    engine, wait = open_engine("board", weather), zynq.wait

    def interrupt_once():
        monkeypatch.setattr(zynq, "wait", wait)
        raise KeyboardInterrupt

    monkeypatch.setattr(zynq, "wait", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        list(stream(engine, [inputs for inputs, _ in frames]))
    assert Status.BUSY not in status(zynq)
    assert agree([engine.run(frames[3][0])], frames[3:])
    engine.submit(frames[0][0])
    del engine
    gc.collect()
    assert status(zynq) == Status.ABORTED


def test_networks_take_turns_on_one_engine(plug, weather, frames):
    plug()
    graph = weather.graph
    port = replace(graph.outputs[0], tensor=graph.nodes[0].output, shape=graph.shapes[graph.nodes[0].output])
    stem = replace(weather, graph=replace(graph, outputs=[port]).with_nodes(graph.nodes))
    whole, part = open_engine("board", weather), open_engine("board", stem)
    other = (frames[1][0], open_engine("golden", stem).run(frames[1][0]).outputs)
    order = [(whole, frames[0]), (part, other), (part, other), (whole, frames[0])]
    jobs = (Job(engine, frame[0], frame) for engine, frame in order)
    results = list(pipeline(lambda _: next(jobs, None)))
    assert agree([result for _, result in results], [frame for _, frame in order])


@pytest.mark.parametrize("region", [Region.CONSTANTS, Region.INPUT, Region.OUTPUT])
def test_commands_that_reach_past_their_buffer_are_stopped_by_the_hardware(weather, frames, region):
    """The buffer is as large as the commands need, so only the engine's own check can object."""
    engine = open_engine("sim", weather)
    engine.program = replace(engine.program, region_bytes=engine.program.region_bytes | {region: 0})
    before = engine.regions[Region.OUTPUT].data.copy()
    with pytest.raises(zynnia.EngineError, match="out of range"):
        engine.run(frames[0][0])
    assert np.array_equal(engine.regions[Region.OUTPUT].data, before)
