"""A tree, drawn from left to right so that long names and many branches have room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from app.reports.canvas import FAINT, INK, MUTED, text_width, wrapped
from app.reports.outline import Outline, outline_of
from models.core.data.labels import Label
from models.core.views import DrawnNode

# Lengths are in points. Five columns of the widest boxes fit the report's page unscaled.
_PADDING, _STEM, _GAP, _MAX_TEXT_WIDTH = 5, 7, 8, 110
_TITLE_SIZE, _DETAIL_SIZE, _LINE_HEIGHT = 9, 8, 11


@dataclass
class _Box:
    branch: list[str]
    """The lines of the condition that leads here, which stand above the box."""
    title: list[str]
    details: list[str]
    colour: str | None
    depth: int
    children: list["_Box"]
    y: float = 0
    """Of its middle."""

    @property
    def height(self) -> float:
        return _LINE_HEIGHT * (len(self.title) + len(self.details)) + 2 * _PADDING

    @property
    def top(self) -> float:
        return self.y - self.height / 2


def draw_tree(nodes: Sequence[DrawnNode], classes: Sequence[Label]) -> Figure:
    boxes = list(_flattened(_box(outline_of(nodes, classes))))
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


def _box(outline: Outline, depth: int = 0) -> _Box:
    def lines(*texts: str, size: float = _DETAIL_SIZE) -> list[str]:
        return [line for text in texts for line in wrapped(text, _MAX_TEXT_WIDTH, size)]

    details = lines(f"{outline.summary} · {outline.rows}")
    if len(details) > 1 or not outline.summary:
        details = lines(outline.summary, outline.rows)
    return _Box(
        lines(outline.branch),
        lines(outline.title, size=_TITLE_SIZE),
        details + lines(outline.hidden),
        outline.colour,
        depth,
        [_box(child, depth + 1) for child in outline.children],
    )


def _flattened(box: _Box) -> Iterator[_Box]:
    yield box
    for child in box.children:
        yield from _flattened(child)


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
            text_width(line, size)
            for box in boxes
            if box.depth == depth
            for lines, size in ((box.title, _TITLE_SIZE), (box.branch + box.details, _DETAIL_SIZE))
            for line in lines
        ]
        spans.append((left, left + max(widths) + 2 * _PADDING))
        left = spans[-1][1] + 2 * _STEM
    return spans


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
