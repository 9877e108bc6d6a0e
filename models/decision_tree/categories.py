"""Splits on a category. Missing counts as one more category."""

import numpy as np

from models.core.arrays import Indices
from models.core.kernel import inlined_kernel, inner_kernel
from models.decision_tree.columns import ROW_MASK
from models.decision_tree.criteria import Scoring, entropy_term, mass
from models.decision_tree.sweep import Records, Tally, Totals, move, move_back, unmoved

LEVEL = np.dtype([("share", "f8"), ("start", "i8"), ("end", "i8"), ("order", "i8")])
"""One category's entries in the node in hand."""


@inlined_kernel
def find_levels(entries: Indices, start: int, end: int, limit: int, levels: Records) -> int:
    count = 0
    while start < end and entries[start] < limit:
        levels[count]["start"] = start
        next_bin = entries[start] | ROW_MASK
        while start < end and entries[start] <= next_bin:
            start += 1
        levels[count]["end"] = start
        count += 1
    return count


@inner_kernel
def score_multiway(
    scoring: Scoring, tally: Tally, node: Totals, entries: Indices, levels: Records
) -> tuple[float, float]:
    """The branches' mass and the sum of their weights' entropy terms."""
    total_mass, weight_terms = 0.0, 0.0
    for place in range(len(levels)):
        start, end = levels[place]["start"], levels[place]["end"]
        if end - start < node.min_rows:
            return np.inf, 0.0
        sides = unmoved(node)
        for position in range(start, end):
            sides = move(scoring, tally, sides, entries[position])
        move_back(scoring, tally, node, entries, start, end)
        total_mass += mass(scoring, sides.weight, sides.terms)
        weight_terms += entropy_term(scoring, sides.weight)
    return total_mass, weight_terms


@inner_kernel
def arrange(tally: Tally, entries: Indices, levels: Records, label: int, arranged: Indices) -> None:
    """Copy the levels' entries in the order of one class's share in them.

    With two classes, the best of all subsets is then a run from the start (Breiman and others).
    """
    for place in range(len(levels)):
        level = levels[place]
        hits = 0
        for position in range(level["start"], level["end"]):
            hits += tally.labels[entries[position] & ROW_MASK] == label
        level["share"] = hits / (level["end"] - level["start"])
    _order_by_share(levels)
    target = levels[0]["start"]
    for place in range(len(levels)):
        level = levels[levels[place]["order"]]
        for position in range(level["start"], level["end"]):
            arranged[target] = entries[position]
            target += 1


@inlined_kernel
def _order_by_share(levels: Records) -> None:
    """A Shell sort: Numba's own sorts allocate, and take seconds to compile."""
    for place in range(len(levels)):
        levels[place]["order"] = place
    stride = len(levels)
    while stride > 1:
        stride = stride // 3 | 1
        for place in range(stride, len(levels)):
            level = levels[place]["order"]
            share = levels[level]["share"]
            while place >= stride and levels[levels[place - stride]["order"]]["share"] < share:
                levels[place]["order"] = levels[place - stride]["order"]
                place -= stride
            levels[place]["order"] = level
