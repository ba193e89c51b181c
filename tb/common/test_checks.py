"""A bench must not pass a wrong module, or leave its writer guessing."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tb.common.fields import pack
from tb.common.streams import check_ports

arrays = pytest.mark.parametrize("array", [np.array, torch.tensor])


@arrays
def test_an_array_is_a_word_of_lanes(array):
    assert pack(array([1, -2]), 16) == 0xFE01
    check_ports({"sum_o": f"{0x80FF:016b}"}, {"sum_o": array([255, -128])}, "here")


@arrays
@pytest.mark.parametrize("expected", [256, -129, [256], [-129]])
def test_a_port_too_narrow_for_golden_fails_though_its_low_bits_agree(array, expected):
    low_bits = f"{np.ravel(expected)[0] % 256:08b}"
    with pytest.raises(AssertionError, match="8 bits, too few"):
        check_ports({"sum_o": low_bits}, {"sum_o": array(expected)}, "here")


@pytest.mark.parametrize("address", [257, np.int64(257), [257]])
def test_addresses_wrap(address):
    check_ports({"addr_o": "00000001"}, {"addr_o": address}, "here")


@pytest.mark.parametrize(
    ("ports", "message"),
    [
        ("clk word_i", "no port clk_i; it has word_i"),
        *((f"clk_i {name}", f"{name} .* rst_i, active high") for name in ("rst_ni", "rst_n", "aresetn", "reset_i")),
    ],
)
def test_another_clock_or_reset_is_named(monkeypatch, ports, message):
    monkeypatch.setenv("BENCH_DEVICE", "xc7z020")
    monkeypatch.setenv("BENCH_COVERAGE", "")
    from tb.common.bench import Bench

    with pytest.raises(AssertionError, match=message):
        Bench([SimpleNamespace(_name=name) for name in ports.split()])
