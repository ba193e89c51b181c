"""The parser, on real Vivado reports of other people's designs."""

import shutil

import pytest

import zynnia
from zynnia.hardware.devices import DEVICES
from zynnia.vivado.reports import Power, Timing, read_power, read_timing, read_utilisation
from zynnia.vivado.summary import summarise


@pytest.fixture
def reports(shared):
    return shared / "vivado-reports"


@pytest.mark.parametrize(
    ("name", "used"), [("utilization_placed", (7674, 8563, 2, 148)), ("utilization_placed_2023", (21917, 36708, 0, 0))]
)
def test_utilisation(reports, name, used):
    totals = (53200, 106400, 140, 220)
    assert list(read_utilisation(reports / f"{name}.rpt").values()) == list(zip(used, totals, strict=True))


def test_timing(reports):
    met = Timing(True, 6.828, 0.022, 8.75, 0, 0, 24726, {"clk_fpga_0": 50})
    missed = Timing(False, -2.319, 0.21, 3.5, -37.74, 27, 195, {"sys_clk_pin": 125})
    assert read_timing(reports / "timing_summary_routed.rpt") == met
    assert read_timing(reports / "timing_summary_routed_failing.rpt") == missed


def test_power(reports):
    assert read_power(reports / "power_routed.rpt") == Power(1.636, 1.495, 0.142, 1.473, "Medium")


@pytest.mark.parametrize(
    ("read", "name"),
    [(read_power, "power_routed"), (read_timing, "timing_summary_routed"), (read_utilisation, "utilization_placed")],
)
def test_a_cut_report_gives_an_error_and_one_from_windows_the_same_figures(reports, tmp_path, read, name):
    text, copy = (reports / f"{name}.rpt").read_text(), tmp_path / "copy.rpt"
    copy.write_text(text, newline="\r\n")
    assert read(copy) == read(reports / f"{name}.rpt")
    copy.write_text(text[:1500])
    with pytest.raises(zynnia.InputError, match="not a whole Vivado"):
        read(copy)


def test_rates_are_given_only_at_a_clock_that_closed(reports, tmp_path):
    shutil.copyfile(reports / "power_routed.rpt", tmp_path / "power.rpt")
    shutil.copyfile(reports / "utilization_placed.rpt", tmp_path / "utilization.rpt")
    shutil.copyfile(reports / "timing_summary_routed.rpt", tmp_path / "timing.rpt")
    cycles = zynnia.load("weather").program.estimated_cycles
    row = f"weather {cycles:,} {50e6 / cycles:,.1f} {50e6 / cycles / 1.636:,.1f}"
    assert row in " ".join(summarise(tmp_path, DEVICES["xc7z020"], "clk_fpga_0").split())
    with pytest.raises(zynnia.InputError, match="no core clock"):
        summarise(tmp_path, DEVICES["xc7z020"])
    shutil.copyfile(reports / "timing_summary_routed_failing.rpt", tmp_path / "timing.rpt")
    missed = summarise(tmp_path, DEVICES["xc7z020"], "sys_clk")
    assert "NOT MET (27 of 195" in missed and "frames/s" not in missed
