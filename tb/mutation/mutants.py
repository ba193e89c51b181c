"""Every single change that the mutation operators can make to the RTL's logic."""

import re
from dataclasses import dataclass
from pathlib import Path

from zynnia.hardware.verilog import modules

SWAPS = {
    " && ": " || ",
    " || ": " && ",
    " == ": " != ",
    " != ": " == ",
    " + ": " - ",
    " - ": " + ",
    " & ": " | ",
    " | ": " & ",
    " ^ ": " | ",
    " << ": " >> ",
    " >> ": " << ",
    " >>> ": " >> ",
    " < ": " <= ",
    " > ": " >= ",
    " >= ": " > ",
    "1'b0": "1'b1",
    "1'b1": "1'b0",
    "'0": "'1",
    "if (": "if (1'b0 && (",  # the statement never happens
}
OPERATORS = {**{re.escape(old): new for old, new in SWAPS.items()}, r"[!~](?!=)": ""}
# Comments, assertions, constants of elaboration, and signals that exist to satisfy the linter.
NOT_LOGIC = re.compile(
    r"//[^\n]*|`if.*?`endif|\[[^\]]*\]|\bfor \([^)]*\)|#\([^\n]*?\) u_|\b(local)?param[^\n]*|assign unused[^\n]*"
    r"|\([A-Z][^()]*\)'|\bif \([^\n]*: g_\w+",
    re.DOTALL,
)


@dataclass(frozen=True)
class Mutant:
    path: Path
    line: int
    changed: str  # the whole line

    @property
    def module(self):
        return self.path.stem.removeprefix("zy_")

    @property
    def name(self):
        """Without the line's number, so that it outlives edits elsewhere."""
        return f"{self.module}: {' '.join(self.changed.partition('//')[0].split())}"

    def text(self):
        lines = self.path.read_text().split("\n")
        lines[self.line - 1] = self.changed
        return "\n".join(lines)


def close_condition(rest):
    """Adds a bracket where the condition ends."""
    depth = 1
    for place, character in enumerate(rest):
        depth += (character == "(") - (character == ")")
        if not depth:
            return f"{rest[:place]}){rest[place:]}"
    return rest


def mutants_of(path):
    text = path.read_text()
    logic = NOT_LOGIC.sub(lambda match: re.sub(r"[^\n]", "_", match[0]), text)
    for number, (line, searched) in enumerate(zip(text.split("\n"), logic.split("\n"), strict=True), 1):
        for pattern, new in OPERATORS.items():
            for match in re.finditer(pattern, searched):
                rest = line[match.end() :]
                rest = close_condition(rest) if new.endswith("(") else rest
                yield Mutant(path, number, line[: match.start()] + new + rest)


def all_mutants():
    return [mutant for path in modules() for mutant in mutants_of(path)]
