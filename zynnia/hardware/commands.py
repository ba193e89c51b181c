"""The command set: each record's fields, from its lowest bit up. docs/commands.md explains them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from zynnia.hardware import numbers
from zynnia.hardware.check_bits import CHECK_BITS, remainder
from zynnia.hardware.devices import LANES, WORD_BYTES, Device

WORD_BITS = 64
COORD_BITS = 12  # coordinates within a tile, two's complement
COUNT_BITS = 24  # commands that one unit runs in a frame
ROW_WORD_BITS = 12
KERNEL_BITS = 6
DILATION_BITS = 7
STRIDE_BITS = 4
GROUP_BITS = 8
LINE_WORDS = 512  # the line buffer's length


class Unit(IntEnum):
    LOAD0 = 0
    LOAD1 = 1
    STORE = 2
    ARRAY = 3
    VECTOR = 4  # and on, if the device has more than one


class Mode(IntEnum):
    """What the vector unit does."""

    SUM = 0
    MAX = 1
    BILINEAR = 2
    ARGMAX = 3
    ADD = 4
    PRODUCT = 5
    TABLE = 6
    LOAD_TABLE = 7
    CONV3X3 = 8
    MAX3X3 = 9


class TableOwner(IntEnum):
    """Whose table a LOAD_TABLE command fills."""

    BLEND = 0
    VECTOR_OUTPUT = 1
    ARRAY_OUTPUT = 2


class Wrapping(int):
    """The width of a field that holds its value modulo 2**width: an address, or a signed number."""


@dataclass(frozen=True)
class Record:
    fields: Mapping[str, int]

    @property
    def bits(self) -> int:
        return sum(self.fields.values())

    @property
    def words(self) -> int:
        """In the command list, where the check bits take the top of the last."""
        return -(-(self.bits + CHECK_BITS) // WORD_BITS)

    def pack(self, **values: int) -> int:
        """Fields that are left out are zero."""
        packed = position = 0
        for name, width in self.fields.items():
            value = int(values.pop(name, 0))
            if value >> width and not isinstance(width, Wrapping):
                raise OverflowError(f"{name} = {value} does not fit in {width} bits")
            packed |= (value & (1 << width) - 1) << position
            position += width
        if values:
            raise KeyError(f"no such fields: {', '.join(values)}")
        return packed

    def sealed(self, packed: int) -> bytes:
        """The record as the command list holds it."""
        length = self.words * WORD_BITS - CHECK_BITS
        return (packed | remainder(packed, length) << length).to_bytes(self.words * WORD_BYTES, "little")


HEADER = Record({"unit": 3, "waits": 3})
WAIT = Record({"count": COUNT_BITS, "unit": 3})
SCALE = Record(
    {
        "bias": Wrapping(numbers.SUM_BITS),
        "shift": numbers.SHIFT_BITS,
        "multiplier": Wrapping(numbers.MULTIPLIER_BITS),
    }
)
LIMITS = Record(
    {"zero": Wrapping(16), "low": Wrapping(16), "high": Wrapping(16), "leaky": 1, "mapped": 1, "table_number": 3}
)


def unit_count(device: Device) -> int:
    return Unit.VECTOR + device.vector_units


def address_bits(words: int) -> Wrapping:
    return Wrapping(words.bit_length() - 1)


@cache
def transfer_record(device: Device) -> Record:
    address = address_bits(device.activation_words)
    return Record(
        {
            **HEADER.fields,
            "region": 2,
            "offset": 30,
            "last_byte": ROW_WORD_BITS + 3,
            "last_word": ROW_WORD_BITS,
            "last_row": COORD_BITS - 1,
            "last_plane": 10,
            "row_stride": 16,
            "plane_stride": 28,
            "chip": address,
            "chip_row_pitch": address,
            "chip_plane_pitch": address,
            "last_pixel_byte": 3,
            "unsigned_bytes": 1,
            "to_weights": 1,
        }
    )


@cache
def conv_record(device: Device) -> Record:
    address, row = address_bits(device.activation_words), address_bits(device.weight_rows)
    return Record(
        {
            **HEADER.fields,
            "src": address,
            "src_x": Wrapping(COORD_BITS),
            "src_y": Wrapping(COORD_BITS),
            "src_width": COORD_BITS,
            "src_height": COORD_BITS,
            "src_row_step": address,
            "src_tap_row_step": address,
            "src_plane_pitch": address,
            "src_group_step": address,
            "stride_x": STRIDE_BITS,
            "stride_y": STRIDE_BITS,
            "dilation_x": DILATION_BITS,
            "dilation_y": DILATION_BITS,
            "last_kx": KERNEL_BITS,
            "last_ky": KERNEL_BITS,
            "last_plane": COORD_BITS - 1,
            "last_x": COORD_BITS - 1,
            "last_y": COORD_BITS - 1,
            "last_group": GROUP_BITS,
            "words": device.outputs // LANES,
            "last_words": device.outputs // LANES,
            "weights": row,
            "group_rows": row,
            "dst": address,
            "dst_row_pitch": address,
            "dst_plane_pitch": address,
            "dst_word_step": address,
            "dst_group_step": address,
            "diagonal": 1,
            "src_wide": 1,
            "weights_wide": 1,
            "dst_wide": 1,
            "pad": WORD_BITS,
            "pad_low": 8,
            "limits": LIMITS.bits,
        }
    )


@cache
def operand_record(device: Device) -> Record:
    address = address_bits(device.activation_words)
    return Record(
        {
            "base": address,
            "row_pitch": address,
            "plane_pitch": address,
            "last_x": COORD_BITS - 1,
            "last_y": COORD_BITS - 1,
            "wide": 1,
            "zero": Wrapping(16),
            "weight": Wrapping(numbers.BLEND_WEIGHT_BITS),
        }
    )


@cache
def vector_record(device: Device) -> Record:
    address = address_bits(device.activation_words)
    position = Wrapping(COORD_BITS + numbers.POSITION_FRACTION_BITS)
    return Record(
        {
            **HEADER.fields,
            "mode": 4,
            "a": operand_record(device).bits,
            "b": operand_record(device).bits,
            "clamp": 1,
            "x_start": position,
            "y_start": position,
            "x_step": position,
            "y_step": position,
            "last_kx": COORD_BITS - 1,
            "last_ky": COORD_BITS - 1,
            "last_x": COORD_BITS - 1,
            "last_y": COORD_BITS - 1,
            "last_plane": COORD_BITS - 1,
            "last_channel": 8,
            "table_owner": 2,
            "skip_columns": 1,
            "skip_rows": 1,
            "constants": address,
            "dst": address,
            "dst_x_step": STRIDE_BITS,
            "dst_row_pitch": address,
            "dst_plane_pitch": address,
            "dst_wide": 1,
            "shift": numbers.SHIFT_BITS,
            "multiplier": Wrapping(numbers.MULTIPLIER_BITS),
            "leak": Wrapping(numbers.MULTIPLIER_BITS),
            "limits": LIMITS.bits,
        }
    )


def command_record(device: Device, unit: Unit) -> Record:
    records = {Unit.ARRAY: conv_record, Unit.VECTOR: vector_record}
    return records.get(unit, transfer_record)(device)
