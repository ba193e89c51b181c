"""Reductions of views, whose rows and columns are not those of the tensor behind them."""

import pytest

import zynnia
from tests.importer.building import assert_runs_right, build, host_nodes, ints, noise

VIEWS = {
    "shuffle to one channel": (4, "v = DepthToSpace<blocksize=2>(x)"),
    "shuffle to two": (8, 'v = DepthToSpace<blocksize=2, mode="CRD">(x)'),
    "shuffle of rows alone": (2, "t = Transpose<perm=[0,2,1,3]>(x) v = Reshape(t, tall)"),
    "unshuffle": (1, "v = SpaceToDepth<blocksize=2>(x)"),
}
REDUCTIONS = [
    "GlobalMaxPool(v)",
    "GlobalAveragePool(v)",
    *(f"{kind}(v, {axes})" for kind in ("ReduceMax", "ReduceSum") for axes in ("rows", "columns", "both")),
]
CONSTANTS = {"tall": ints(1, 1, 8, 6), "rows": ints(2), "columns": ints(3), "both": ints(2, 3), "channels": ints(1)}
THEN_A_LAYER = "y = MaxPool<kernel_shape=[1,1]>(r)"


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_is_reduced_over_its_own_pixels(view, reduction):
    channels, nodes = VIEWS[view]
    model = build(f"{nodes} r = {reduction} {THEN_A_LAYER}", (1, channels, 4, 6), **CONSTANTS)
    assert not host_nodes(assert_runs_right(model, noise(8, channels, 4, 6) + 1, precision=16, tolerance=2e-3))


def test_a_maximum_over_real_channels_is_refused():
    model = build(f"r = ReduceMax(x, channels) {THEN_A_LAYER}", (1, 4, 4, 6), **CONSTANTS)
    with pytest.raises(zynnia.ModelError, match="maximum over channels"):
        zynnia.compile(model, noise(8, 4, 4, 6))
