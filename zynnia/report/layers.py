"""One row for each layer, and the terminal's table of them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any, Literal

from rich import box
from rich.table import Column, Table
from rich.text import Text

from zynnia.analysis.profile import LayerProfile, profile
from zynnia.hardware.devices import find_device
from zynnia.ir import ops
from zynnia.ir.graph import Node
from zynnia.network import Network
from zynnia.report.summary import bits_of, by

HEADINGS = ("layer", "operation", "output", "bits", "cycles", "MAC use", "waits for", "error")


@dataclass(frozen=True)
class Layer:
    time: LayerProfile
    operation: str
    output: str
    bits: tuple[int, ...]
    mac_use: float | None  # over the array's peak; unknown for a layer whose work hides behind another's cycles
    error: float | None

    def record(self) -> dict[str, Any]:
        own = asdict(self)
        return own.pop("time") | {"cycles": self.time.cycles} | own

    def cells(self) -> tuple[str, ...]:
        use, error = (
            "" if share is None else f"{share:.{digits}%}" for share, digits in [(self.mac_use, 0), (self.error, 1)]
        )
        bits = "/".join(map(str, self.bits))
        return (
            self.time.name,
            self.operation,
            self.output,
            bits,
            f"{self.time.cycles:,}",
            use,
            self.time.waited_for,
            error,
        )


def operation(node: Node) -> str:
    op = node.op
    if not isinstance(op, ops.Conv | ops.MaxPool | ops.AvgPool):
        return type(op).__name__
    kind, stride = type(op).__name__, max(op.window.stride)
    if isinstance(op, ops.Conv) and op.groups > 1:
        kind = "Depthwise" if op.weight.shape[1] == 1 else "Grouped"
    return f"{kind} {by(op.window.kernel)}{f'/{stride}' * (stride > 1)}"


def layer_rows(network: Network, on: Literal["estimate", "sim"]) -> list[Layer]:
    graph, peak, parts = network.graph, find_device(network.device).macs_per_cycle, defaultdict(list)
    for node in graph.nodes:
        parts[node.name].append(node)
    rows = []
    for time in profile(network, on):
        if not (nodes := parts[time.name]):  # a copy that the scheduler added
            rows.append(Layer(time, "Copy", "", (), None, None))
            continue
        main, last = next((node for node in nodes if isinstance(node.op, ops.Conv)), nodes[0]), nodes[-1].output
        use = time.macs / (time.cycles * peak) if 0 < time.macs <= time.cycles * peak else None
        rows.append(
            Layer(
                time, operation(main), by(graph.shapes[last]), bits_of(graph, main), use, network.layer_errors.get(last)
            )
        )
    return rows


def terminal_table(rows: list[Layer]) -> Table:
    columns = (
        Column(name, justify="right" if name in ("cycles", "MAC use", "error") else "left") for name in HEADINGS[1:]
    )
    table = Table(
        Column(HEADINGS[0], overflow="fold"), *columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    for column in table.columns[1:]:
        column.no_wrap = True
    for row in rows:
        table.add_row(*map(Text, row.cells()))  # Text, so that brackets in a name are not markup
    return table
