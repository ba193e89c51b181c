"""zy_block, the engine as a block design needs it: plain Verilog, with its buses and clocks labelled."""

import re

from zynnia.hardware.verilog import HDL, TOP

PORT = re.compile(r"^\s+(input|output)\s+logic\s+(\[[ \d:]+\])?\s*(\w+),?\s*(?://.*)?$", re.MULTILINE)
BUS = re.compile(r"(\w+_axi)_(\w+)")


def labels(name: str, names: list[str]) -> tuple[str, str]:
    """A port's X_INTERFACE_INFO, and its X_INTERFACE_PARAMETER if it has one."""
    if match := BUS.fullmatch(name):
        bus, signal = match.groups()
        settings = "PROTOCOL AXI4LITE"
        if f"{bus}_arlen" in names:
            mode = "READ_WRITE, NUM_WRITE_OUTSTANDING 8" if f"{bus}_awlen" in names else "READ_ONLY"
            settings = f"PROTOCOL AXI3, READ_WRITE_MODE {mode}, NUM_READ_OUTSTANDING 8, MAX_BURST_LENGTH 16"
            settings += ", SUPPORTS_NARROW_BURST 0"
        return f"interface:aximm:1.0 {bus} {signal.upper()}", settings if signal == "araddr" else ""
    buses = ":".join(port.removesuffix("_araddr") for port in names if port.endswith("_araddr"))
    return {
        "clk_i": ("signal:clock:1.0 clk_i CLK", f"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET rst_i"),
        "clk_fast_i": ("signal:clock:1.0 clk_fast_i CLK", ""),
        "rst_i": ("signal:reset:1.0 rst_i RST", "POLARITY ACTIVE_HIGH"),
        "interrupt_o": ("signal:interrupt:1.0 interrupt_o INTERRUPT", "SENSITIVITY LEVEL_HIGH"),
    }[name]


def wrapper_text() -> str:
    ports = PORT.findall((HDL / f"{TOP}.sv").read_text())
    names = [name for _, _, name in ports]
    declarations = []
    for direction, width, name in ports:
        info, settings = labels(name, names)
        text = f'    (* X_INTERFACE_INFO = "xilinx.com:{info}" *)\n'
        text += f'    (* X_INTERFACE_PARAMETER = "{settings}" *)\n' if settings else ""
        declarations.append(f"{text}    {direction} wire {width} {name}")
    return "\n".join(
        [
            f"// Generated from the ports of {TOP}.",
            "module zy_block (",
            ",\n".join(declarations),
            ");",
            f"  {TOP} u_engine (",
            ",\n".join(f"      .{name}({name})" for name in names),
            "  );",
            "endmodule\n",
        ]
    )
