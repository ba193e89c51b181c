"""ONNX's own node tests, for every operator that the importer claims.

A case's weights, axes and sizes become constants, as in a real model, and its data is the calibration.
"""

import re
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as onnx_cases
from onnx.reference import ReferenceEvaluator

import zynnia
from zynnia.importer.onnx_graph import KNOWN
from zynnia.importer.prequantised import QOPERATORS

CLAIMED = sorted((KNOWN | set(QOPERATORS)) & {schema.name for schema in onnx.defs.get_all_schemas()})
COMPUTED_OPERANDS = {"Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min", "Concat", "Greater", "Less"}
BATCHED = {"Conv", "ConvTranspose", "BatchNormalization", "Gemm", "MatMul", "QLinearMatMul"}
TOLERANCE = {8: 0.03, 16: 0.002}  # the largest error, over the largest value

# These must be refused, never run wrongly. docs/operators.md gives the same reasons.
LEFT_OUT = {
    "types other than float and 8- or 16-bit integers": (
        r"(?<!pow_types_float32_)(?<!pow_types_float32_u)int(32|64)|_long_|bool_inputs|identity_(sequence|opt)"
        r"|(?i:bfloat|float8|e4m3|_quantizelinear_e5m2|e8m0|float4|int4|int2)"
    ),
    "empty tensors, or NaN": r"empty(?!_axes)|zero_size|allowzero|tied_maxima",
    "three spatial dimensions": r"_(maxpool|averagepool|convtranspose)_3d",
    "training mode, and second outputs": r"training|dropout.*_mask|with_argmax",
    "dilated pooling": r"pool_.*dilations",
    "cubic, antialiased and cropping resizes": r"cubic|downsample.*antialias|tf_crop",
    "wrapping pads, and pads of the first axis": r"wrap|negative_pad_(axes|reflect)|pad_negative_pads",
    "stacks of matrices, a transposed input, a bias for each row": (
        r"(?i:matmul_(3d|4d|bcast|1d))|gemm_(transposeA|all_attributes|high_rank_transpose|default_matrix_bias)"
    ),
    "slopes that vary by pixel": r"prelu_example",
    "activation scales by channel or block": r"quantizelinear_(axis|blocked)",
    "the last of equal maxima": r"select_last_index",
    "outputs that do not depend on the input's values": r"^test_shape",
}


@cache
def cases_for(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for path in Path(onnx_cases.__file__).parent.glob("*.py"):
            if path.stem.replace("_", "") in (kind.lower(), {"BatchNormalization": "batchnorm"}.get(kind)):
                import_module(f"{onnx_cases.__name__}.{path.stem}")
    return [case for case in onnx_cases._NodeTestCases if [node.op_type for node in case.model.graph.node] == [kind]]


def as_array(item):
    return onnx.numpy_helper.to_array(item) if isinstance(item, onnx.TensorProto) else np.asarray(item)


def as_real_model(kind, case):
    """The model with its constants in place, its data, and its expected outputs."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, expected = (list(map(as_array, arrays)) for arrays in case.data_sets[0])
    if kind == "Cast" and "FLOAT8" not in case.name:  # every case has NaN and infinities among its values
        inputs, expected = ([np.where(np.isfinite(x), x, x.dtype.type(0)) for x in xs] for xs in (inputs, expected))
    if kind == "Pad" and inputs[0].dtype == np.int32:  # the only case of edge padding is in integers
        inputs = [x.astype(np.float32) if x.dtype == np.int32 else x for x in inputs]
        for value in (*model.graph.input, *model.graph.output):
            if value.type.tensor_type.elem_type == onnx.TensorProto.INT32:
                value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    computed = range(len(inputs)) if kind in COMPUTED_OPERANDS else [int(kind == "Where")]
    for number, value in enumerate(model.graph.input):
        if number not in computed:
            model.graph.initializer.append(onnx.numpy_helper.from_array(inputs[number], value.name))
    return model, {model.graph.input[number].name: inputs[number] for number in computed}, expected


def close(actual, wanted, precision):
    step = 1 if wanted.dtype.name in ("int8", "uint8", "int16", "uint16") else 0
    wanted = wanted.astype(np.float64)
    tolerance = max(TOLERANCE[precision] * np.abs(wanted).max(initial=0), step)
    return actual.shape == wanted.shape and np.abs(actual - wanted).max(initial=0) <= tolerance


def check_case(kind, case, precision):
    model, data, expected = as_real_model(kind, case)
    first = next(iter(data.values()))
    batched = (kind in BATCHED and first.ndim > 1) or all(x.shape[:1] == (1,) for x in data.values())
    samples = {
        name: (np.concatenate if batched else np.stack)([x, x * (x.dtype.kind == "u")]) for name, x in data.items()
    }
    network = zynnia.compile(model, samples, precision=precision, max_error=None)
    outputs = network.run(data).outputs
    if not network.graph.nodes and not all(map(close, outputs, expected, [precision] * len(outputs))):
        # Steps such as Floor, and logits of 10,000, magnify the rounding of the input itself.
        (frame,), graph = network.quantise(data), network.graph
        rounded = {
            port.name: port.from_tensor(graph.grids[port.tensor].dequantise(frame[port.tensor]))
            for port in graph.inputs
        }
        expected = ReferenceEvaluator(model).run(
            None, {name: rounded[name].reshape(x.shape) for name, x in data.items()}
        )
    assert len(outputs) == len(expected), case.name
    for actual, wanted in zip(outputs, expected, strict=True):
        assert close(actual, wanted, precision), f"{case.name} at {precision} bits"


@pytest.mark.parametrize("kind", CLAIMED)
def test_node_cases(kind, record_property):
    left_out = [
        case.name for case in cases_for(kind) if any(re.search(names, case.name) for names in LEFT_OUT.values())
    ]
    assert cases_for(kind)
    for case in cases_for(kind):
        if case.name in left_out:
            with pytest.raises(zynnia.Error):
                check_case(kind, case, 8)
                pytest.fail(f"{case.name} passes, and is listed as left out")
        else:
            check_case(kind, case, 8)
            check_case(kind, case, 16)
    record_property("cases", (len(cases_for(kind)) - len(left_out), len(left_out)))


def test_the_manual_lists_every_operator_and_reason():
    manual = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
    assert [kind for kind in sorted(KNOWN | set(QOPERATORS)) if not re.search(rf"\b{kind}\b", manual)] == []
    assert [reason for reason in LEFT_OUT if reason not in manual] == []
