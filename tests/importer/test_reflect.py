"""Reflect padding, as image-to-image networks use it."""

import numpy as np
import pytest
import torch
from torch import nn

import zynnia
from tests.engine.checks import run_and_compare
from tests.importer.building import assert_runs_right, build, error_of, ints, noise


@pytest.mark.parametrize("edges", [(0, 1, 1, 0, 1, 1), (0, 4, 5, 0, 4, 5), (2, 0, 3, 1, 2, 0), (0, -2, 1, 0, 2, -1)])
def test_each_side_by_its_own_amount(edges):
    model = build('y = Pad<mode="reflect">(x, edges)', (1, 9, 5, 6), edges=ints(0, *edges[:3], 0, *edges[3:]))
    assert_runs_right(model, precision=16, tolerance=1e-3)


@pytest.mark.parametrize("size", [(12, 9), (150, 170)], ids=["whole", "in tiles"])
def test_a_pytorch_generator_saved_and_loaded(size, tmp_path):
    torch.manual_seed(0)
    last = nn.Conv2d(16, 3, 3, padding=1, padding_mode="reflect")
    model, samples = nn.Sequential(nn.ReflectionPad2d(3), nn.Conv2d(3, 16, 7), nn.ReLU(), last), noise(4, 3, *size)
    zynnia.compile(model.eval(), samples).save(tmp_path / "generator.zyn")
    network = zynnia.load(tmp_path / "generator.zyn")
    run_and_compare(network, samples[:1])
    expected = np.asarray(model(torch.tensor(samples[:1])).detach())
    assert error_of(network.run(samples[:1]).outputs[0], expected) < 0.04
