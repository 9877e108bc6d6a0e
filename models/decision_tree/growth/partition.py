"""Divides a node's rows among its children. `columns` defines entries and places."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import inlined_kernel, inner_kernel
from models.decision_tree.growth.categories import find_levels, order_levels
from models.decision_tree.growth.columns import (
    LOWER,
    ROW_BITS,
    ROW_MASK,
    UPPER,
    copy_entries,
    moved_to,
)
from models.decision_tree.growth.state import GrowerState, Record, Records, Workspace
from models.trees.nodes import ANY_NUMBER


@inner_kernel
def assign_branches(
    state: GrowerState, workspace: Workspace, candidate: Record, node: Record
) -> None:
    """Give each row its branch, and describe the split in `node`."""
    entries, column, first = state.entries, candidate["column"], candidate["first"]
    start, end, ordered_by = candidate["start"], candidate["end"], candidate["ordered_by"]
    limits, branches, levels = state.limits[3 * column :], state.branches, workspace.levels
    own = slice(node["first_row"], node["first_row"] + node["row_count"])
    rows = state.rows[own]
    has_missing = entries[first] < limits[LOWER]
    node["column"], node["branch_count"] = column, 2
    if state.numbers.shape[1] <= column < state.first_word:  # A category column.
        levels = levels[: find_levels(entries, first, first + len(rows), levels)]
        if state.multiway:
            node["branch_count"] = len(levels)
            for place in range(len(levels)):
                branch = (place - has_missing) % len(levels)  # Missing values take the last.
                _assign(entries, levels[place]["start"], levels[place]["end"], branch, branches)
        else:
            if ordered_by >= 0:
                order_levels(workspace, entries, levels, ordered_by)
            # The first branch lists its categories: a single one, or those with fewer rows.
            branch = int(ordered_by >= 0 and 2 * (end - start) > len(rows))
            _fill(branches[own], 1 - branch)
            _assign(workspace.scratch if ordered_by >= 0 else entries, start, end, branch, branches)
    else:
        # The first branch takes the lower values; missing values on their own take the second.
        branch = 0 if limits[LOWER] <= entries[start] < limits[UPPER] else 1
        _fill(branches[own], 1 - branch)
        _assign(entries, start, end, branch, branches)
        if candidate["with_missing"]:
            _assign(entries, first, candidate["missing_end"], branch, branches)
        if column < state.first_word:
            node["threshold"] = _threshold(state.numbers[:, column], rows, branches[own])
    node["missing_branch"] = branches[entries[first] & ROW_MASK] if has_missing else -1


@inlined_kernel
def _assign(entries: Indices, start: int, end: int, branch: int, branches: Codes) -> None:
    for position in range(start, end):
        branches[entries[position] & ROW_MASK] = branch


@inlined_kernel
def _fill(branches: Codes, branch: int) -> None:
    for place in range(len(branches)):
        branches[place] = branch


@inlined_kernel
def _threshold(values: Floats, rows: Codes, branches: Codes) -> float:
    """Halfway between the first branch's highest value and the second's lowest."""
    below, above = -ANY_NUMBER, np.inf
    for place in range(len(rows)):
        value = values[rows[place]]
        below = value if (branches[place] == 0) & (value > below) else below
        above = value if (branches[place] == 1) & (value < above) else above
    if above == np.inf:
        return ANY_NUMBER
    middle = below / 2 + above / 2
    # Between adjacent floats the middle rounds to one of them.
    return middle if below <= middle < above else below


@inner_kernel
def partition(state: GrowerState, workspace: Workspace, parent: Record, children: Records) -> None:
    """Fill in the children, keeping the order of rows and entries within each.

    A child's rows move to adjacent places, so that lookups by place stay in the CPU's cache.
    """
    rows, branches, entries = state.rows, state.branches, state.entries
    labels, scratch = workspace.counters.labels, workspace.scratch
    # All of `parent` is read first, because the first child takes its slot on the stack.
    depth, first_row, row_count = parent["depth"], parent["first_row"], parent["row_count"]
    start, end = parent["start"], parent["end"]
    for child in children:
        child["depth"], child["row_count"], child["end"] = depth + 1, 0, 0
    # A child's `end` first counts its entries, and then follows them as they arrive.
    for place in range(first_row, first_row + row_count):
        scratch[place - first_row] = np.int64(labels[place]) << ROW_BITS | rows[place]
        children[branches[place]]["row_count"] += 1
        children[branches[place]]["end"] += state.entry_counts[rows[place]]
    longest = 0
    for branch in range(len(children)):
        longest = branch if children[branch]["end"] > children[longest]["end"] else longest
    # The child with the most entries comes first, so that the fewest have to be set aside.
    next_row, kept = first_row, children[longest]["end"]
    next_entry, aside = start + kept, scratch[: end - start - kept]
    for branch in range(len(children)):
        child = children[branch]
        child["start"] = start if branch == longest else next_entry
        next_entry += 0 if branch == longest else child["end"]
        child["end"] = child["start"]
        next_row += child["row_count"]
        child["first_row"] = next_row
    new_places = branches  # Each branch is read for the last time as it is overwritten.
    for place in range(next_row - 1, first_row - 1, -1):
        child, labelled = children[branches[place]], scratch[place - first_row]
        new_places[place] = child["first_row"] = new_place = child["first_row"] - 1
        labels[new_place], rows[new_place] = labelled >> ROW_BITS, labelled & ROW_MASK

    _set_aside(entries[start:end], scratch, new_places, children[longest])
    children[longest]["end"] += kept
    if len(children) == 2:
        copy_entries(aside, entries[start + kept : end])
        children[1 - longest]["end"] = end
        return
    for branch in range(len(children)):
        _fill(branches[children[branch]["first_row"] :][: children[branch]["row_count"]], branch)
    for entry in aside:
        child = children[branches[entry & ROW_MASK]]
        entries[child["end"]] = entry
        child["end"] += 1


@inlined_kernel
def _set_aside(entries: Indices, aside: Indices, new_places: Codes, staying: Record) -> None:
    """Compact one child's entries in place and move the others to `aside`, without branching."""
    first, count, kept = staying["first_row"], np.uint64(staying["row_count"]), np.uint64(0)
    for position in range(len(entries)):
        place = new_places[entries[position] & ROW_MASK]
        entries[kept] = aside[np.uint64(position) - kept] = moved_to(entries[position], place)
        kept += np.uint64(np.uint64(place - first) < count)
