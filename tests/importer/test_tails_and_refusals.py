"""What goes to the host, and what is refused."""

import re

import numpy as np
import pytest

import zynnia
from tests.importer.building import assert_runs_right, build, host_nodes, ints, noise, weights

DECODER = """c = Conv(x, w) r = Reshape(c, cells) t = Transpose<perm=[0,1,3,4,2]>(r) s = Sigmoid(t)
             xy, wh, score = Split<axis=4>(s, parts) moved = Add(xy, grid) centre = Mul(moved, stride)
             size = Pow(wh, two) joined = Concat<axis=4>(centre, size, score) y = Reshape(joined, rows)"""


def decoder():
    constants = {
        "cells": ints(1, 2, 5, 4, 4),
        "parts": ints(2, 2, 1),
        "rows": ints(1, -1, 5),
        "stride": 8.0,
        "two": 2.0,
    }
    grid = np.indices((4, 4), np.float32).transpose(1, 2, 0)
    return build(DECODER, (1, 3, 6, 6), w=weights(10, 3, 3, 3), grid=grid, **constants)


def test_box_decoding_runs_on_the_host_and_survives_saving(tmp_path):
    network, x = assert_runs_right(decoder(), tolerance=0.005), noise(1, 3, 6, 6)
    assert len(network.graph.nodes) == 1
    assert {"s", "xy", "moved", "centre", "size", "joined"} <= set(host_nodes(network))
    network.save(tmp_path / "net.zyn")
    np.testing.assert_array_equal(zynnia.load(tmp_path / "net.zyn").run(x).outputs[0], network.run(x).outputs[0])


@pytest.mark.parametrize("opset", [9, 13])
def test_softmax_follows_the_rule_of_its_opset(opset):
    assert_runs_right(build("c = Conv(x, w) y = Softmax<axis=1>(c)", (1, 3, 5, 5), opset, w=weights(4, 3, 3, 3)))


def test_an_embedding_is_normalised_on_the_host():
    nodes = "c = Conv(x, w) f = Flatten(c) n = ReduceL2(f, one) k = Clip(n, tiny) y = Div(f, k)"
    assert_runs_right(build(nodes, (1, 3, 3, 3), w=weights(16, 3, 3, 3), one=ints(1), tiny=1e-12))


def test_a_convolution_never_moves_to_the_host_and_the_remedy_works():
    model = build("c = Conv(x, w) s = Softmax<axis=1>(c) y = Conv(s, w)", (1, 3, 4, 4), w=weights(3, 3, 1, 1))
    with pytest.raises(zynnia.ModelError, match=r"Softmax 's'.*--outputs c\b"):
        zynnia.compile(model, noise(8, 3, 4, 4))
    assert zynnia.compile(model, noise(8, 3, 4, 4), outputs=["c"]).graph.output_names == ("c",)
    with pytest.raises(zynnia.InputError, match=r"no tensor 'cc'.*nearest names are: c"):
        zynnia.compile(model, noise(8, 3, 4, 4), outputs=["cc"])


def test_a_refusal_lists_every_node_once_with_a_remedy():
    nodes = """a = Conv(x, w) norm = InstanceNormalization(a, g, g) b = Conv(norm, w)
               mirror = Pad<mode="reflect">(b, edges) smooth = Resize<mode="cubic">(mirror, , twice)
               c = Conv(smooth, w) odd = custom.Unheard(c) d = Conv(odd, w) local = LRN<size=3>(d) y = Sin(local)"""
    constants = {"w": weights(3, 3, 1, 1), "g": noise(3), "edges": ints(0, 0, 4, 4, 0, 0, 4, 4)}
    with pytest.raises(zynnia.ModelError) as refusal:
        zynnia.compile(build(nodes, (1, 3, 4, 4), twice=np.float32([1, 1, 2, 2]), **constants), noise(4, 3, 4, 4))
    found = re.findall(r"^  \w+ '(\w+)': .+ Remedy: .+$", str(refusal.value), re.MULTILINE)
    assert found == ["norm", "mirror", "smooth", "odd", "local", "y"]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["w", "b", "g"])
def test_weights_that_are_not_numbers(name, bad):
    constants = {"w": weights(3, 3, 1, 1), "b": noise(3), "g": noise(3, 1, 1)}
    constants[name].flat[1] = bad
    with pytest.raises(zynnia.ModelError, match="NaN or infinity"):
        zynnia.compile(build("c = Conv(x, w, b) y = Mul(c, g)", (1, 3, 4, 4), **constants), noise(4, 3, 4, 4))


def test_an_input_size_that_the_layers_cannot_take():
    nodes = "p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) u = Resize(p, , twice) s = Add(u, x) y = Conv(s, w)"
    model = build(nodes, (1, 3, "H", "W"), twice=np.float32([1, 1, 2, 2]), w=weights(3, 3, 1, 1))
    with pytest.raises(zynnia.ModelError, match=r"Add 's'.*input size"):
        zynnia.compile(model, noise(4, 3, 7, 7))
