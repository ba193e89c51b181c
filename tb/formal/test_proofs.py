"""Each proof fails on RTL with a bug of the kind that it is there to find."""

import pytest

from tb.formal.run import PROOFS, prove
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.verilog import write_sources

BUGS = {
    "fifo-4": ("fifo", "push_i && one_free", "push_i && one_left"),
    "write-regions": ("bursts", "row_last_q < {1'b0", "row_last_q <= {1'b0"),
    "fetch": ("fetch", "owed_q == 0 && !m_axi_arvalid", "owed_q == 0"),
    "load": ("bursts", " && !axi_valid_o;", ";"),
    "store-address": ("bursts", "{1'b1, beat_q, 3'b0, len_o}", "{1'b1, beat_q, 3'b0, beats_left_q[3:0]}"),
    "store-data": ("store", "{grant_i, beats_left_q == 0}", "{grant_i, beats_left_q <= 1}"),
    "registers": ("registers", " && !s_axi_bvalid;", ";"),
    "controller": ("controller", "if (quiet_i) state_d", "if (finished_i) state_d"),
    "progress": ("dispatch", "awaited.count > given_q[awaited.unit]", "awaited.count > given_q[awaited.unit] + 1"),
    "packing": ("mac_array", " - 9'(low[7])", ""),
    "chain": ("mac_chain", "-48'sd1", "48'sd0"),
    "split": ("accumulator", " ^ ones & ones >> span", ""),
}


@pytest.mark.long
@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_found(name, tmp_path):
    (module, old, new), sources = BUGS[name], write_sources(DEVICES["xc7z020"], tmp_path)
    (place,) = [n for n, path in enumerate(sources) if path.name == f"zy_{module}.sv"]
    text, sources[place] = sources[place].read_text(), tmp_path / f"zy_{module}.sv"
    assert text.count(old) == 1
    sources[place].write_text(text.replace(old, new))
    holds, extent = prove(PROOFS[name], tmp_path, sources)
    assert not holds and "cover" not in extent
