"""The functional cover points of docs/test-plan.md, by module. Each looks at the module's own ports."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

from tb.common.fields import unpack
from zynnia.hardware.check_bits import CHECK_BITS, remainder
from zynnia.hardware.commands import (
    HEADER,
    LIMITS,
    SCALE,
    WAIT,
    WORD_BITS,
    Mode,
    TableOwner,
    conv_record,
    operand_record,
    transfer_record,
    unit_count,
    vector_record,
)
from zynnia.hardware.devices import DEVICES
from zynnia.hardware.registers import Control, Status

DEVICE = DEVICES["xc7z020"]
FLAG = (0, 1)


@dataclass(frozen=True)
class Point:
    """In each cycle in which no strobe is zero, `value` of the ports falls into one of the bins or none."""

    strobes: str
    value: Callable
    bins: object = FLAG


def cross(*axes):
    return list(product(*axes))


def fields(record, bits):
    return SimpleNamespace(**unpack(record, bits))


def command(record, value, bins=FLAG):
    return Point("command_valid_i command_ready_o", lambda p: value(fields(record(DEVICE), p.command_i)), bins)


def conv(value, bins=FLAG):
    return command(conv_record, value, bins)


def vector(value, bins=FLAG):
    return command(vector_record, value, bins)


def transfer(value, bins=FLAG):
    return command(transfer_record, value, bins)


def limits(c):
    return fields(LIMITS, c.limits)


def wide(operand):
    return fields(operand_record(DEVICE), operand).wide


def waits(valid, ready):
    return Point(valid, lambda p: getattr(p, ready))


def checked_wait(word):
    """Only a wait has nothing between its fields and its check bits."""
    if not word >> WAIT.bits & (1 << WORD_BITS - CHECK_BITS - WAIT.bits) - 1:
        return "wrong" if remainder(word, WORD_BITS) else "right"
    return "none"


def master(channel, lengths):
    """What every AXI master must meet."""
    valid, ready = f"m_axi_{channel}valid", f"m_axi_{channel}ready"
    return {
        "burst_length": Point(f"{valid} {ready}", lambda p: getattr(p, f"m_axi_{channel}len") + 1, lengths),
        "address_waits": waits(valid, ready),
        "halt_while_owed": Point("halt_i", lambda p: p.quiet_o),
        "bus_fault": Point("", lambda p: p.bus_fault_o),
    }


SHAPE = transfer(lambda c: (c.last_row > 0, c.last_plane > 0), cross(FLAG, FLAG))
RANGE_FAULT = Point("", lambda p: p.range_fault_o)
EITHER_WIDTH = (Mode.SUM, Mode.MAX, Mode.BILINEAR, Mode.ARGMAX, Mode.ADD, Mode.PRODUCT, Mode.TABLE)
SATURATED = {0x0FF_FFFF: "high", 0x100_0000: "low"}

POINTS = {
    "array_unit": {
        "digits": conv(lambda c: (c.src_wide, c.weights_wide, c.dst_wide), cross(FLAG, FLAG, FLAG)),
        "kernel": conv(lambda c: (c.last_ky > 0, c.last_kx > 0), cross(FLAG, FLAG)),
        "stride": conv(lambda c: c.stride_x > 1),
        "dilation": conv(lambda c: (c.dilation_y > 1, c.dilation_x > 1), cross(FLAG, FLAG)),
        "padding": conv(lambda c: (c.src_y >> 11, c.src_x >> 11, c.src_wide), cross(FLAG, FLAG, FLAG)),
        "activation": conv(lambda c: (c.diagonal, limits(c).leaky, limits(c).mapped), cross(FLAG, FLAG, FLAG)),
        "groups": conv(lambda c: (c.last_group > 0, c.last_words != c.words), cross(FLAG, FLAG)),
    },
    "batcher": {
        "pixels": Point("valid_o ready_i", lambda p: p.used_o.bit_count(), range(1, DEVICE.pixels + 1)),
        "waits": waits("valid_o", "ready_i"),
    },
    "vector_unit": {
        "mode": vector(lambda c: c.mode, list(Mode)),
        "source_width": vector(lambda c: (c.mode, wide(c.a)), cross(EITHER_WIDTH, FLAG)),
        "result_width": vector(
            lambda c: (c.mode, c.dst_wide), cross(sorted({*EITHER_WIDTH, Mode.CONV3X3} - {Mode.ARGMAX}), FLAG)
        ),
        "mixed_widths": vector(lambda c: (c.mode, wide(c.a), wide(c.b)), cross((Mode.ADD, Mode.PRODUCT), FLAG, FLAG)),
        "stride": vector(
            lambda c: (c.mode, c.skip_rows, c.skip_columns), cross((Mode.CONV3X3, Mode.MAX3X3), FLAG, FLAG)
        ),
        "activation": vector(
            lambda c: (c.mode, limits(c).leaky, limits(c).mapped), cross((Mode.CONV3X3, Mode.ADD), FLAG, FLAG)
        ),
        "table_owner": vector(
            lambda c: (c.mode, c.table_owner), cross([Mode.LOAD_TABLE], (TableOwner.BLEND, TableOwner.VECTOR_OUTPUT))
        ),
        "reads_wait": Point("", lambda p: p.read_o & ~p.read_grant_i, range(4)),
        "write_waits": waits("write_o", "write_grant_i"),
    },
    "narrow": {
        "shift": Point("valid_i", lambda p: fields(SCALE, p.scale_i).shift, range(1 << SCALE.fields["shift"])),
        "saturation": Point("", lambda p: SATURATED.get(p.value_o, "none"), ("low", "none", "high")),
    },
    "load": {
        **master("ar", range(1, 17)),
        "pixel_bytes": transfer(lambda c: c.last_pixel_byte + 1, range(1, 9)),
        "target": transfer(lambda c: (c.to_weights, c.unsigned_bytes), cross(FLAG, FLAG)),
        "region": transfer(lambda c: c.region, range(4)),
        "shape": SHAPE,
        "data_waits": waits("m_axi_rvalid", "m_axi_rready"),
        "range_fault": RANGE_FAULT,
    },
    "unpack": {
        "alignment": Point(
            "row_valid_i row_ready_o",
            lambda p: (p.row_last_pixel_byte_i + 1, p.row_first_byte_i),
            cross(range(1, 9), range(8)),
        ),
    },
    "store": {
        **master("aw", range(1, 17)),
        "region": transfer(lambda c: c.region, range(4)),
        "shape": SHAPE,
        "data_waits": Point("m_axi_wvalid", lambda p: (p.m_axi_wready, p.m_axi_wlast), cross(FLAG, FLAG)),
        "range_fault": RANGE_FAULT,
    },
    "fetch": master("ar", (1, 15, 16)),
    "activations": {
        "write_refused": Point("write_i", lambda p: p.write_i != p.write_grant_o),
        "read_refused": Point("read_i", lambda p: p.read_i != p.read_grant_o),
        "lanes": Point("", lambda p: p.gather_i.bit_count(), range(1, DEVICE.pixels + 1)),
    },
    "weights": {"two_writers": Point("", lambda p: (p.write_i, p.write_grant_o), [(1, 1), (2, 2), (3, 1), (3, 3)])},
    "fifo": {
        "access": Point("", lambda p: (p.push_i, p.pop_i), cross(FLAG, FLAG)),
        "level": Point("", lambda p: ("empty", "some", "full")[p.valid_o + p.full_o], ("empty", "some", "full")),
    },
    "dispatch": {
        "unit": Point("", lambda p: p.push_o.bit_length() - 1, range(unit_count(DEVICE))),
        "waits": waits("valid_i", "ready_o"),
        "wait_check": Point("valid_i ready_o", lambda p: checked_wait(p.word_i), ("right", "wrong")),
        "ending": Point("", lambda p: (p.finished_o, p.fault_o), [(1, 0), (0, 1)]),
    },
    "queue": {
        "waits_in_header": Point(
            "valid_o ready_i", lambda p: fields(HEADER, p.command_o).waits, range(unit_count(DEVICE))
        ),
        "full": Point("", lambda p: p.full_o),
        "stop": Point("", lambda p: p.stop_i),
    },
    "controller": {
        **{flag.name.lower(): Point("", lambda p, flag=flag: bool(p.status_o & flag)) for flag in Status},
        "control": Point("", lambda p: (p.control_i, p.status_o & Status.BUSY), cross(map(int, Control), FLAG)),
    },
    "registers": {
        "response": Point("s_axi_bvalid", lambda p: (p.s_axi_bresp, p.s_axi_bready), cross((0, 2), FLAG)),
        "address_and_data": Point("", lambda p: (p.s_axi_awvalid, p.s_axi_wvalid), cross(FLAG, FLAG)),
        "strobes": Point("s_axi_wvalid s_axi_wready", lambda p: p.s_axi_wstrb, (1, 2, 4, 8, 15)),
        "read_waits": waits("s_axi_rvalid", "s_axi_rready"),
    },
    "engine": {
        "ports_at_once": Point(
            "", lambda p: (p.m0_axi_rvalid, p.m1_axi_rvalid, p.m2_axi_rvalid), cross(FLAG, FLAG, FLAG)
        ),
        "interrupt": Point("", lambda p: p.interrupt_o),
    },
}
