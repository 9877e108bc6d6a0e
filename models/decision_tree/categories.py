"""Splits on a category. Missing counts as one more category."""

import numpy as np

from models.core.arrays import Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.candidates import Ground, rate, rate_cut
from models.decision_tree.columns import ROW_BITS, ROW_MASK, copy_entries
from models.decision_tree.criteria import ENTROPY_SUM, Scoring, entropy_term, mass
from models.decision_tree.sweep import (
    Record,
    Records,
    Tally,
    Totals,
    move,
    move_back,
    no_cut,
    sweep,
    unmoved,
)

LEVEL = np.dtype([("key", "f8"), ("start", "i8"), ("end", "i8"), ("order", "i8")])
"""One category's entries in the node in hand."""

_NO_LIMIT = np.iinfo(np.int64).max
_LEADING_CLASSES = 4
_ALL_CLASSES = np.iinfo(np.int32).max
_CAUTION = 1.5
"""Rare categories fit the training rows for free, so naming them is charged above its cost."""


@inlined_kernel
def find_levels(entries: Indices, start: int, end: int, levels: Records) -> int:
    count = 0
    while start < end:
        levels[count]["start"] = start
        last_in_bin = entries[start] | ROW_MASK
        while start < end and entries[start] <= last_in_bin:
            start += 1
        levels[count]["end"] = start
        count += 1
    return count


@inner_kernel
def split_multiway(
    entries: Indices,
    scoring: Scoring,
    tally: Tally,
    node: Totals,
    levels: Records,
    candidate: Record,
) -> None:
    mass_left, split_mass = 0.0, entropy_term(scoring, node.weight)
    for level in levels:
        if level["end"] - level["start"] < node.min_rows:
            return
        sides = unmoved(node)
        for position in range(level["start"], level["end"]):
            sides = move(scoring, tally, sides, entries[position])
        move_back(scoring, tally, node, entries, level["start"], level["end"])
        mass_left += mass(scoring, sides.weight, sides.terms)
        split_mass -= entropy_term(scoring, sides.weight)
    rate(node, mass_left, _CAUTION * (len(levels) - 2) * np.log2(node.class_count), candidate)
    candidate["split_mass"] = split_mass


@inner_kernel
def split_in_two(
    ground: Ground,
    scoring: Scoring,
    tally: Tally,
    node: Totals,
    levels: Records,
    spare: Indices,
    candidate: Record,
) -> None:
    """Try each category against the rest, then the subsets that a few orderings offer."""
    first, level_count = candidate["first"], len(levels)
    no_gaps, cut = (first, first), no_cut(node)
    for level in levels[: level_count if level_count > 2 else 1]:
        span = level["start"], level["end"]
        cut, _, _ = sweep(scoring, tally, node, ground.entries, no_gaps, span, _NO_LIMIT, cut)
    if cut.cost < np.inf:
        rate_cut(scoring, node, cut, _CAUTION * np.log2(level_count - 1), candidate)
    if scoring.criterion == ENTROPY_SUM or level_count <= 3:
        return
    span = 0, node.rows
    for rank in range(1 if node.class_count == 2 else min(node.class_count, _LEADING_CLASSES + 1)):
        label = (
            _nth_commonest(scoring, tally, node, rank) if rank < _LEADING_CLASSES else _ALL_CLASSES
        )
        arrange(tally, ground.entries, levels, label, spare)
        cut, _, _ = sweep(scoring, tally, node, spare, no_gaps, span, _NO_LIMIT, no_cut(node))
        bits = _bits_of_subset(spare[cut.start : cut.end], level_count)
        # Pruning cannot tell that a lucky subset was lucky, so one must pay its way here.
        score = node.mass - cut.cost - bits * node.mass_per_bit
        if score > max(candidate["score"] + node.tolerance, -node.tolerance):
            rate_cut(scoring, node, cut, bits, candidate)
            candidate["ordered_by"] = label


@inlined_kernel
def _bits_of_subset(entries: Indices, level_count: int) -> float:
    inside = 1
    for position in range(1, len(entries)):
        inside += entries[position] >> ROW_BITS != entries[position - 1] >> ROW_BITS
    outside = level_count - inside
    bits = inside * np.log2(level_count / inside) + outside * np.log2(level_count / outside)
    return float(_CAUTION * bits)


@inlined_kernel
def _nth_commonest(scoring: Scoring, tally: Tally, node: Totals, rank: int) -> int:
    """Swap that class into its place in `present`, as the commoner ones have been."""
    present, weights = tally.present, scoring.class_weights
    for place in range(rank + 1, node.class_count):
        held, other = present[rank], present[place]
        lead = tally.totals[other] * weights[other] - tally.totals[held] * weights[held]
        if lead > 0 or (lead == 0 and other < held):
            present[rank], present[place] = other, held
    return int(present[rank])


@inner_kernel
def arrange(tally: Tally, entries: Indices, levels: Records, label: int, arranged: Indices) -> None:
    """Copy the levels' entries in the order of one class's share in them.

    With two classes, the best of all subsets is then a run from the start (Breiman and others).
    `_ALL_CLASSES` orders by the mean label instead, which brings levels of one class together.
    """
    for level in levels:
        total = 0
        for entry in entries[level["start"] : level["end"]]:
            own = tally.labels[entry & ROW_MASK]
            total += own if label == _ALL_CLASSES else own == label
        level["key"] = total / (level["end"] - level["start"])
    _order_by_key(levels)
    target = 0
    for place in range(len(levels)):
        level = levels[levels[place]["order"]]
        copy_entries(entries[level["start"] : level["end"]], arranged[target:])
        target += level["end"] - level["start"]


@inlined_kernel
def _order_by_key(levels: Records) -> None:
    """A Shell sort: Numba's own sorts allocate, and take seconds to compile."""
    for place in range(len(levels)):
        levels[place]["order"] = place
    stride = len(levels)
    while stride > 1:
        stride = stride // 3 | 1
        for place in range(stride, len(levels)):
            level = levels[place]["order"]
            key = levels[level]["key"]
            while place >= stride and levels[levels[place - stride]["order"]]["key"] < key:
                levels[place]["order"] = levels[place - stride]["order"]
                place -= stride
            levels[place]["order"] = level
