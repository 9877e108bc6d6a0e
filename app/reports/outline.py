"""The part of a tree that fits on a page, as nested boxes of text."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import floor, log10

from app.reports.canvas import colour_of, percent, short
from app.reports.wording import plain_name
from models.core.data.labels import Label
from models.core.views import DrawnNode

_MAX_BOXES = 100
_MAX_BRANCHES = 12
_MAX_CONDITION_LETTERS, _MAX_NAME_LETTERS = 140, 80


@dataclass
class Outline:
    branch: str
    """The condition that leads here."""
    title: str
    """A question or an answer."""
    summary: str
    rows: str
    hidden: str = ""
    """Says how many of the nodes below it are left out."""
    colour: str | None = None
    """Only where the box gives an answer."""
    children: list["Outline"] = field(default_factory=list)


def outline_of(nodes: Sequence[DrawnNode], classes: Sequence[Label]) -> Outline:
    """The nodes with most rows are opened first."""
    children: list[list[int]] = [[] for _ in nodes]
    below = [node.hidden_nodes for node in nodes]
    for position in range(len(nodes) - 1, 0, -1):
        children[nodes[position].parent].append(position)
        below[nodes[position].parent] += below[position] + 1

    root, box_count = _box(nodes[0], classes, below[0]), 1
    waiting = [(0, 0, root)]
    while waiting and box_count < _MAX_BOXES:
        _, position, box = heapq.heappop(waiting)
        by_rows = sorted(children[position], key=lambda child: (-nodes[child].rows, child))
        shown = len(by_rows) if len(by_rows) <= _MAX_BRANCHES else _MAX_BRANCHES - 1
        for child in sorted(by_rows[:shown]):
            box.children.append(_box(nodes[child], classes, below[child]))
            heapq.heappush(waiting, (-nodes[child].rows, child, box.children[-1]))
        if rest := by_rows[shown:]:
            title, rows = f"{len(rest):,} more branches", sum(nodes[child].rows for child in rest)
            box.children.append(Outline("", title, "", _rows(rows)))
        if box.children:
            box.hidden = ""
        box_count += len(box.children)
    return root


def _box(node: DrawnNode, classes: Sequence[Label], nodes_below: int) -> Outline:
    if node.number:
        answer, low, high = _figures(*node.number)
        certainty, so_far = f"{low} to {high}", answer
    else:
        answer, certainty = short(classes[node.label], _MAX_NAME_LETTERS), percent(node.share, 0)
        so_far = f"{certainty} “{short(classes[node.label], 22)}”"
    branch, rows = short(node.branch, _MAX_CONDITION_LETTERS), _rows(node.rows)
    if node.question is None:
        return Outline(branch, answer, certainty, rows, colour=colour_of(node.label))
    question = short(plain_name(node.question), _MAX_NAME_LETTERS)
    return Outline(branch, question, so_far, rows, f"+ {nodes_below:,} nodes")


def _figures(value: float, low: float, high: float) -> list[str]:
    """Rounded to about three digits of the interval's width."""
    decimals = 2 - floor(log10(high - low or abs(value) or 1))
    return [f"{round(number, decimals) + 0.0:,.15g}" for number in (value, low, high)]


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
