"""Finds the best split on a category column. Missing counts as one more category, or level."""

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.growth.candidates import record_split, set_gain
from models.decision_tree.growth.columns import ROW_BITS, ROW_MASK, copy_entries
from models.decision_tree.growth.criteria import ENTROPY_SUM, entropy_term, weighted_impurity
from models.decision_tree.growth.state import GrowerState, Record, Records, Workspace
from models.decision_tree.growth.sweep import NodeStats, move, move_back, no_split, sweep, unmoved

_NO_LIMIT = np.iinfo(np.int64).max
_LEADING_CLASSES = 4
_ALL_CLASSES = np.iinfo(np.int32).max
_CATEGORY_PENALTY = 1.5
"""Rare categories fit the training rows for free, so their description length is scaled up."""


@inlined_kernel
def find_levels(entries: Indices, start: int, end: int, levels: Records) -> int:
    """Fill in the range of each level among these entries; return how many there are."""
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
    state: GrowerState, workspace: Workspace, node: NodeStats, levels: Records, candidate: Record
) -> None:
    """ID3's split: a branch for each level."""
    entries, criterion, counters = state.entries, state.criterion, workspace.counters
    remaining, split_information = 0.0, entropy_term(criterion, node.weight)
    for level in levels:
        if level["end"] - level["start"] < node.min_rows:
            return
        sides = unmoved(node)
        for position in range(level["start"], level["end"]):
            sides = move(criterion, counters, sides, entries[position])
        move_back(criterion, counters, node, entries, level["start"], level["end"])
        remaining += weighted_impurity(criterion, sides.weight, sides.terms)
        split_information -= entropy_term(criterion, sides.weight)
    bits = _CATEGORY_PENALTY * (len(levels) - 2) * np.log2(max(node.class_count, 2))
    set_gain(node, remaining, bits, candidate)
    candidate["split_information"] = split_information


@inner_kernel
def split_binary(
    state: GrowerState, workspace: Workspace, node: NodeStats, levels: Records, candidate: Record
) -> None:
    """Try each level against the rest, then each prefix of a few orderings of the levels."""
    entries, criterion, counters = state.entries, state.criterion, workspace.counters
    scratch, first, level_count = workspace.scratch, candidate["first"], len(levels)
    no_missing, cut = (first, first), no_split(node)
    for level in levels[: level_count if level_count > 2 else 1]:
        span = level["start"], level["end"]
        cut, _, _ = sweep(criterion, counters, node, entries, no_missing, span, _NO_LIMIT, cut)
    if cut.cost < np.inf:
        record_split(criterion, node, cut, _CATEGORY_PENALTY * np.log2(level_count - 1), candidate)
    if criterion.kind == ENTROPY_SUM or level_count <= 3:
        return
    span = 0, node.rows
    for rank in range(1 if node.class_count <= 2 else min(node.class_count, _LEADING_CLASSES + 1)):
        label = _ALL_CLASSES
        if rank < min(node.class_count, _LEADING_CLASSES):
            label = _nth_commonest(workspace, node, criterion.class_weights, rank)
        order_levels(workspace, entries, levels, label)
        cut, _, _ = sweep(
            criterion, counters, node, scratch, no_missing, span, _NO_LIMIT, no_split(node)
        )
        bits = _bits_of_subset(scratch[cut.start : cut.end], level_count)
        # Pruning cannot tell that a lucky subset was lucky, so its gain must cover its penalty.
        score = node.weighted_impurity - cut.cost - bits * node.gain_per_bit
        if score > max(candidate["score"] + node.tolerance, -node.tolerance):
            record_split(criterion, node, cut, bits, candidate)
            candidate["ordered_by"] = label


@inlined_kernel
def _bits_of_subset(entries: Indices, level_count: int) -> float:
    """The penalty for naming the levels of these entries among all the node's levels."""
    inside = 1
    for position in range(1, len(entries)):
        inside += entries[position] >> ROW_BITS != entries[position - 1] >> ROW_BITS
    outside = level_count - inside
    bits = inside * np.log2(level_count / inside) + outside * np.log2(level_count / outside)
    return float(_CATEGORY_PENALTY * bits)


@inlined_kernel
def _nth_commonest(workspace: Workspace, node: NodeStats, weights: Floats, rank: int) -> int:
    """The class of this rank by weight: a step of a selection sort, so ask for ranks in order."""
    present, totals = workspace.counters.present, workspace.counters.totals
    for place in range(rank + 1, node.class_count):
        held, other = present[rank], present[place]
        lead = totals[other] * weights[other] - totals[held] * weights[held]
        if lead > 0 or (lead == 0 and other < held):
            present[rank], present[place] = other, held
    return int(present[rank])


@inner_kernel
def order_levels(workspace: Workspace, entries: Indices, levels: Records, label: int) -> None:
    """Copy the levels' entries to `workspace.scratch`, ordered by class `label`'s share in them.

    With two classes, the best of all subsets is then a prefix (Breiman and others, CART).
    `_ALL_CLASSES` orders by the mean label instead, which brings levels of one class together.
    A regression orders by the mean target, and its best subset is a prefix too.
    """
    labels, residuals = workspace.counters.labels, workspace.counters.residuals
    for level in levels:
        total = 0.0
        for entry in entries[level["start"] : level["end"]]:
            own = residuals[entry & ROW_MASK] if len(residuals) else labels[entry & ROW_MASK]
            total += own if label == _ALL_CLASSES else own == label
        level["key"] = total / (level["end"] - level["start"])
    _order_by_key(levels)
    target = 0
    for place in range(len(levels)):
        level = levels[levels[place]["order"]]
        copy_entries(entries[level["start"] : level["end"]], workspace.scratch[target:])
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
