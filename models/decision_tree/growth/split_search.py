"""Goes through a node's entries column by column, and finds each column's best split."""

import numpy as np

from models.core.arrays import Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.growth.candidates import record_split
from models.decision_tree.growth.categories import find_levels, split_binary, split_multiway
from models.decision_tree.growth.columns import MISSING, ROW_BITS
from models.decision_tree.growth.state import GrowerState, Record, Workspace
from models.decision_tree.growth.sweep import NodeStats, no_split, sweep

_MANY_LEVELS = 32
_MARGIN_SHARE = 0.3


@inner_kernel
def find_splits(
    state: GrowerState, workspace: Workspace, node: NodeStats, start: int, end: int
) -> int:
    """Fill in a candidate for each column that can split the node; return how many."""
    levels, position, count, column = workspace.levels, start, 0, -1
    while position < end:
        column = _column_of(state.limits, state.entries[position], column + 1)
        candidate = workspace.candidates[count]
        candidate["column"], candidate["first"] = column, position
        candidate["score"], candidate["ordered_by"] = -np.inf, -1
        if state.numbers.shape[1] <= column < state.first_word:
            found = levels[: find_levels(state.entries, position, position + node.rows, levels)]
            position += node.rows
            if len(found) > 1 and state.multiway:
                split_multiway(state, workspace, node, found, candidate)
            elif len(found) > 1:
                split_binary(state, workspace, node, found, candidate)
            # Peeling many levels off one by one, each for no gain, would take quadratic time.
            if state.safeguards and len(found) > _MANY_LEVELS and candidate["score"] <= 0:
                candidate["score"] = -np.inf
        else:
            position = _split_ordered(state, workspace, node, end, candidate)
        count += candidate["score"] > -np.inf
    return count


@inlined_kernel
def _column_of(limits: Indices, entry: int, least: int) -> int:
    """An entry's column, by galloping search: it is mostly `least`, but may be a far-off word."""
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
    state: GrowerState, workspace: Workspace, node: NodeStats, end: int, candidate: Record
) -> int:
    """A threshold on a number, or a word's presence. Returns where the column's entries end."""
    entries, criterion, counters = state.entries, state.criterion, workspace.counters
    first = position = missing_end = candidate["first"]
    best, best_limit, cut_count = no_split(node), 0, 0
    for part in range(3):
        start, limit = position, state.limits[3 * candidate["column"] + part + 1]
        if start == end or entries[start] >= limit:
            continue
        # Missing values are tried alone, and then on each side of every threshold.
        for with_missing in range(1 + (missing_end > first)):
            missing, span = (first, missing_end if with_missing else first), (start, end)
            best, position, cuts = sweep(
                criterion, counters, node, entries, missing, span, limit, best
            )
            cut_count += cuts
        best_limit = limit if best.start == start else best_limit
        missing_end = position if part == MISSING else missing_end
    if cut_count:
        candidate["missing_end"], bits = missing_end, 0.0
        if state.safeguards:
            # The penalty mixes the bits to pick this threshold among the node's, and the bits to
            # place it among all the training rows, which are fewer where its margin is wide.
            beyond = min(entries[best.end], best_limit) if best.end < end else best_limit
            margin = (beyond >> ROW_BITS) - (entries[best.end - 1] >> ROW_BITS)
            bits = _MARGIN_SHARE * np.log2(len(state.numbers) / margin)
            bits += (1 - _MARGIN_SHARE) * np.log2(cut_count)
        record_split(criterion, node, best, bits, candidate)
    return int(position)
