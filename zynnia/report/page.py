"""The report as one HTML file, with no scripts and nothing to fetch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from zynnia.report.layers import HEADINGS, Layer

WIDTH, HEIGHT, LEFT, BOTTOM = 960, 150, 64, 18
Bar = Mapping[str, float]  # the height of each series


def chart(title: str, rows: Sequence[Layer], bars: Sequence[Bar], style: str, top: float = 0) -> str:
    """A stacked bar for each layer, which links to its row of the table."""
    top = top or max(sum(bar.values()) for bar in bars) or 1
    pitch, marks = (WIDTH - LEFT) / len(bars), []
    series = list(dict.fromkeys(name for bar in bars for name in bar))
    for share in (0, 0.5, 1):
        y = HEIGHT * (1 - share)
        marks.append(f'<path d="M{LEFT} {y}H{WIDTH}"/><text x="{LEFT - 6}" y="{y + 4}">{top * share:{style}}</text>')
    for number, (row, bar) in enumerate(zip(rows, bars, strict=True)):
        x, y, tip = LEFT + number * pitch, float(HEIGHT), f"{row.time.name}: {sum(bar.values()):{style}}"
        marks.append(f'<a href="#layer{number + 1}"><title>{escape(tip)}</title>')
        for name, value in bar.items():
            y -= (height := HEIGHT * min(value / top, 1))
            size = f'width="{pitch * 0.8:.2f}" height="{height:.2f}"'
            marks.append(f'<rect class="s{series.index(name)}" x="{x + pitch * 0.1:.2f}" y="{y:.2f}" {size}/>')
        marks.append("</a>")
        if number % -(-len(bars) // 32) == 0:
            marks.append(f'<text class="tick" x="{x + pitch / 2:.2f}" y="{HEIGHT + 14}">{number + 1}</text>')
    key = "".join(f'<span><i class="s{n}"></i>{name}</span>' for n, name in enumerate(series) if len(series) > 1)
    return (
        f'<h2>{title}{key}</h2><svg role="img" aria-label="{title}" viewBox="0 -8 {WIDTH} {HEIGHT + 8 + BOTTOM}">'
        f"{''.join(marks)}</svg>"
    )


def charts(rows: Sequence[Layer]) -> list[str]:
    times = [row.time for row in rows]
    cycles = [{"array": t.array_cycles, "vector unit": t.vector_cycles, "memory": t.memory_cycles} for t in times]
    bits = [{"8 bits": 8 * (max(row.bits, default=0) == 8), "16 bits": 16 * (16 in row.bits)} for row in rows]
    drawn = [
        chart("Cycles", rows, cycles, ",.0f"),
        chart("MAC use", rows, [{"use": row.mac_use or 0} for row in rows], ".0%", 1),
        chart("Precision", rows, bits, ".0f", 16),
    ]
    if any(row.error is not None for row in rows):
        drawn.append(chart("Error against float", rows, [{"error": row.error or 0} for row in rows], ".1%"))
    return drawn


def report_page(title: str, summary: Mapping[str, str], rows: Sequence[Layer]) -> str:
    table = [f"<tr><th>#{''.join(f'<th>{name}' for name in HEADINGS)}"]
    for number, row in enumerate(rows, 1):
        cells = "".join(f"<td>{escape(cell)}" for cell in row.cells())
        table.append(f'<tr id="layer{number}"><td>{number}{cells}')
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        summary="".join(f"<dt>{name}<dd>{escape(text)}" for name, text in summary.items()),
        charts="\n".join(charts(rows)),
        table="\n".join(table),
    )
