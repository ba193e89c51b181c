"""Parallel linear branches become one convolution where that is exact and no larger."""

import pytest
import timm

import zynnia
from tests.importer.building import assert_runs_right, build, noise, weights

SHAPES = {
    "dense": (8, 8, 3, 3),
    "point": (8, 8, 1, 1),
    "row": (8, 8, 1, 3),
    "column": (8, 8, 3, 1),
    "halves": (8, 4, 3, 3),
    "quarters": (8, 2, 1, 1),
    "depthwise": (8, 1, 3, 3),
    "large": (8, 1, 5, 5),
    "scale": (8, 1, 1),
    "bias": (8,),
}
DENSE = "a = Conv<pads=[1,1,1,1]>(x, dense, bias)"
DEPTHWISE = "a = Conv<pads=[1,1,1,1], group=8>(x, depthwise, bias)"
DILATED = "a = Conv<pads=[2,2,2,2], dilations=[2,2]>(x, dense)"
ADD = "y = Add(a, b)"
# The nodes, and how many layers they come to.
CASES = {
    "RepVGG": (f"{DENSE} b = Conv(x, point, bias) c = Mul(x, scale) s = Add(a, b) t = Add(s, c) y = Relu(t)", 1),
    "difference": (f"{DEPTHWISE} y = Sub(x, a)", 1),
    "scaled afterwards": (f"{DEPTHWISE} s = Add(a, x) y = Mul(s, scale)", 1),
    "strided": (f"a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, dense) b = Conv<strides=[2,2]>(x, point) {ADD}", 1),
    "off centre": (f"a = Conv<pads=[0,1,2,1]>(x, dense) b = Conv<pads=[0,1,0,1]>(x, row) {ADD}", 1),
    "finer groups": (f"a = Conv<pads=[1,1,1,1], group=2>(x, halves) b = Conv<group=4>(x, quarters) {ADD}", 1),
    "dilated in large": (
        f"a = Conv<pads=[2,2,2,2], dilations=[2,2], group=8>(x, depthwise) "
        f"b = Conv<pads=[2,2,2,2], group=8>(x, large) {ADD}",
        1,
    ),
    "point in dilated": (f"{DILATED} b = Conv(x, point) {ADD}", 1),
    "between dilated taps": (f"{DILATED} b = Conv<pads=[0,1,0,1]>(x, row) {ADD}", 3),
    "a cross": (f"a = Conv<pads=[1,0,1,0]>(x, column) b = Conv<pads=[0,1,0,1]>(x, row) {ADD}", 3),
    "depthwise and dense": (f"{DEPTHWISE} b = Conv(x, point) {ADD}", 3),
    "not linear": (f"{DENSE} r = Relu(a) y = Add(r, x)", 2),
    "branch read twice": (f"{DENSE} s = Add(a, x) y = Mul(s, a)", 3),
}


@pytest.mark.parametrize("case", CASES)
def test_branches(case):
    nodes, layers = CASES[case]
    model = build(nodes, (1, 8, 7, 6), **{name: weights(*shape) for name, shape in SHAPES.items()})
    assert len(assert_runs_right(model, precision=16, tolerance=1e-3).graph.nodes) == layers


def test_a_mobileone_block_is_one_layer():
    block = timm.models.byobnet.MobileOneBlock(8, 8, group_size=1, num_conv_branches=2).eval()
    assert len(zynnia.compile(block, noise(8, 8, 6, 6)).graph.nodes) == 1
