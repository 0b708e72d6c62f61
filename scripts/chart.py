"""Draws the table of docs/performance.md as an SVG bar chart: chart.py > docs/performance.svg."""

import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
WIDTH, LINE, TOP = 920, 20, 56
LABELS_END, EVEN, PER_DOUBLING = 330, 450, 50  # The bars start at EVEN, which is 1x.
STYLE = """
text { font: 13px sans-serif; fill: #1f2328 }
.note { fill: #59636e }
.title { font-weight: bold }
line { stroke: #d1d9e0 }
"""


@dataclass(frozen=True)
class Bar:
    work: str
    peer: str
    lead: str


def read_bars(page: str) -> list[Bar]:
    """The rows that give a lead."""
    bars = []
    for line in page.splitlines():
        cells = [re.sub(r"[*`]", "", cell).strip() for cell in line.split("|")[1:-1]]
        if len(cells) == 6 and re.fullmatch(r"[\d.]+x", cells[4]):
            bars.append(Bar(work=cells[1], peer=cells[3].split(":")[0], lead=cells[4]))
    return bars


def position(lead: float) -> int:
    return round(EVEN + PER_DOUBLING * math.log2(lead))


def text(x: int, y: int, words: str, anchor: str = "start", kind: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" class="{kind}">{escape(words)}</text>'


def draw(bars: list[Bar]) -> str:
    bottom = TOP + LINE * len(bars)
    size = f'width="{WIDTH}" height="{bottom + 12}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {bottom + 12}">',
        f"<style>{STYLE}</style>",
        f'<rect {size} fill="#fff"/>',
        text(12, 22, "How many times as fast Joist is as the peer named", kind="title"),
    ]
    for lead in (0.5, 1, 2, 4, 8, 16, 32):
        x = position(lead)
        parts.append(f'<line x1="{x}" x2="{x}" y1="{TOP - 4}" y2="{bottom}"/>')
        parts.append(text(x, TOP - 10, f"{lead}x", "middle", "note"))
    for index, bar in enumerate(bars):
        y, lead = TOP + LINE * index, float(bar.lead[:-1])
        left, right = sorted((EVEN, position(lead)))
        colour = "#0969da" if lead >= 2 else "#80b8f5" if lead >= 1 else "#d1720b"
        parts += [
            text(LABELS_END, y + 14, bar.work, "end"),
            f'<rect x="{left}" y="{y + 3}" width="{right - left}" height="14" fill="{colour}"/>',
            text(right + 6, y + 14, f"{bar.lead} {bar.peer}"),
        ]
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(draw(read_bars(PAGE.read_text())))
