"""Small ONNX models from text, and their check against onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser

import zynnia


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def weights(*shape, seed=1):
    return noise(*shape, seed=seed) / np.float32(np.sqrt(np.prod(shape[1:])))


def ints(*values):
    return np.array(values, np.int64)


def build(nodes, shape, opset=18, outputs=("y",), dtype="float", **constants):
    """A model from the input x, of this shape, to its outputs."""
    dims = ",".join(map(str, shape))
    header = f'<ir_version: 9, opset_import: ["": {opset}, "custom": 1]>'
    model = parser.parse_model(f"{header} model ({dtype}[{dims}] x) => (float y) {{ {nodes} }}")
    del model.graph.output[:]
    for name, value in constants.items():
        array = np.float32(value) if isinstance(value, float) else value
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    types = {
        value.name: value.type.tensor_type.elem_type for value in onnx.shape_inference.infer_shapes(model).graph.output
    }
    for value in model.graph.output:
        value.CopyFrom(helper.make_tensor_value_info(value.name, types[value.name] or onnx.TensorProto.FLOAT, None))
    return model


def float_outputs(model, x):
    """From onnxruntime, with none of Zynnia's code in the way."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options)
    return session.run(None, {session.get_inputs()[0].name: x})


def error_of(actual, expected):
    expected = expected.astype(np.float64)
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def assert_runs_right(model, samples=None, tolerance=0.04, on="sim", **options):
    """Compiles; the RTL must equal golden, and be near onnxruntime on the first sample."""
    if samples is None:
        samples = noise(8, *(dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim[1:]))
    network = zynnia.compile(model, samples, **options)
    outputs = network.run(samples[:1], on=on).outputs
    expected = float_outputs(model, samples[:1])
    for actual, exact, wanted in zip(outputs, network.run(samples[:1]).outputs, expected, strict=True):
        np.testing.assert_array_equal(actual, exact)
        assert error_of(actual, wanted) <= tolerance
    return network


def host_nodes(network):
    return list(network.graph.tail.costs()) if network.graph.tail else []
