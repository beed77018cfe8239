"""Draw the first table of benchmarks.md as speed.svg: python docs/chart.py."""

import math
from html import escape
from pathlib import Path

HERE = Path(__file__).parent
ROWS, LEFT, DECADE, STEP = 6, 330, 170, 26
COLOURS = ["#2f86c6", "#e8890c", "#009e73"]

lines = [line for line in (HERE / "benchmarks.md").read_text("utf-8").splitlines() if "|" in line]
(_, _, *peers), _, *rows = (
    [c.strip() for c in line.split("|")[1:-1]] for line in lines[: ROWS + 2]
)
bottom, parts = 40 + ROWS * STEP, []


def text(x, y, words, anchor="middle"):
    """Add a label."""
    parts.append(f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>')


def dot(x, y, colour):
    """Add a point."""
    parts.append(f'<circle cx="{x:.0f}" cy="{y}" r="5.5" fill="{colour}"/>')


for times in (1, 2, 5, 10, 20, 50, 100):
    x = LEFT + DECADE * math.log10(times)
    parts.append(f'<path d="M{x:.0f} 34V{bottom}" stroke="{"#222" if times == 1 else "#ddd"}"/>')
    text(x, bottom + 16, f"{times}×")
text(LEFT + DECADE, bottom + 36, "time to fit, as a multiple of Treewright's")
for place, (peer, colour) in enumerate(zip(peers, COLOURS, strict=True)):
    dot(LEFT + 120 * place + 6, 16, colour)
    text(LEFT + 120 * place + 16, 20, peer, "start")
for place, (work, _, *cells) in enumerate(rows):
    y = 52 + place * STEP
    text(LEFT - 12, y + 4, work, "end")
    for cell, colour in zip(cells, COLOURS, strict=True):
        if cell:
            dot(LEFT + DECADE * math.log10(float(cell.removesuffix("×"))), y, colour)
size = f'width="700" height="{bottom + 48}"'
(HERE / "speed.svg").write_text(
    f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">\n'
    f'<rect {size} fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n",
    "utf-8",
)
