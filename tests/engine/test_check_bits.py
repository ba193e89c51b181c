"""What the command list's CRC is sure to catch."""

import pytest

from zynnia.hardware.check_bits import START, remainder
from zynnia.hardware.commands import WAIT, WORD_BITS, Unit, command_record
from zynnia.hardware.devices import DEVICES

RECORDS = {record.words: record for d in DEVICES.values() for record in (WAIT, *(command_record(d, u) for u in Unit))}


def test_it_is_the_catalogued_crc_12():
    """CRC-12/UMTS has this polynomial, takes each byte from its top bit, and starts from zero."""
    bits = "".join(f"{byte:08b}" for byte in b"123456789")
    assert remainder(int(bits[::-1], 2) ^ START, len(bits)) == 0xDAF


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_any_two_flipped_bits_and_any_odd_number_are_caught(record):
    """Flips add their remainders. Two that differ cannot cancel, nor can an odd number of odd parity."""
    length, sound = record.words * WORD_BITS, int.from_bytes(record.sealed((1 << record.bits) // 7), "little")
    remainders = {remainder(sound ^ 1 << place, length) for place in range(length)}
    assert remainder(sound, length) == 0 != remainder(0, length)
    assert len(remainders) == length and all(value.bit_count() % 2 for value in remainders)
