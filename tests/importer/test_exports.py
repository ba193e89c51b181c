"""The ways in which exporters write the same network."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import zynnia
from tests.importer.building import assert_runs_right, build, error_of, float_outputs, host_nodes, ints, noise, weights

EXACT = {"precision": 16, "tolerance": 1e-3}
NEWEST_OPSET = onnx.defs.onnx_opset_version()


def classifier(opset, shape=(1, 3, 8, 8)):
    """In the attributes and inputs of that opset."""
    clip = "Clip<min=0.0, max=6.0>(n)" if opset < 11 else "Clip(n, zero, six)"
    pad = "Pad<pads=[0,0,1,1,0,0,1,1]>(r)" if opset < 11 else "Pad(r, edges)"
    grow = {7: "Upsample<scales=[1.0,1.0,2.0,2.0]>(p)", 9: "Upsample(p, two)", 10: "Resize(p, two)"}
    grow |= {8: grow[7], 11: "Resize(p, none, two)", 12: "Resize(p, none, two)"}
    mean = "ReduceMean<axes=[2,3], keepdims=0>(d)" if opset < 18 else "ReduceMean<keepdims=0>(d, axes)"
    nodes = f"""c = Conv(x, w) n = BatchNormalization(c, g, b, b, g) r = {clip} p = {pad}
                u = {grow.get(opset, "Resize(p, , two)")} d = Conv(u, v) m = {mean} o = Dropout(m)
                l = Gemm<transB=1>(o, f, b) y = Softmax(l)"""
    constants = {"zero": 0.0, "six": 6.0, "edges": ints(0, 0, 1, 1, 0, 0, 1, 1), "axes": ints(2, 3)}
    constants |= {"two": np.float32([1, 1, 2, 2]), "none": np.float32([]), "g": np.abs(noise(4)) + 1, "b": noise(4)}
    return build(nodes, shape, opset, w=weights(4, 3, 3, 3), v=weights(6, 4, 3, 3), f=weights(4, 6), **constants)


@pytest.mark.parametrize("opset", range(7, NEWEST_OPSET + 1))
def test_every_opset(opset):
    samples = noise(8, 3, 8, 8)
    network = zynnia.compile(classifier(opset), samples, precision=16)
    assert error_of(network.run(samples[:1]).outputs[0], float_outputs(classifier(18), samples[:1])[0]) < 1e-3


def test_weights_listed_as_inputs_and_nodes_out_of_order():
    model = classifier(9)
    for tensor in model.graph.initializer:
        model.graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    model.graph.node.reverse()
    assert_runs_right(model, **EXACT)


def test_external_data(tmp_path):
    samples = noise(8, 3, 8, 8)
    onnx.save(classifier(18), tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=100)
    assert_runs_right(tmp_path / "m.onnx", samples)


def test_half_precision():
    model = build("c = Conv(x, w) y = Relu(c)", (1, 3, 8, 8), dtype="float16", w=weights(4, 3, 3, 3).astype(np.float16))
    assert_runs_right(model, noise(8, 3, 8, 8).astype(np.float16))


@pytest.mark.parametrize("batch", ["N", 4])
def test_a_batch_runs_frame_by_frame(batch):
    target = ints(-1 if batch == "N" else batch, 16)
    nodes = "c = Conv(x, w) f = Reshape(c, target) l = MatMul(f, m) y = Softmax(l)"
    model = build(nodes, (batch, 3, 4, 4), w=weights(4, 3, 3, 3), m=weights(16, 5), target=target)
    samples = noise(12, 3, 4, 4)
    outputs = zynnia.compile(model, samples, precision=16).run(samples[:4]).outputs
    assert error_of(outputs[0], float_outputs(model, samples[:4])[0]) < 1e-3


def test_a_model_that_mixes_the_frames_of_its_batch_is_refused():
    with pytest.raises(zynnia.ModelError, match="mixes the frames"):
        zynnia.compile(build("y = Softmax<axis=0>(x)", (4, 5)), noise(8, 5), max_error=None)


@pytest.fixture
def photos(tmp_path):
    for number in range(8):
        Image.fromarray(np.random.default_rng(number).integers(0, 256, (6, 10, 3), np.uint8)).save(
            tmp_path / f"{number}.png"
        )
    return tmp_path


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        (("N", 3, "H", "W"), "Identity(x)"),
        (("N", "H", "W", 3), "Transpose<perm=[0,3,1,2]>(x)"),
        ((3, "H", "W"), "Unsqueeze(x, zero)"),
    ],
)
def test_free_height_and_width_with_shape_arithmetic(photos, shape, first):
    nodes = f"""t = {first} c = Conv(t, w) s = Shape(c) n = Slice(s, zero, two) target = Concat<axis=0>(n, rest)
                f = Reshape(c, target) y = ReduceMean<keepdims=0>(f, two)"""
    model = build(nodes, shape, w=weights(4, 3, 3, 3), zero=ints(0), two=ints(2), rest=ints(-1))
    with pytest.raises(zynnia.InputError, match="--input-size"):
        zynnia.compile(model, photos)
    network = zynnia.compile(model, photos, input_size=(6, 10), precision=16)
    x = np.asarray(Image.open(photos / "0.png"), np.float32)[None] / 255
    x = x if shape[-1] == 3 else x.transpose(0, 3, 1, 2)[0 if len(shape) == 3 else ...]
    assert host_nodes(network) == []
    assert error_of(network.run(photos / "0.png").outputs[0], float_outputs(model, x)[0]) < 1e-3


@pytest.mark.parametrize("dtype", ["float", "uint8"])
def test_a_models_own_normalising_costs_no_layer(photos, dtype):
    nodes = """f = Cast<to=1>(x) a = Sub(f, mean) b = Div(a, std) t = Transpose<perm=[0,3,1,2]>(b)
               y = Conv<pads=[1,1,1,1]>(t, w)"""
    constants = {"mean": np.float32([124, 116, 104]), "std": np.float32([58, 57, 56]), "w": weights(4, 3, 3, 3)}
    model = build(nodes, (1, 6, 10, 3), dtype=dtype, **constants)
    network = zynnia.compile(model, photos, scale=1 if dtype == "float" else None)
    x = np.asarray(Image.open(photos / "0.png"), np.float32 if dtype == "float" else np.uint8)[None]
    assert len(network.graph.nodes) == 1
    for given_as in (x, photos / "0.png"):
        assert error_of(network.run(given_as, on="sim").outputs[0], float_outputs(model, x)[0]) < 0.03


BETWEEN_TRANSPOSES = {
    "bias": "a = Add(t, channel) b = Relu(a)",
    "concat": "a = Neg(t) c = Concat<axis=3>(t, a) b = Slice(c, two, six, three)",
    "pad": "b = Pad(t, edges)",
    "pad with ones": "b = Pad(t, edges, one)",
    "resize": 'b = Resize<mode="linear">(t, , twice)',
    "gate": "m = ReduceMean(t, space) s = Sigmoid(m) b = Mul(t, s)",
    "gate by pixel": "m = ReduceMean(t, three) s = Sigmoid(m) b = Mul(s, t)",
    "dense": "b = MatMul(t, square)",
    "repeat": "e = Unsqueeze(t, three) r = Tile(e, across) b = Reshape(r, wider)",
    "leaky as max": "a = Mul(t, tenth) b = Max(t, a)",
    "max of two": "a = MatMul(t, square) b = Max(t, a)",
    "sum of three": "a = MatMul(t, square) b = Sum(t, a, channel)",
    "slopes": "b = PRelu(t, channel)",
}


@pytest.mark.parametrize("middle", BETWEEN_TRANSPOSES)
def test_layers_with_their_channels_last(middle):
    nodes = f"""n = Transpose<perm=[0,3,1,2]>(x) k = Conv(n, u) t = Transpose<perm=[0,2,3,1]>(k)
                {BETWEEN_TRANSPOSES[middle]}
                p = Transpose<perm=[0,3,1,2]>(b) q = Conv(p, v) y = Transpose<perm=[0,2,3,1]>(q)"""
    constants = {"u": weights(4, 6, 1, 1), "v": weights(2, 4, 2, 2), "channel": noise(4), "square": weights(4, 4)}
    constants |= {"two": ints(2), "three": ints(3), "six": ints(6), "space": ints(1, 2), "one": 1.0, "tenth": 0.1}
    constants |= {"edges": ints(0, 1, 2, 0, 0, 0, 1, 0), "twice": np.float32([1, 2, 2, 1])}
    constants |= {"across": ints(1, 1, 1, 2, 1), "wider": ints(1, 5, 14, 4)}
    assert host_nodes(assert_runs_right(build(nodes, (1, 5, 7, 6), **constants), precision=16, tolerance=2e-3)) == []


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Add(c, three) b = Clip(a, zero, six) m = Mul(c, b) h = Div(m, six)",
        "a = Add(c, three) b = Clip(a, zero, six) d = Div(b, six) h = Mul(d, c)",
        "s = HardSigmoid<alpha=0.16666667>(c) h = Mul(c, s)",
    ],
)
def test_decomposed_hard_swish_is_one_table(nodes):
    constants = {"w": weights(4, 1, 3, 3) * 3, "v": weights(2, 4, 1, 1), "zero": 0.0, "three": 3.0, "six": 6.0}
    network = assert_runs_right(build(f"c = Conv(x, w) {nodes} y = Conv(h, v)", (1, 1, 8, 8), **constants))
    assert [type(node.op).__name__ for node in network.graph.nodes] == ["Conv", "Table", "Conv"]


@pytest.mark.parametrize(
    ("nodes", "channels"),
    [
        ("m = SpaceToDepth<blocksize=2>(c)", 32),
        ('m = DepthToSpace<blocksize=2, mode="CRD">(c)', 2),
        ("d = DepthToSpace<blocksize=2>(c) m = Slice(d, ones, ends, space)", 2),
        ("a = Slice(c, ones, ends, space, twos) b = Slice(c, zeros, ends, space, twos) m = Concat<axis=1>(a, b)", 16),
        ("g = GlobalAveragePool(c) s = Shape(c) e = Expand(g, s) m = Concat<axis=1>(e, c)", 16),
    ],
)
def test_rearranging_between_layers(nodes, channels):
    constants = {"zeros": ints(0, 0), "ones": ints(1, 1), "twos": ints(2, 2), "ends": ints(9, 9), "space": ints(2, 3)}
    constants |= {"u": weights(8, 3, 1, 1), "v": weights(3, channels, 2, 2)}
    model = build(f"c = Conv(x, u) {nodes} y = Conv(m, v)", (1, 3, 6, 8), **constants)
    assert host_nodes(assert_runs_right(model, **EXACT)) == []


@pytest.mark.parametrize("shape", [(24, 28, 28), (2, 70, 70)])
def test_a_dense_layer_larger_than_the_weight_buffer(shape):
    model = build("r = Relu(x) f = Flatten(r) y = Gemm<transB=1>(f, m)", (1, *shape), m=weights(10, np.prod(shape)))
    assert_runs_right(model, noise(16, *shape), **EXACT)


def test_a_squeeze_behind_a_branch():
    nodes = """c = Conv(x, w) s = Shape(c) n = Gather(s, last) e = Equal(n, one)
               y = If(e) <then_branch = a () => (float[] p) { p = Squeeze(c, axes) },
                          else_branch = b () => (float[] q) { q = Identity(c) }>"""
    constants = {"w": weights(4, 3, 3, 3), "last": np.int64(3), "one": np.int64(1), "axes": ints(3)}
    assert_runs_right(
        build(
            nodes.replace("float[]", "float[?,?,?]", 1).replace("float[]", "float[?,?,?,?]"),
            ("N", 3, "H", "W"),
            **constants,
        ),
        noise(8, 3, 6, 3),
    )


def test_a_pytorch_module_is_left_as_it_was():
    module = torch.nn.Sequential(torch.nn.Conv1d(2, 4, 3), torch.nn.BatchNorm1d(4), torch.nn.PReLU(4)).train()
    samples = noise(8, 2, 20)
    network = zynnia.compile(module, samples)
    assert module.training
    assert (
        error_of(network.run(samples[:1]).outputs[0], module.eval()(torch.tensor(samples[:1])).numpy(force=True)) < 0.04
    )


@st.composite
def rearrangements(draw):
    """Nodes from t0, of 1x4x3x6, to y."""
    shape, nodes, constants = [1, 4, 3, 6], [], {}
    for step in range(count := draw(st.integers(1, 4))):
        kind, axis = (
            draw(st.sampled_from(["Transpose", "Reshape", "Slice", "Gather"])),
            draw(st.integers(0, len(shape) - 1)),
        )
        if kind == "Transpose":
            order = draw(st.permutations(range(len(shape))))
            call, shape = f"Transpose<perm={list(order)}>(t{step})", [shape[n] for n in order]
        elif kind == "Reshape":
            factor = draw(st.sampled_from([n for n in (1, 2, 3) if shape[axis] % n == 0]))
            shape = [*shape[:axis], factor, shape[axis] // factor, *shape[axis + 1 :]]
            call, constants[f"c{step}"] = f"Reshape(t{step}, c{step})", ints(*shape)
        elif kind == "Slice":
            start, stride = draw(st.integers(0, shape[axis] - 1)), draw(st.sampled_from([1, 2, -1]))
            for name, value in zip("abcd", (start, 99 * stride, axis, stride), strict=True):
                constants[f"{name}{step}"] = ints(value)
            call = f"Slice(t{step}, a{step}, b{step}, c{step}, d{step})"
            shape[axis] = len(range(shape[axis])[start::stride])
        else:
            picks = draw(st.lists(st.integers(0, shape[axis] - 1), min_size=1, max_size=4))
            call, constants[f"c{step}"], shape[axis] = (
                f"Gather<axis={axis}>(t{step}, c{step})",
                ints(*picks),
                len(picks),
            )
        nodes.append(f"{'y' if step == count - 1 else f't{step + 1}'} = {call}")
    return " ".join(nodes), constants


@settings(max_examples=60)
@given(rearrangements())
def test_outputs_keep_their_layout_whatever_the_rearranging(case):
    nodes, constants = case
    model = build(f"t0 = Conv(x, w) {nodes}", (1, 2, 3, 6), outputs=("y", "t0"), w=weights(4, 2, 1, 1), **constants)
    assert_runs_right(model, on="golden", precision=16, tolerance=5e-3)


@pytest.mark.parametrize(
    ("shape", "scales", "after"),
    [
        ((1, 9, 2, 2), [1, 1, 3, 2], "t = Reshape(r, same)"),
        ((1, 2, 5, 9), [1, 3, 2, 1], "t = Transpose<perm=[0,3,1,2]>(r)"),
    ],
)
def test_an_input_whose_shape_suggests_the_wrong_layout(shape, scales, after):
    constants = {"s": np.float32(scales), "same": ints(0, 0, 0, 0), "w": weights(2, 9, 1, 1)}
    assert_runs_right(build(f"r = Resize(x, , s) {after} y = Conv(t, w)", shape, **constants))


def test_minus_infinity_padded_before_a_max_pool():
    nodes = "p = Pad(x, edges, fill) y = MaxPool<kernel_shape=[3,3], strides=[2,2]>(p)"
    model = build(nodes, (1, 3, 6, 6), edges=ints(0, 0, 1, 0, 0, 0, 1, 1), fill=-np.inf)
    assert_runs_right(model, -1 - np.abs(noise(8, 3, 6, 6)), **EXACT)


def test_channel_attention_by_a_kernel_along_the_channels():
    nodes = """g = GlobalAveragePool(x) r = Reshape(g, row) c = Conv<pads=[1,1]>(r, w, b) s = Sigmoid(c)
               k = Reshape(s, column) y = Mul(x, k)"""
    constants = {"row": ints(1, 1, -1), "column": ints(1, -1, 1, 1), "w": weights(1, 1, 3) * 4, "b": noise(1)}
    assert host_nodes(assert_runs_right(build(nodes, (1, 20, 3, 3), **constants), **EXACT)) == []


@pytest.mark.parametrize(("activation", "tables"), [("PRelu(n, slopes)", 0), ("HardSwish(n)", 2)])
def test_batch_norm_and_activation_fold_back_through_a_concat(activation, tables):
    nodes = f"""a = Conv(x, u) b = Conv<pads=[1,1,1,1]>(x, v) j = Concat<axis=1>(a, b)
                n = BatchNormalization(j, gain, bias, bias, gain) r = {activation} y = Conv(r, w)"""
    constants = {"u": weights(3, 2, 1, 1), "v": weights(5, 2, 3, 3), "w": weights(4, 8, 1, 1), "bias": noise(8)}
    model = build(nodes, (1, 2, 5, 5), gain=np.abs(noise(8, seed=2)) + 0.5, slopes=noise(8, 1, 1) / 2, **constants)
    kinds = [type(node.op).__name__ for node in assert_runs_right(model).graph.nodes]
    assert kinds == ["Conv", "Conv", *["Table"] * tables, "Concat", "Conv"]
