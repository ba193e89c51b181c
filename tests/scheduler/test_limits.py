"""Layers at, and just past, what the buffers hold: each runs, or is refused at compile time."""

import numpy as np
import pytest
import torch
from torch import nn

import zynnia
from tests.engine.checks import run_and_compare
from zynnia.hardware.registers import Region


def compiled(model, *shape, **options):
    torch.manual_seed(0)
    return zynnia.compile(model, (samples := torch.randn(2, *shape).numpy()), max_error=None, **options), samples[:1]


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (nn.Conv2d(1816, 8, 3), (1816, 3, 3)),  # 2,043 of the 2,048 rows of weights, and past them
        (nn.Conv2d(1824, 8, 3), (1824, 3, 3)),
        (nn.Conv2d(8, 8, 3, padding=1, groups=8), (8, 3, 510)),  # the line buffer's length, and past it
        (nn.Conv2d(8, 8, 3, 2, 1, groups=8), (8, 5, 1100)),
        (nn.Conv2d(3, 5, 3, padding=1), (3, 2, 4096)),  # the longest sides
        (nn.Conv2d(3, 5, 3, padding=1), (3, 4096, 2)),
        (nn.Conv2d(200, 9, 3, padding=36, dilation=36), (200, 45, 41)),  # only the taps fit
        (nn.Sequential(nn.Conv2d(3, 17, 1), nn.AdaptiveAvgPool2d(1)), (3, 301, 283)),
        (nn.Upsample((200, 333), mode="bilinear"), (9, 1, 1)),
    ],
    ids=str,
)
def test_a_layer_at_a_limit_runs(model, shape):
    run_and_compare(*compiled(model, *shape))


def test_too_large_an_input_is_refused():
    with pytest.raises(zynnia.ModelError, match="4,096 pixels a side"):
        compiled(nn.Conv2d(3, 5, 3), 3, 3, 4097)


def test_memory_between_layers_is_reused():
    network, _ = compiled(nn.Sequential(*(nn.Conv2d(64, 64, 3, padding=1) for _ in range(9))), 64, 96, 96)
    assert 0 < network.program.region_bytes[Region.SCRATCH] <= 3 * 64 * 96 * 96


def test_sums_do_not_wrap_on_the_worst_input():
    model = nn.Conv2d(800, 2, 3, bias=False)
    nn.init.constant_(model.weight, 1.0)
    worst = np.stack([np.full((800, 3, 3), value, np.float32) for value in (1, -1)])
    worst[:, 0, 0, 0] *= 0.999  # calibration refuses blank samples
    network = zynnia.compile(model, worst, precision=16, max_error=None)
    assert network.run(worst, on="sim").outputs[0].ravel() == pytest.approx([7200, 7200, -7200, -7200], rel=1e-3)
