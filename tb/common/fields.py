"""Between Python values and the bits on a port.

A port's value is an integer, or a sequence of equally wide lanes with the first in the lowest bits,
or some `Fields` of a record. Numbers wrap, as addresses do, but an expected array or tensor must fit its port.
In an expected value, None stands for anything.
"""

import random
from dataclasses import dataclass

import numpy as np

from zynnia.hardware.commands import Record


@dataclass(frozen=True)
class Fields:
    record: Record
    values: dict


def layout(record):
    """Each field's name, lowest bit and width."""
    position = 0
    for name, width in record.fields.items():
        yield name, position, width
        position += width


def is_array(value):
    """NumPy's or PyTorch's, told without importing PyTorch, which most benches do not need."""
    return hasattr(value, "ravel") and not np.isscalar(value)


def parts(value, width):
    """The label, lowest bit, width and number of each part of a value that is not None."""
    if isinstance(value, Fields):
        found = [(f".{name}", low, bits, value.values.get(name)) for name, low, bits in layout(value.record)]
    elif isinstance(value, list | tuple) or is_array(value):
        lanes = value.ravel().tolist() if is_array(value) else value
        bits, spare = divmod(width, len(lanes))
        assert not spare, f"{len(lanes)} lanes do not fill {width} bits"
        found = [(f"[{n}]", n * bits, bits, lane) for n, lane in enumerate(lanes)]
    else:
        found = [("", 0, width, value)]
    return [(label, low, bits, int(number)) for label, low, bits, number in found if number is not None]


def pack(value, width):
    return sum(number % (1 << bits) << low for _, low, bits, number in parts(value, width))


def unpack(record, packed):
    return {name: packed >> low & (1 << bits) - 1 for name, low, bits in layout(record)}


def random_fields(record, **chosen):
    return {name: random.getrandbits(width) for name, width in record.fields.items()} | chosen


def random_values(rng, shape, bits):
    """Signed integers, of which a quarter are corner cases."""
    half = 1 << bits - 1
    corners = rng.choice([-half, -half, half - 1, half - 1, -1, 0], shape)
    return np.where(rng.random(shape) < 0.25, corners, rng.integers(-half, half, shape))


def stored_digits(values, wide):
    """The words that hold some values: for 16 bits their high bytes, then their low bytes less 128."""
    return [values >> 8, (values & 0xFF) - 128] if wide else [values]
