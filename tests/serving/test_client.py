"""--on HOST:PORT."""

import asyncio
import socket
from dataclasses import replace

import numpy as np
import onnx.parser
import pytest

import zynnia
from tests.board.conftest import plug  # noqa: F401
from tests.board.test_back_ends import agree
from tests.serving.test_protocol import saved
from zynnia.runtime.engines import open_engine
from zynnia.runtime.pipeline import stream
from zynnia.serving import models


def test_python_runs_through_a_server_and_uploads_again_when_it_has_forgotten(server, weather, frames):
    (picture,) = frames[0][0].values()
    assert np.array_equal(replace(weather).run(picture, on=server.address).outputs, weather.run(picture).outputs)
    engine = open_engine(server.address, weather)
    assert server.request(f"/v2/repository/models/{engine.name}/unload", b"")[0] == 200
    assert agree(stream(engine, [inputs for inputs, _ in frames * 3]), frames * 3)


@pytest.mark.parametrize(("channels", "precision"), [(3, 16), (12, 8), (8, 8)])
def test_wide_and_deep_tensors_travel_unchanged(server, channels, precision):
    samples = np.random.default_rng(0).normal(size=(8, channels, 5, 7)).astype(np.float32)
    model = onnx_convolution(channels)
    network = zynnia.compile(model, samples, precision=precision, max_error=None)
    assert np.array_equal(network.run(samples, on=server.address).outputs, network.run(samples).outputs)


def onnx_convolution(channels):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(
        f"{header} g (float[1,{channels},5,7] x) => (float[1,4,3,5] y) {{ y = Conv(x, w) }}"
    )
    weight = np.random.default_rng(1).normal(size=(4, channels, 3, 3)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model


@pytest.mark.parametrize("address", ["zynq", "127.0.0.1:", "127.0.0.1:99999", "127.0.0.1:80/v2", "ftp://127.0.0.1:21"])
def test_a_malformed_address_is_refused(weather, address):
    with pytest.raises(zynnia.InputError, match="HOST:PORT"):
        open_engine(address, weather)


def test_nobody_listening_fails_at_once(weather):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(zynnia.EngineError, match=r"no answer from zynnia serve .*refused"):
            open_engine(f"127.0.0.1:{reserved.getsockname()[1]}", weather)


def test_an_answer_to_another_request_is_never_passed_on(server, weather, frames):
    engine = open_engine(server.address, weather)
    _, body, headers = engine._encode(frames[0][0])
    with pytest.raises(zynnia.EngineError, match="another request's result"):
        engine._infer("mine", body, headers)


@pytest.mark.parametrize("short_of", ["memory", "places"])
def test_the_least_recently_used_upload_makes_way(plug, weather, frames, tmp_path, monkeypatch, short_of):  # noqa: F811
    plug(memory_bytes=(800 if short_of == "memory" else 1600) << 10)
    monkeypatch.setattr(models, "MOST_UPLOADS", 8 if short_of == "memory" else 2)
    repository, content = models.Repository("board", {}), saved(weather, tmp_path)

    async def scenario():
        for name in "abc":
            await repository.add(name, content)
            repository.find("a")

    asyncio.run(scenario())
    assert set(repository.uploads) == {"a", "c"}
    assert agree([repository.find(name).engine.run(frames[0][0]) for name in "ac"], frames[:1] * 2)
