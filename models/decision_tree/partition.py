"""Carries out a chosen split: deals a node's rows and entries out to its children."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import inlined_kernel, inner_kernel
from models.decision_tree.candidates import Ground, is_category, spare_range
from models.decision_tree.categories import arrange, find_levels
from models.decision_tree.columns import LOWER, ROW_MASK, UPPER, copy_entries
from models.decision_tree.sweep import Record, Records, Tally

GROWN = np.dtype(
    [
        ("depth", "i4"),
        ("first_row", "i4"),
        ("row_count", "i4"),
        ("column", "i4"),
        ("branch_count", "i4"),
        ("gap_branch", "i4"),
        ("threshold", "f8"),
    ]
)
OPEN = np.dtype(
    [("depth", "i4"), ("first_row", "i4"), ("row_count", "i4"), ("start", "i8"), ("end", "i8")],
    align=True,
)
"""A node that has yet to be grown, with the range of its entries."""

ANY_NUMBER = float(np.finfo(np.float64).max)
"""The threshold of a split that asks only whether a number is missing."""


@inner_kernel
def assign_branches(
    ground: Ground,
    tally: Tally,
    rows: Codes,
    candidate: Record,
    levels: Records,
    spare: Indices,
    branches: Codes,
    node: Record,
) -> None:
    """Give each row its branch, and describe the split in `node`."""
    entries, column, first = ground.entries, candidate["column"], candidate["first"]
    start, end, ordered_by = candidate["start"], candidate["end"], candidate["ordered_by"]
    limits = ground.limits[3 * column :]
    has_gaps = entries[first] < limits[LOWER]
    node["column"], node["branch_count"] = column, 2
    if is_category(ground, column):
        levels = levels[: find_levels(entries, first, first + len(rows), levels)]
        if ground.multiway:
            node["branch_count"] = len(levels)
            for place in range(len(levels)):
                branch = (place - has_gaps) % len(levels)  # Gaps take the last.
                _assign(entries, levels[place]["start"], levels[place]["end"], branch, branches)
        else:
            if ordered_by >= 0:
                arrange(tally, entries, levels, ordered_by, spare)
            # The first branch lists its categories: a single one, or those with fewer rows.
            branch = int(ordered_by >= 0 and 2 * (end - start) > len(rows))
            source = spare if ordered_by >= 0 else entries
            _assign_cut(source, rows, start, end, branch, branches)
    else:
        # The first branch takes the lower values; gaps that stand alone take the second.
        branch = 0 if limits[LOWER] <= entries[start] < limits[UPPER] else 1
        _assign_cut(entries, rows, start, end, branch, branches)
        if candidate["with_gaps"]:
            _assign(entries, first, candidate["gaps_end"], branch, branches)
        if column < ground.first_word:
            node["threshold"] = _threshold(ground.numbers[:, column], rows, branches)
    node["gap_branch"] = branches[entries[first] & ROW_MASK] if has_gaps else -1


@inlined_kernel
def _assign(entries: Indices, start: int, end: int, branch: int, branches: Codes) -> None:
    for position in range(start, end):
        branches[entries[position] & ROW_MASK] = branch


@inlined_kernel
def _assign_cut(
    entries: Indices, rows: Codes, start: int, end: int, branch: int, branches: Codes
) -> None:
    for row in rows:
        branches[row] = 1 - branch
    _assign(entries, start, end, branch, branches)


@inlined_kernel
def _threshold(values: Floats, rows: Codes, branches: Codes) -> float:
    below, above = -ANY_NUMBER, np.inf
    for row in rows:
        value = values[row]
        below = value if (branches[row] == 0) & (value > below) else below
        above = value if (branches[row] == 1) & (value < above) else above
    if above == np.inf:
        return ANY_NUMBER
    middle = below / 2 + above / 2
    # Between adjacent floats the middle rounds to one of them.
    return middle if below <= middle < above else below


@inner_kernel
def partition(
    ground: Ground, parent: Record, span: tuple[int, int], branches: Codes, children: Records
) -> None:
    """Fill in the children, keeping the order of rows and entries within each."""
    rows, spare_rows, entries, spare = (
        ground.rows,
        ground.spare_rows,
        ground.entries,
        ground.spare[spare_range(ground, span)],
    )
    first_row, (start, end) = parent["first_row"], span
    for branch in range(len(children)):
        child = children[branch]
        child["depth"], child["row_count"], child["end"] = parent["depth"] + 1, 0, 0
    # A child's `end` first counts its entries, and then follows them as they arrive.
    for place in range(first_row, first_row + parent["row_count"]):
        row = spare_rows[place] = rows[place]
        children[branches[row]]["row_count"] += 1
        children[branches[row]]["end"] += ground.entry_counts[row]
    longest = 0
    for branch in range(len(children)):
        longest = branch if children[branch]["end"] > children[longest]["end"] else longest
    # The child with the most entries comes first, so that the fewest have to be set aside.
    kept = children[longest]["end"]
    next_entry, aside = start + kept, spare[: end - start - kept]
    for branch in range(len(children)):
        child = children[branch]
        child["start"] = start if branch == longest else next_entry
        next_entry += 0 if branch == longest else child["end"]
        child["end"] = child["start"]
        first_row += child["row_count"]
        child["first_row"] = first_row
    for place in range(first_row - 1, parent["first_row"] - 1, -1):
        child = children[branches[spare_rows[place]]]
        child["first_row"] -= 1
        rows[child["first_row"]] = spare_rows[place]

    _set_aside(entries[start:end], aside, branches, longest)
    children[longest]["end"] += kept
    if len(children) == 2:
        copy_entries(aside, entries[start + kept : end])
        children[1 - longest]["end"] = end
        return
    for entry in aside:
        child = children[branches[entry & ROW_MASK]]
        entries[child["end"]] = entry
        child["end"] += 1


@inlined_kernel
def _set_aside(entries: Indices, aside: Indices, branches: Codes, staying: int) -> None:
    """Close up one branch's entries and move the others to `aside`, with no jump to mispredict."""
    last = len(entries)
    while last and branches[entries[last - 1] & ROW_MASK] == staying:
        last -= 1
    # Past the last entry that leaves, a write to `aside` would reach another thread's.
    kept = np.uint64(0)
    for position in range(last):
        entry = entries[position]
        entries[kept] = aside[np.uint64(position) - kept] = entry
        kept += np.uint64(branches[entry & ROW_MASK] == staying)
    copy_entries(entries[last:], entries[last - len(aside) :])
