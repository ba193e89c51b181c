"""The AXI4-Lite register map. docs/commands.md describes each register."""

from enum import IntEnum, IntFlag

IDENTITY = 0x5A594E02  # "ZYN" and the version of the command set
ALIGNMENT = 128  # of every base address: one full burst


class Register(IntEnum):
    IDENTITY = 0x00
    CONFIG = 0x04
    CONTROL = 0x08
    STATUS = 0x0C
    CYCLES = 0x10
    FRAMES = 0x14
    COMMAND_BASE = 0x18
    COMMAND_WORDS = 0x1C
    REGION_BASE = 0x20  # one for each Region
    REGION_BYTES = 0x30  # one for each Region
    NEXT_INPUT_BASE = 0x40
    NEXT_OUTPUT_BASE = 0x44
    BUSY_CYCLES = 0x48  # one for each Unit


class Control(IntFlag):
    START = 1
    ABORT = 2
    ACKNOWLEDGE = 4
    QUEUE = 8


class Status(IntFlag):
    BUSY = 1
    DONE = 2
    BUS_ERROR = 4
    OUT_OF_RANGE = 8
    BAD_COMMAND = 16
    ABORTED = 32
    START_WHILE_BUSY = 64
    QUEUED = 128


class Region(IntEnum):
    """The engine reaches memory only inside these, and writes only the last two."""

    CONSTANTS = 0
    INPUT = 1
    SCRATCH = 2
    OUTPUT = 3
