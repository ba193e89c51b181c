"""The RTL's sources for a device: the hand-written modules, and a package of generated constants."""

import sys
from enum import Enum
from pathlib import Path

from zynnia.hardware import commands, numbers, registers
from zynnia.hardware.check_bits import CHECK_BITS, START, check_taps
from zynnia.hardware.devices import LANES, Device, find_device

HDL = Path(__file__).parent.parent / "hdl"
TOP = "zy_engine"


def constants(device: Device) -> dict[str, int]:
    values = {name: value for name, value in vars(numbers).items() if name.isupper()}
    values |= {
        "LANES": LANES,
        "PIXELS": device.pixels,
        "OUTPUTS": device.outputs,
        "COMPACT": int(device.compact),
        "BANKS": device.banks,
        "ADDR_BITS": commands.address_bits(device.activation_words),
        "WEIGHT_ROW_BITS": commands.address_bits(device.weight_rows),
        "COORD_BITS": commands.COORD_BITS,
        "CHECK_BITS": CHECK_BITS,
        "CHECK_START": START,
        "COUNT_BITS": commands.COUNT_BITS,
        "ROW_WORD_BITS": commands.ROW_WORD_BITS,
        "KERNEL_BITS": commands.KERNEL_BITS,
        "LINE_WORDS": commands.LINE_WORDS,
        "QUEUE_WORDS": device.queue_words,
        "UNITS": commands.unit_count(device),
        "REGIONS": len(registers.Region),
        "IDENTITY": registers.IDENTITY,
        "CONFIG": device.signature,
    }
    named: list[type[Enum]] = [commands.Unit, registers.Register, registers.Region]
    for enum in named:
        values |= {f"{enum.__name__.upper()}_{member.name}": member.value for member in enum}
    flags: list[type[Enum]] = [registers.Control, registers.Status]
    for enum in flags:  # as bit numbers
        values |= {f"{enum.__name__.upper()}_{bit.name}": bit.value.bit_length() - 1 for bit in enum}
    return values


def package_text(device: Device) -> str:
    records = {
        "header": commands.HEADER,
        "wait": commands.WAIT,
        "scale": commands.SCALE,
        "limits": commands.LIMITS,
        "operand": commands.operand_record(device),
        "transfer": commands.transfer_record(device),
        "conv": commands.conv_record(device),
        "vector": commands.vector_record(device),
    }
    lines = [
        f"// Generated for the {device.name} from zynnia/hardware.",
        "/* verilator lint_off UNUSEDPARAM */",
        "package zy_pkg;",
    ]
    lines += [f"  localparam int {name} = {value};" for name, value in constants(device).items()]
    lines += [f"  localparam logic [3:0] MODE_{mode.name} = {mode.value};" for mode in commands.Mode]
    taps = "_".join(f"{tap:016x}" for tap in reversed(check_taps(commands.WORD_BITS)))
    lines += [f"  localparam logic [CHECK_BITS*64-1:0] CHECK_TAPS = {CHECK_BITS * 64}'h{taps};"]
    for name, record in records.items():
        lines += [f"  localparam int {name.upper()}_BITS = {record.bits};", "  typedef struct packed {"]
        lines += [f"    logic [{width - 1}:0] {field};" for field, width in reversed(list(record.fields.items()))]
        lines += [f"  }} {name}_t;"]
    return "\n".join([*lines, "endpackage", "/* verilator lint_on UNUSEDPARAM */", ""])


def modules() -> list[Path]:
    return sorted(HDL.resolve().rglob("*.sv"))


def write_sources(device: Device, folder: Path) -> list[Path]:
    """Writes the device's package into the folder, and returns every source in compile order."""
    package, text = folder / "zy_pkg.sv", package_text(device)
    folder.mkdir(parents=True, exist_ok=True)
    if not package.exists() or package.read_text() != text:  # an unchanged date keeps builds fresh
        package.write_text(text)
    return [package, *modules()]


if __name__ == "__main__":
    print(*write_sources(find_device(sys.argv[1]), Path(sys.argv[2])), sep="\n")
