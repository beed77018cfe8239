"""A tree as a picture. Each card is as large as its text needs, so nothing is cut off."""

import re
import unicodedata
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

from treewright.export.cards import Card, cards_of
from treewright.export.plan import Exported
from treewright.export.text import NOTES
from treewright.export.words import label
from treewright.model.nodes import MEAN, WEIGHT
from treewright.settings.declaring import require, whole

# Okabe and Ito's colours, then Tol's: all chosen for colour blindness.
PALETTE = [
    *("#2f86c6", "#e8890c", "#009e73", "#cc79a7", "#7cc7f0", "#c74a00", "#e3cf2d", "#8a8f98"),
    *("#5b4bb7", "#a33368", "#44aa99", "#999933", "#ee99aa", "#2a6e3f", "#aa4499", "#ddcc77"),
    *("#77aadd", "#8c6239", "#bbcc33", "#99ddcc"),
]

_WIDE, _PAD, _SIZE, _LINE, _BAR, _GAP, _STEP, _MARGIN = 184, 8, 11.5, 15, 10, 10, 38, 12
_MOST_ACROSS = 6
"""A tree of more leaves runs from left to right."""

_MOST_LINES = 12
_INK, _SOFT, _EDGE, _HAND = "#1c2430", "#566070", "#c3cad5", "#4a4fc4"


def _width(text: str) -> float:
    """Overestimate a text's width in bold Helvetica, Arial or their like."""
    narrow, wide = "iljtfr.,:;'|!()[]{}/ \"-", "mwMW@%…→—"
    ems = (
        0.38
        if c in narrow
        else 1.02
        if c in wide or unicodedata.east_asian_width(c) in "WF"
        else 0.78
        if c.isupper() or not c.isascii()
        else 0.6
        for c in text
    )
    return _SIZE * sum(ems)


def _shortened(line: str, room: float, ending: str) -> str:
    """Make room for an ending, by whole words where there are several."""
    line = line.rstrip()
    while line and _width(line + ending) > room:
        line = line.rpartition(" ")[0] or line[:-1]
    return line + ending


def wrapped(text: str, room: float, most: int = _MOST_LINES) -> list[str]:
    """Break text into lines that fit. Beyond the most, an ellipsis and any note's mark remain."""
    lines, used, mark = [""], 0.0, text[-1:] * (text[-1:] in NOTES)
    for word in re.findall(r"[^ /_]*[/_ ]?", text):
        for piece in [word] if _width(word) <= room else word:
            if used + _width(piece.rstrip()) > room:
                if len(lines) == most:
                    return [*lines[:-1], _shortened(lines[-1], room, f" … {mark}".rstrip())]
                lines, used = [*lines, ""], 0.0
            lines[-1], used = lines[-1] + piece, used + _width(piece)
    return [line.strip() for line in lines if line.strip()]


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{style}>{escape(text, quote=False)}</text>'


class _Box(NamedTuple):
    """A card's lines, each with its style."""

    lines: list[tuple[str, str]]

    @property
    def height(self) -> float:
        return 2 * _PAD + _LINE * len(self.lines) + _BAR - 2


class Picture:
    """Draws a tree, or the part of it from one node down to some others."""

    def __init__(self, tree: Exported, max_depth: int | None = None) -> None:
        self.tree, self.nodes = tree, tree.nodes
        self.cards, self.notes = cards_of(tree.nodes, tree.schema, max_depth)
        count, means = (
            len(tree.target.classes),
            tree.nodes.stats[tree.nodes.stats[:, WEIGHT] > 0, MEAN],
        )
        self.colours = [PALETTE[k % len(PALETTE)] for k in range(count)]
        if count == 2 and self.nodes.stats[0, 1] < self.nodes.stats[0, 2]:
            self.colours.reverse()  # the rarer class is the warm one
        self._range = float(means.min()), float(means.max() - means.min()) or 1.0

    def _box(self, card: Card, more: str) -> _Box:
        bold, soft = ' font-weight="bold"', f' fill="{_SOFT}"'
        parts = [
            (card.condition, bold if not card.outcome else ""),
            (card.outcome and f"→ {card.outcome}", bold),
            (card.figures, soft),
            (card.note, f'{soft} font-style="italic"'),
            (more, f' fill="{_HAND}"{bold}'),
        ]
        room = _WIDE - 2 * _PAD
        return _Box([(line, style) for text, style in parts for line in wrapped(text, room)])

    def _bar(self, node: int, y: float) -> list[str]:
        stats, room = self.nodes.stats[node].tolist(), _WIDE - 2 * _PAD
        parts, x = [(room, "#e3e7ec", 0.0)], 0.0
        if stats[WEIGHT] and not self.colours:
            parts.append(
                (
                    room * (0.04 + 0.96 * (stats[MEAN] - self._range[0]) / self._range[1]),
                    PALETTE[0],
                    0,
                )
            )
        for count, colour in zip(stats[1:], self.colours, strict=False):
            if count:
                parts.append((room * count / stats[WEIGHT], colour, x))
                x += parts[-1][0]
        return [
            f'<rect x="{_PAD + x:.1f}" y="{y:g}" width="{w:.1f}" height="5" fill="{c}"/>'
            for w, c, x in parts
        ]

    def _card(self, node: int, box: _Box, x: float, y: float) -> str:
        card, frame = self.cards[node], f'fill="#fff" stroke="{_EDGE}"'
        if card.outcome:
            colour = self.colours[self.tree.decisions[node]] if self.colours else PALETTE[0]
            frame = f'fill="{colour}" fill-opacity="0.1" stroke="{colour}"'
        frame = f'fill="#fff" stroke="{_HAND}" stroke-width="2"' if card.by_hand else frame
        parts = [
            f"<title>{escape(' '.join(filter(None, card[:4])))}</title>",
            f'<rect width="{_WIDE}" height="{box.height:g}" rx="8" {frame}/>',
            *(_text(_PAD, _PAD + 10 + _LINE * i, *line) for i, line in enumerate(box.lines)),
            *self._bar(node, box.height - _PAD - 5),
        ]
        return f'<g class="node" transform="translate({x:g} {y:g})">{"".join(parts)}</g>'

    def _legend(self, top: float, room: float) -> tuple[list[str], float]:
        parts, x, y = [], 0.0, top + _LINE
        for name, colour in zip(
            map(label, self.tree.target.classes), self.colours[: len(PALETTE)], strict=False
        ):
            text = wrapped(name, room - 30, 1)[0]
            if x and x + _width(text) + 30 > room:
                x, y = 0, y + _LINE
            parts += [
                f'<rect x="{x:g}" y="{y - 9:g}" width="10" height="10" rx="2" fill="{colour}"/>',
                _text(x + 14, y, text),
            ]
            x += round(_width(text)) + 26
        by_hand = ["A heavy frame marks a split made by hand."] * any(
            c.by_hand for c in self.cards.values()
        )
        for line in (line for note in [*self.notes, *by_hand] for line in wrapped(note, room, 50)):
            y += _LINE
            parts.append(_text(0, y, line, f' fill="{_SOFT}"'))
        return parts, y + 4

    def draw(
        self, root: int = 0, ends: Mapping[int, str] | None = None, legend: bool = True
    ) -> str:
        """Return the SVG. `ends` are inner nodes that get some words in place of children."""
        ends, order, children = ends or {}, [root], dict[int, list[int]]()
        for node in order:
            children[node] = (
                [] if node in ends else [c for c in self.nodes.children(node) if c in self.cards]
            )
            order += children[node]
        cut_short = {n: "…" for n in order if not children[n] and not self.nodes.is_leaf[n]} | dict(
            ends
        )
        boxes = {node: self._box(self.cards[node], cut_short.get(node, "")) for node in order}
        down = sum(not own for own in children.values()) <= _MOST_ACROSS
        breadth = {node: _WIDE if down else box.height for node, box in boxes.items()}
        length = {node: box.height if down else _WIDE for node, box in boxes.items()}
        spans, middles = dict[int, float](), dict[int, float]()
        depths = self.nodes.records["depth"].tolist()
        for node in reversed(order):
            spans[node] = max(breadth[node] + _GAP, sum(spans[child] for child in children[node]))
        starts, levels = {root: 0.0}, {depths[root]: 0.0}
        for node in order:
            reach = levels[depths[node]] + length[node] + _STEP
            levels[depths[node] + 1] = max(levels.get(depths[node] + 1, 0), reach)
            start = starts[node] + (spans[node] - sum(spans[child] for child in children[node])) / 2
            for child in children[node]:
                starts[child], start = start, start + spans[child]
        for node in reversed(order):
            own, half = children[node], (breadth[node] + _GAP) / 2
            wanted = (middles[own[0]] + middles[own[-1]]) / 2 if own else 0
            middles[node] = round(
                min(max(wanted, starts[node] + half), starts[node] + spans[node] - half) - _GAP / 2
            )

        def point(across: float, along: float) -> str:
            return f"{across:g} {along:g}" if down else f"{along:g} {across:g}"

        edges, cards = [], []
        for node in order:
            along, side = levels[depths[node]], middles[node] - breadth[node] / 2
            cards.append(self._card(node, boxes[node], *((side, along) if down else (along, side))))
            for child in children[node]:
                end, here, there = levels[depths[child]], middles[node], middles[child]
                curve = " ".join(
                    point(*own)
                    for own in ((here, end - _STEP / 2), (there, end - _STEP / 2), (there, end))
                )
                path = f"M{point(here, along + length[node])}L{point(here, end - _STEP)}C{curve}"
                edges.append(
                    f'<path d="{path}" stroke-width="{1.2 + 9 * self.cards[child].share:.1f}"/>'
                )
        extent = spans[root] - _GAP, max(levels.values()) - _STEP
        width, height = extent if down else extent[::-1]
        width = max(width, 2 * _WIDE * legend)
        footer, height = self._legend(height + _GAP, width) if legend else ([], height)
        width, height = round(width + 2 * _MARGIN), round(height + 2 * _MARGIN)
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif" '
            f'font-size="{_SIZE}" fill="{_INK}">'
        )
        body = [f'<g fill="none" stroke="{_EDGE}">', *edges, "</g>", *cards, *footer]
        paper = f'<rect width="{width}" height="{height}" fill="#fff"/>'
        return "\n".join(
            [
                head,
                paper,
                f'<g transform="translate({_MARGIN} {_MARGIN})">',
                *body,
                "</g>",
                "</svg>\n",
            ]
        )


def svg(tree: Exported, *, max_depth: int | None = None) -> str:
    """Return the picture of a tree, or of its top levels."""
    if max_depth is not None:
        require("max_depth", max_depth, whole(0))
    return Picture(tree, max_depth).draw()
