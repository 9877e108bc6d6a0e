"""A tree, drawn from left to right so that long names and many branches have room."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path

from app.reports.canvas import FAINT, INK, MUTED, colour_of, percent, short
from models.core.data.labels import Label
from models.core.views import DrawnNode

_MAX_BOXES = 100
_MAX_BRANCHES = 12

# Lengths are in points.
_BOX_HEIGHT, _ROW_HEIGHT, _PADDING, _STEM = 30, 38, 7, 10
_TITLE_SIZE, _DETAIL_SIZE = 9, 7.5


@dataclass
class _Box:
    branch: str
    title: str
    detail: str
    colour: str | None = None
    """Only where the box gives an answer."""
    note: str = ""
    depth: int = 0
    children: list["_Box"] = field(default_factory=list)
    y: float = 0


def draw_tree(nodes: Sequence[DrawnNode], classes: Sequence[Label]) -> Figure:
    boxes = _boxes(nodes, classes)
    height = _stack(boxes[0], 0) + _PADDING
    spans = _column_spans(boxes)
    width = _PADDING + max(spans[box.depth][1] + _STEM + _width(box.note) for box in boxes)
    figure = Figure((width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()

    def write(x: float, y: float, text: str, size: float = _DETAIL_SIZE, colour: str = INK) -> None:
        if text:
            axes.text(x, y, text, size=size, color=colour)

    lines, frames = [], []
    for box in boxes:
        left, right = spans[box.depth]
        frames.append(_frame(box, left, right))
        write(left + _PADDING, box.y - 2, box.title, _TITLE_SIZE)
        write(left + _PADDING, box.y + 9.5, box.detail, colour=MUTED)
        write(right + _STEM / 2, box.y + 3, box.note, colour=MUTED)
        for child in box.children:
            fork, end = right + _STEM, spans[child.depth][0]
            lines.append([(right, box.y), (fork, box.y), (fork, child.y), (end, child.y)])
            write(fork + _PADDING, child.y - 4, child.branch)
    axes.add_collection(LineCollection(lines, colors=FAINT, linewidths=1.2))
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
            box.children.append(_Box("…", title, _rows(rows), depth=box.depth + 1))
        if box.children:
            box.note = ""
        boxes += box.children
    return boxes


def _box(node: DrawnNode, classes: Sequence[Label], nodes_below: int, depth: int) -> _Box:
    branch = short(node.branch, 34)
    if node.number:
        value, low, high = (f"{number:,.6g}" for number in node.number)
        if node.question is None:
            return _Box(
                branch, value, f"{low} to {high} · {_rows(node.rows)}", colour_of(0), depth=depth
            )
        return _Box(
            branch,
            short(node.question),
            f"{value} · {_rows(node.rows)}",
            None,
            f"+ {nodes_below:,} nodes",
            depth,
        )
    label = classes[node.label]
    if node.question is None:
        detail = f"{percent(node.share, 0)} · {_rows(node.rows)}"
        return _Box(branch, short(label), detail, colour_of(node.label), depth=depth)
    detail = f"{percent(node.share, 0)} “{short(label, 16)}” · {_rows(node.rows)}"
    return _Box(branch, short(node.question), detail, None, f"+ {nodes_below:,} nodes", depth)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _stack(box: _Box, top: float) -> float:
    """Give each end of a branch a row, and centre each box on its children. Returns the bottom."""
    if not box.children:
        box.y = top + (_ROW_HEIGHT + _PADDING) / 2
        return top + _ROW_HEIGHT
    for child in box.children:
        top = _stack(child, top)
    box.y = (box.children[0].y + box.children[-1].y) / 2
    return top


def _column_spans(boxes: Sequence[_Box]) -> list[tuple[float, float]]:
    """The left and right edges of the boxes at each depth."""
    spans, right = [], -float(_STEM + _PADDING)
    for depth in range(max(box.depth for box in boxes) + 1):
        column = [box for box in boxes if box.depth == depth]
        left = right + _STEM + 2 * _PADDING + max(_width(box.branch) for box in column)
        text = max(max(_width(box.title, _TITLE_SIZE), _width(box.detail)) for box in column)
        right = left + text + 2 * _PADDING
        spans.append((left, right))
    return spans


def _width(text: str, size: float = _DETAIL_SIZE) -> float:
    if not text:
        return 0
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]


def _frame(box: _Box, left: float, right: float) -> FancyBboxPatch:
    return FancyBboxPatch(
        (left, box.y - _BOX_HEIGHT / 2),
        right - left,
        _BOX_HEIGHT,
        "round,pad=0,rounding_size=4",
        facecolor=to_rgba(box.colour, 0.16) if box.colour else "white",
        edgecolor=box.colour or MUTED,
        linewidth=0.9,
    )
