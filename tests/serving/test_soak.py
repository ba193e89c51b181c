"""Four channels of two networks, among bad clients and across a restart. With -s, the long run prints its figures."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tests.serving.harness import Server, misbehave, start
from tests.streams.media import write_video
from zynnia.runtime.engines import open_engine
from zynnia.runtime.pipeline import stream

CHANNELS = 4
PICTURES = 31


def channel(address, network, number, frames, progress):
    """Returns how many results were wrong."""
    random, golden = np.random.default_rng(number), open_engine("golden", network)
    pictures = random.integers(0, 256, (PICTURES, 4, 4, 3), np.uint8).repeat(32, 1).repeat(32, 2)
    inputs = [{"input": picture} for picture in pictures]
    expected = [str(golden.run(frame).outputs) for frame in inputs]
    assert len(set(expected)) == PICTURES
    wrong = 0
    for n, frame in enumerate(stream(open_engine(address, network), (inputs[n % PICTURES] for n in range(frames)))):
        wrong += str(frame.outputs) != expected[n % PICTURES]
        progress[number] = n + 1
    return wrong


@pytest.mark.parametrize("total", [400, pytest.param(10_000, marks=pytest.mark.long)])
def test_nothing_hangs_grows_or_is_mixed_up(weather, frames, tmp_path, total):
    graph, last = weather.graph, weather.graph.nodes[-1]
    shifted = replace(last, op=replace(last.op, bias=last.op.bias + 5000))  # the same shapes, and other answers
    networks = [weather, replace(weather, graph=graph.with_nodes([*graph.nodes[:-1], shifted]))]
    assert len({str(open_engine("golden", network).run(frames[0][0])) for network in networks}) == 2
    video, random = write_video(tmp_path / "clip.mp4", 300), np.random.default_rng(0)
    progress, stalled, memory, kills = [0] * CHANNELS, [], [], 0
    began = time.monotonic()
    with Server("weather") as server, ThreadPoolExecutor(CHANNELS) as threads:
        arguments = [(server.address, networks[n % 2], n, total // CHANNELS, progress) for n in range(CHANNELS)]
        channels = [threads.submit(channel, *items) for items in arguments]
        restarted, rounds = False, 0
        while not all(future.done() for future in channels):
            rounds += 1
            assert time.monotonic() < began + 120 + total / 10, "hung"
            if not restarted and sum(progress) > total / 5:
                server.restart()
                restarted = True
            stalled.append(misbehave(server, random))
            if len(stalled) > 20:
                stalled.pop(0).close()
            if sum(progress) > (kills + 0.3) * max(total / 10, 400):
                with start("run", "weather", video, "--on", server.address, "--no-annotate") as client:
                    assert "frame 0" in client.stdout.readline()
                    client.kill()
                kills += 1
            if sum(progress) > 0.4 * total:  # the restarted server has warmed up
                memory.append(server.resident_mb())
            time.sleep(0.05)
        assert [future.result() for future in channels] == [0] * CHANNELS
        assert restarted and kills and sum(progress) == total
        for connection in stalled:
            connection.close()
        assert server.request("/v2/health/live")[0] == 200
        files = server.open_files()
    early, late = (float(np.median(part)) for part in (memory[: len(memory) // 4 + 1], memory[len(memory) * 3 // 4 :]))
    print(f"\n{total} frames in {time.monotonic() - began:.0f} s, {7 * rounds} bad requests, {kills} clients killed")
    print(f"server: {early:.1f} MB early and {late:.1f} MB late, {files} files open at the end")
    assert files < 60 and (late - early < 8 or total < 1000)  # a short run ends while the server still warms up
