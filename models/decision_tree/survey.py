"""Goes through a node's entries column by column, and finds each column's best split."""

import numpy as np

from models.core.arrays import Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.candidates import Ground, is_category, rate_cut
from models.decision_tree.categories import find_levels, split_in_two, split_multiway
from models.decision_tree.columns import GAPS, ROW_BITS
from models.decision_tree.criteria import Scoring
from models.decision_tree.sweep import Record, Records, Tally, Totals, no_cut, sweep

_MANY_LEVELS = 32
_MARGIN_SHARE = 0.3


@inner_kernel
def survey(
    ground: Ground,
    scoring: Scoring,
    tally: Tally,
    node: Totals,
    span: tuple[int, int],
    levels: Records,
    spare: Indices,
    candidates: Records,
) -> int:
    """Fill in a candidate for each column that can split the node; return how many."""
    position, end = span
    count, column = 0, -1
    while position < end:
        column = _column_of(ground.limits, ground.entries[position], column + 1)
        candidate = candidates[count]
        candidate["column"], candidate["first"] = column, position
        candidate["score"], candidate["ordered_by"] = -np.inf, -1
        if is_category(ground, column):
            found = levels[: find_levels(ground.entries, position, position + node.rows, levels)]
            position += node.rows
            if len(found) > 1 and ground.multiway:
                split_multiway(ground.entries, scoring, tally, node, found, candidate)
            elif len(found) > 1:
                split_in_two(ground, scoring, tally, node, found, spare, candidate)
            # Peeling many levels off one by one, each for nothing, would take quadratic time.
            if ground.safeguards and len(found) > _MANY_LEVELS and candidate["score"] <= 0:
                candidate["score"] = -np.inf
        else:
            position = _split_ordered(ground, scoring, tally, node, end, candidate)
        count += candidate["score"] > -np.inf
    return count


@inlined_kernel
def _column_of(limits: Indices, entry: int, least: int) -> int:
    """A galloping search: it is mostly the very next column, but may be a far-off word."""
    stride = 1
    while 3 * (least + stride) < len(limits) and limits[3 * (least + stride)] <= entry:
        least += stride
        stride *= 2
    while stride > 1:
        stride //= 2
        if 3 * (least + stride) < len(limits) and limits[3 * (least + stride)] <= entry:
            least += stride
    return least


@inlined_kernel
def _split_ordered(
    ground: Ground, scoring: Scoring, tally: Tally, node: Totals, end: int, candidate: Record
) -> int:
    """A threshold on a number, or a word's presence. Returns where the column's entries end."""
    entries, first = ground.entries, candidate["first"]
    best, best_limit, position, gaps_end, cut_count = no_cut(node), 0, first, first, 0
    for part in range(3):
        start, limit = position, ground.limits[3 * candidate["column"] + part + 1]
        if start == end or entries[start] >= limit:
            continue
        # Gaps are tried alone, and then on each side of every threshold.
        for with_gaps in range(1 + (gaps_end > first)):
            gaps, span = (first, gaps_end if with_gaps else first), (start, end)
            best, position, cuts = sweep(scoring, tally, node, entries, gaps, span, limit, best)
            cut_count += cuts
        best_limit = limit if best.start == start else best_limit
        gaps_end = position if part == GAPS else gaps_end
    if cut_count:
        candidate["gaps_end"], bits = gaps_end, 0.0
        if ground.safeguards:
            # A cut is named partly among the node's cuts, and partly by its place among all the
            # training rows, which takes fewer bits where it has a wide margin.
            beyond = min(entries[best.end], best_limit) if best.end < end else best_limit
            margin = (beyond >> ROW_BITS) - (entries[best.end - 1] >> ROW_BITS)
            bits = _MARGIN_SHARE * np.log2(len(ground.numbers) / margin)
            bits += (1 - _MARGIN_SHARE) * np.log2(cut_count)
        rate_cut(scoring, node, best, bits, candidate)
    return int(position)
