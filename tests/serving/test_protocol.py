"""The server as any Open Inference Protocol client sees it."""

import asyncio
import base64
import json
from dataclasses import replace

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from hypothesis import given, settings
from hypothesis import strategies as st

import zynnia
from tests.serving.harness import Server, raw_request, status_of, zynnia_command
from zynnia.runtime.engines import open_engine
from zynnia.runtime.remote import protocol
from zynnia.serving import access, limits

INFER = "/v2/models/weather/infer"
TOKEN = "0123456789abcdef"


def upload(server, name, content):
    return server.request(f"/v2/repository/models/{name}/load", protocol.upload_body(content))


def saved(network, folder):
    network.save(folder / "net.zyn")
    return (folder / "net.zyn").read_bytes()


def test_metadata(server, weather):
    assert server.request("/v2/health/ready") == (200, {"ready": True})
    _, about = server.request("/v2/models/weather")
    assert about["inputs"] == [{"name": "input", "datatype": "FP32", "shape": [1, 3, 128, 128]}]
    assert [output["shape"] for output in about["outputs"]] == [[1, len(weather.labels)]]
    assert server.request("/v2/models/absent/ready") == (404, {"error": "there is no network named absent"})


@pytest.mark.parametrize("kind", ["floats", "picture"])
def test_plain_json_gives_the_local_result(server, weather, kind):
    random = np.random.default_rng(0)
    x = random.normal(size=(1, 3, 128, 128)).astype(np.float32)
    x = x if kind == "floats" else random.integers(0, 256, (90, 160, 3), np.uint8)
    status, reply = server.request(INFER, *protocol.pack({"id": "mine"}, "inputs", {"input": x}, ()))
    assert (status, reply["id"]) == (200, "mine")
    assert reply["outputs"][0]["data"] == weather.run(x).outputs[0].ravel().tolist()


def tensor(**changes):
    return {"name": "input", "shape": [1, 1, 3], "datatype": "UINT8", "data": [1, 2, 3]} | changes


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ({}, "must contain ['inputs']"),
        ({"inputs": []}, "the network's inputs are: input"),
        ({"inputs": [tensor(name="other")]}, "the network's inputs are: input"),
        ({"inputs": [tensor(), tensor()]}, "given twice"),
        ({"inputs": [tensor(data=[1, 2, 256])]}, "list of UINT8"),
        ({"inputs": [tensor(data=[1, 2, 2.5])]}, "list of UINT8"),
        ({"inputs": [tensor(data=[1, [2, 3]])]}, "list of UINT8"),
        ({"inputs": [tensor(data=[1, 2])]}, "2 values do not make"),
        ({"inputs": [tensor(shape=[-1, 1, 3])]}, "shape[0]"),
        ({"inputs": [tensor(shape=[2**30] * 8, parameters={"binary_data_size": 0})]}, "its shape needs"),
        ({"inputs": [tensor(datatype="BYTES")]}, "datatype"),
        ({"inputs": [tensor(datatype="FP32")]}, "takes a picture or"),
        ({"inputs": [tensor()], "parameters": {"quantised": True}}, "quantised inputs are input: uint8 (128, 128, 3)"),
        ({"inputs": [tensor()], "outputs": [{"name": "other"}]}, "the network's outputs are"),
        ("[" * 50_000, "not JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_why(server, message, reason):
    status, reply = server.request(INFER, message)
    assert status == 400 and reason in reply["error"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["binary_data_size", "a"]), inner),
    max_leaves=6,
)


@settings(max_examples=150)
@given(field=st.sampled_from([*tensor(), "parameters"]), value=JSON, tail=st.binary(max_size=4))
def test_no_value_in_any_field_makes_the_server_fail(server, field, value, tail):
    text = json.dumps({"inputs": [tensor(**{field: value})]}).encode()
    assert server.request(INFER, text + tail, {protocol.JSON_LENGTH: str(len(text))})[0] in (200, 400)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (b"\r\nContent-Length", b"\r\nTransfer-Encoding: chunked\r\nX", 411),
        (b"\r\nHost", b"\r\nContent-Encoding: gzip\r\nHost", 415),
        (b"-Length: 1", b"-Length: -1", 400),
        (b"Host: localhost", b"Host: rebound.example", 403),
        (b"Host: localhost", b"Host: localhost\r\nOrigin: http://page.example", 403),
    ],
)
def test_headers_that_are_refused(server, old, new, status):
    head = raw_request().partition(b"{")[0]
    assert status_of(server.connect(head.replace(old, new, 1))) == status


def test_uploads_that_are_refused_leave_the_server_as_it_was(server, weather, tmp_path):
    content, graph = saved(weather, tmp_path), weather.graph
    huge = replace(graph, shapes={name: (c, h << 12, w << 12) for name, (c, h, w) in graph.shapes.items()})
    refusals = [
        ("cut", content[:-100], "not a .zyn file"),
        ("weather", content, "cannot be changed"),
        (protocol.content_name(b"another"), content, "own digest"),
        ("huge", saved(replace(weather, graph=huge), tmp_path), "values in one tensor"),
        ("loop", saved(replace(weather, graph=replace(graph, nodes=graph.nodes[::-1])), tmp_path), "no valid network"),
    ]
    for name, file, reason in refusals:
        status, reply = upload(server, name, file)
        assert status == 400 and reason in reply["error"]
    not_base64 = {"parameters": {protocol.NETWORK_FILE: base64.b64encode(content).decode() + "!"}}
    assert server.request("/v2/repository/models/x/load", not_base64)[0] == 400
    names = {model["name"] for model in server.request("/v2/repository/index", b"")[1]}
    assert names.isdisjoint(["cut", "huge", "loop", "x"]) and "weather" in names


def test_a_token_is_demanded_once_it_is_set(weather, frames, monkeypatch):
    with Server("--on", "sim", ZYNNIA_TOKEN=TOKEN) as server:
        for token in ("", TOKEN[:-1], TOKEN + "0"):
            monkeypatch.setenv("ZYNNIA_TOKEN", token)
            with pytest.raises(zynnia.EngineError, match="token is missing or wrong"):
                open_engine(server.address, weather)
        assert upload(server, "x", b"")[0] == 401
        monkeypatch.setenv("ZYNNIA_TOKEN", TOKEN)
        inputs = frames[0][0]
        assert open_engine(server.address, weather).run(inputs).cycles == open_engine("sim", weather).run(inputs).cycles


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "zynq", "localhost.example"])
def test_no_address_but_loopback_goes_without_a_good_token(monkeypatch, host):
    for token in ("", "short", " " * 20):
        monkeypatch.setenv("ZYNNIA_TOKEN", token)
        with pytest.raises(zynnia.InputError, match="ZYNNIA_TOKEN must hold"):
            access.token_for(host)
    monkeypatch.setenv("ZYNNIA_TOKEN", TOKEN)
    assert access.token_for(host) == TOKEN


def test_the_command_checks_the_token_and_the_port(server):
    assert server.address.startswith("127.0.0.1:")
    status, _, errors = zynnia_command("serve", "--port", server.port, ZYNNIA_TOKEN="short")
    assert status == 1 and "ZYNNIA_TOKEN must hold" in errors
    status, _, errors = zynnia_command("serve", "--port", server.port)
    assert status == 1 and errors.startswith("zynnia: cannot listen")


def test_a_silent_client_is_dropped_and_a_full_server_says_so(monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.3)
    monkeypatch.setattr(limits, "MOST_HELD_BYTES", limits.LEAST_CHARGE)
    budget, entered = limits.Budget(), asyncio.Event()

    async def handle(request):
        with budget.holding(10):
            entered.set()
            return web.Response(body=await limits.receive(request, 10))

    async def scenario():
        app = web.Application()
        app.router.add_post("/", handle)
        async with LocalServer(app, host="127.0.0.1") as local:
            clients = [await asyncio.open_connection("127.0.0.1", local.port) for _ in range(2)]
            for _, writer in clients:
                writer.write(b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\nhalf")
                await entered.wait()
            lines = [await reader.readline() for reader, _ in clients]
            for _, writer in clients:
                writer.close()
        return [int(line.split()[1]) for line in lines]

    assert asyncio.run(asyncio.wait_for(scenario(), 30)) == [408, 503]
    assert budget.held == 0
