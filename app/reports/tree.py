"""A tree, drawn from left to right so that long names and many branches have room."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from math import floor, log10

from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path

from app.reports.canvas import FAINT, INK, MUTED, colour_of, percent, short, width_of
from models.core.data.labels import Label
from models.core.views import DrawnNode

_MAX_BOXES = 100
_MAX_BRANCHES = 12

# Lengths are in points. Five columns of the widest boxes fit the report's page unscaled.
_PADDING, _STEM, _GAP, _MAX_TEXT_WIDTH = 5, 7, 8, 110
_TITLE_SIZE, _DETAIL_SIZE, _LINE_HEIGHT = 9, 8, 11
_MAX_CONDITION_LETTERS, _MAX_NAME_LETTERS = 140, 60


@dataclass
class _Box:
    branch: list[str]
    """The lines of the condition that leads here, which stand above the box."""
    title: list[str]
    details: list[str]
    colour: str | None = None
    """Only where the box gives an answer."""
    depth: int = 0
    children: list["_Box"] = field(default_factory=list)
    y: float = 0
    """Of its middle."""

    @property
    def height(self) -> float:
        return _LINE_HEIGHT * (len(self.title) + len(self.details)) + 2 * _PADDING

    @property
    def top(self) -> float:
        return self.y - self.height / 2


def draw_tree(nodes: Sequence[DrawnNode], classes: Sequence[Label]) -> Figure:
    boxes = _boxes(nodes, classes)
    height = _stack(boxes[0], _GAP)
    spans = _column_spans(boxes)
    width = spans[-1][1] + 1
    figure = Figure((width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()

    def write(x: float, top: float, lines: list[str], size: float, colour: str = INK) -> None:
        for place, line in enumerate(lines):
            axes.text(x, top + (place + 0.75) * _LINE_HEIGHT, line, size=size, color=colour)

    edges, frames = [], []
    for box in boxes:
        left, right = spans[box.depth]
        frames.append(_frame(box, left, right))
        x, inside = left + _PADDING, box.top + _PADDING
        write(x, box.top - _LINE_HEIGHT * len(box.branch) - 1, box.branch, _DETAIL_SIZE)
        write(x, inside, box.title, _TITLE_SIZE)
        write(x, inside + _LINE_HEIGHT * len(box.title), box.details, _DETAIL_SIZE, MUTED)
        for child in box.children:
            fork, end = right + _STEM, spans[child.depth][0]
            edges.append([(right, box.y), (fork, box.y), (fork, child.y), (end, child.y)])
    axes.add_collection(LineCollection(edges, colors=FAINT, linewidths=1.2))
    axes.add_collection(PatchCollection(frames, match_original=True))
    return figure


def _boxes(nodes: Sequence[DrawnNode], classes: Sequence[Label]) -> list[_Box]:
    """The nodes that fit in a picture, root first. Those with most rows are opened first."""
    children: list[list[int]] = [[] for _ in nodes]
    below = [node.hidden_nodes for node in nodes]
    for position in range(len(nodes) - 1, 0, -1):
        children[nodes[position].parent].append(position)
        below[nodes[position].parent] += below[position] + 1

    boxes = [_box(nodes[0], classes, below[0], depth=0)]
    waiting = [(0, 0, boxes[0])]
    while waiting and len(boxes) < _MAX_BOXES:
        _, position, box = heapq.heappop(waiting)
        by_rows = sorted(children[position], key=lambda child: (-nodes[child].rows, child))
        shown = len(by_rows) if len(by_rows) <= _MAX_BRANCHES else _MAX_BRANCHES - 1
        for child in sorted(by_rows[:shown]):
            box.children.append(_box(nodes[child], classes, below[child], box.depth + 1))
            heapq.heappush(waiting, (-nodes[child].rows, child, box.children[-1]))
        if rest := by_rows[shown:]:
            title, rows = f"{len(rest):,} more branches", sum(nodes[child].rows for child in rest)
            box.children.append(_Box([], [title], [_rows(rows)], depth=box.depth + 1))
        if box.children:
            box.details.pop()  # The count of the nodes below.
        boxes += box.children
    return boxes


def _box(node: DrawnNode, classes: Sequence[Label], nodes_below: int, depth: int) -> _Box:
    if node.number:
        answer, low, high = _figures(*node.number)
        certainty, so_far = f"{low} to {high}", answer
    else:
        answer, certainty = short(classes[node.label], _MAX_NAME_LETTERS), percent(node.share, 0)
        so_far = f"{certainty} “{short(classes[node.label], 16)}”"
    is_leaf = node.question is None
    summary, rows = certainty if is_leaf else so_far, _rows(node.rows)
    details = _wrapped(f"{summary} · {rows}")
    details = details if len(details) == 1 else [*_wrapped(summary), rows]
    return _Box(
        _wrapped(short(node.branch, _MAX_CONDITION_LETTERS)),
        _wrapped(short(node.question or answer, _MAX_NAME_LETTERS), _TITLE_SIZE),
        details if is_leaf else [*details, f"+ {nodes_below:,} nodes"],
        colour_of(node.label) if is_leaf else None,
        depth,
    )


def _figures(value: float, low: float, high: float) -> list[str]:
    """Rounded to about three digits of the interval's width."""
    decimals = 2 - floor(log10(high - low or abs(value) or 1))
    return [f"{round(number, decimals) + 0.0:,.15g}" for number in (value, low, high)]


def _wrapped(text: str, size: float = _DETAIL_SIZE) -> list[str]:
    """In lines that fit a box, broken at a space where there is one."""
    lines = []
    while text:
        widths = accumulate(map(_letter_width, text))
        end = sum(width * size <= _MAX_TEXT_WIDTH for width in widths)
        if end < len(text) and (space := text.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(text[:end])
        text = text[end:].lstrip()
    return lines


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _stack(box: _Box, top: float) -> float:
    """Stack the ends of the branches, and centre each box on its children. Returns the bottom."""
    box.y = highest = top + _LINE_HEIGHT * len(box.branch) + box.height / 2
    bottom = top
    for child in box.children:
        bottom = _stack(child, bottom)
    if box.children:
        box.y = max(highest, (box.children[0].y + box.children[-1].y) / 2)
    return max(bottom, box.y + box.height / 2 + _GAP)


def _column_spans(boxes: Sequence[_Box]) -> list[tuple[float, float]]:
    """The left and right edges of the boxes at each depth."""
    spans, left = [], 1.0
    for depth in range(max(box.depth for box in boxes) + 1):
        widths = [
            size * sum(map(_letter_width, line))
            for box in boxes
            if box.depth == depth
            for lines, size in ((box.title, _TITLE_SIZE), (box.branch + box.details, _DETAIL_SIZE))
            for line in lines
        ]
        spans.append((left, left + max(widths) + 2 * _PADDING))
        left = spans[-1][1] + 2 * _STEM
    return spans


@cache
def _letter_width(letter: str) -> float:
    """As a share of the font's size. Only the viewer may have a font for a wide letter."""
    if width_of(letter) > 1:
        return 1
    font = FontProperties(size=100)
    between, bare = (
        text_to_path.get_text_width_height_descent(text, font, False)[0]
        for text in (f"|{letter}|", "||")
    )
    return float(between - bare) / 100


def _frame(box: _Box, left: float, right: float) -> FancyBboxPatch:
    return FancyBboxPatch(
        (left, box.top),
        right - left,
        box.height,
        "round,pad=0,rounding_size=4",
        facecolor=to_rgba(box.colour, 0.16) if box.colour else "white",
        edgecolor=box.colour or MUTED,
        linewidth=0.9,
    )
