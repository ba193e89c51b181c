"""Random commands, as the words of the command list."""

from tb.common.bench import DEVICE
from tb.common.fields import random_fields
from zynnia.hardware.commands import WAIT, WORD_BITS, Unit, command_record


def random_command(unit, waits=()):
    """A command's bits, and its words followed by one for each (unit, count) that it waits for."""
    record = command_record(DEVICE, Unit(min(unit, Unit.VECTOR)))
    bits = record.pack(**random_fields(record, unit=unit, waits=len(waits)))
    words = [bits >> WORD_BITS * n & (1 << WORD_BITS) - 1 for n in range(record.words)]
    return bits, [{"word_i": word} for word in words + [WAIT.pack(unit=unit, count=count) for unit, count in waits]]
