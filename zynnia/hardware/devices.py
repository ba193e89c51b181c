"""The size of the engine on each device."""

from dataclasses import dataclass

from zynnia.errors import InputError

LANES = 8  # channels in a word: the unit of every buffer, and of the AXI ports
WORD_BYTES = 8


@dataclass(frozen=True)
class Device:
    name: str
    pixels: int  # the array multiplies pixels x LANES x outputs in a cycle
    outputs: int
    vector_units: int
    compact: bool  # without the output stages' tables and 3x3 max pooling on the line buffer
    banks: int
    activation_words: int
    weight_rows: int
    clock_mhz: int  # assumed, not measured
    luts: int  # this and the next three: what the build may take
    flip_flops: int
    dsps: int
    block_rams: int

    @property
    def macs_per_cycle(self) -> int:
        return self.pixels * LANES * self.outputs

    @property
    def lookup_tables(self) -> int:
        return 0 if self.compact else 8

    @property
    def queue_words(self) -> int:
        return 32 if self.compact else 64

    @property
    def signature(self) -> int:
        """The engine's CONFIG register: every parameter that commands depend on."""
        sizes = (self.banks, self.activation_words, self.weight_rows)
        logs = sum((size.bit_length() - 1) << 5 * place for place, size in enumerate(sizes))
        return self.pixels | self.outputs << 6 | self.vector_units << 12 | self.compact << 15 | logs << 16


DEVICES = {
    device.name: device
    for device in (
        Device("xc7z020", 6, 16, 1, False, 8, 1 << 15, 2048, 100, 42_560, 106_400, 220, 140),
        Device("xc7z020-half", 4, 8, 1, True, 8, 1 << 14, 2048, 100, 26_600, 53_200, 110, 70),
        Device("xc7z100", 24, 32, 2, False, 32, 1 << 18, 2048, 125, 221_920, 554_800, 2020, 755),
    )
}


def find_device(name: str) -> Device:
    if name.lower() not in DEVICES:
        raise InputError(f"unknown device {name!r}: choose from {', '.join(DEVICES)}")
    return DEVICES[name.lower()]
