"""Random commands, as the words of the command list."""

import numpy as np

from tb.common.bench import DEVICE
from tb.common.fields import random_fields
from zynnia.hardware.commands import WAIT, Unit, command_record


def random_command(unit, waits=()):
    """A command's bits, and its words followed by one for each (unit, count) that it waits for."""
    record = command_record(DEVICE, Unit(min(unit, Unit.VECTOR)))
    bits = record.pack(**random_fields(record, unit=unit, waits=len(waits)))
    stream = record.sealed(bits) + b"".join(WAIT.sealed(WAIT.pack(unit=unit, count=count)) for unit, count in waits)
    return bits, [{"word_i": word} for word in np.frombuffer(stream, np.uint64).tolist()]
