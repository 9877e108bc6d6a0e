"""Rounds of gradient boosting. A tree grows by splitting whichever leaf gains most."""

from typing import Any

import numpy as np

from models.boosted_trees.growth.histograms import add_to_histogram, drain_histogram, partition
from models.boosted_trees.growth.losses import fill_estimates, pack_gradients
from models.boosted_trees.growth.split_search import find_split
from models.boosted_trees.growth.state import (
    BinnedRows,
    GrowthRules,
    RowNumbers,
    Workspace,
    next_random,
    uniform,
)
from models.core.arrays import Codes, Floats, Indices
from models.core.compute.intrinsics import call_back
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.trees.scan import BinnedNodes, add_trees

_LARGEST_STEP = 5.0
"""In log odds. Newton's step has no bound where a leaf's rows are all thought certain."""


@borrowing_kernel
def boost(
    data: BinnedRows,
    rules: GrowthRules,
    work: Workspace,
    truth: Floats,
    random: int,
    scores: Floats,
    trees: tuple[BinnedNodes, Indices, Codes],
) -> int:
    """Grows a tree for each of the given outputs, adds them to `scores` (outputs, all the rows),
    and returns the generator's new state. `trees` is as in `BinnedForest`."""
    nodes, starts, outputs = trees
    count = len(scores)
    for number in range(len(outputs)):
        output = outputs[number]
        fill_estimates(scores, output, rules.classifies, work.totals, work.estimates)
        label = (output if count > 1 else 1) if rules.classifies else -1
        curvature = count / (count - 1) if count > 1 else 1.0
        units = pack_gradients(work.estimates, truth, label, curvature, work.gradients)
        size, random = _grow_tree(data, rules, work, units, random, nodes[starts[number] :])
        starts[number + 1] = starts[number] + size
        grown = outputs[number : number + 1]
        add_trees(nodes, starts[number:], grown, data.by_column, work.reached, scores)
    return random


@inlined_kernel
def _grow_tree(
    data: BinnedRows,
    rules: GrowthRules,
    work: Workspace,
    units: tuple[float, float],
    random: int,
    tree: BinnedNodes,
) -> tuple[int, int]:
    """Returns the tree's number of nodes, and the generator's new state."""
    growing, size = work.growing, 1
    count, total, random = _draw_rows(work.gradients, rules.row_share, random, work.rows)
    _begin_leaf(growing[0], 0, count, total)
    smaller, larger = 0, -1
    while size < 2 * rules.leaves - 1 and len(data.sweeps):
        # Only the smaller child's rows are read. The larger gets the rest of the parent's sums.
        growing[smaller]["slot"] = size // 2
        sums = work.left_sums[size // 2]
        start, end = growing[smaller]["start"], growing[smaller]["end"]
        if end - start >= work.least_shared_rows:
            call_back(work.shared_histogram, start, end)
        else:
            add_to_histogram(data.by_row, work.gradients, work.rows[start:end], work.histogram)
        drain_histogram(work.histogram, data.sweeps, sums)
        if larger >= 0:
            rest = work.left_sums[growing[larger]["slot"]]
            for cut in range(len(rest)):
                rest[cut] -= sums[cut]
        for leaf in growing[max(size - 2, 0) : size]:
            rows, sums = work.rows[leaf["start"] : leaf["end"]], work.left_sums[leaf["slot"]]
            if len(rows) >= 2 * rules.min_rows_leaf:
                random = find_split(data, rules, rows, sums, units[1], random, leaf)
        best = 0
        for at in range(size):
            best = at if growing[at]["gain"] > growing[best]["gain"] else best
        if growing[best]["gain"] <= 0:
            break
        smaller = _split(data, work, best, size, tree[best])
        larger, size = 2 * size + 1 - smaller, size + 2
    for at in range(size):
        leaf, node = growing[at], tree[at]
        node["weight"] = leaf["end"] - leaf["start"]
        if leaf["gain"] >= 0:
            gradient = (leaf["total"] >> 32) * units[0]
            hessian = (leaf["total"] & 0xFFFFFFFF) * units[1]
            step = -gradient / (hessian + rules.l2)
            if rules.classifies:
                step = min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
            node["column"], node["value"] = -1, rules.learning_rate * step
    return size, random


@inlined_kernel
def _draw_rows(
    gradients: Indices, share: float, random: int, rows: RowNumbers
) -> tuple[int, int, int]:
    """Returns how many were drawn, one at least; their packed sum; the generator's state."""
    count, total = 0, 0
    if share < 1:
        for row in range(len(rows)):
            random, rows[np.uint64(count)] = next_random(random), row
            is_drawn = int(uniform(random) < share)
            count, total = count + is_drawn, total + is_drawn * gradients[row]
    if count == 0:
        for row in range(len(rows)):
            rows[row], total = row, total + gradients[row]
        count = len(rows)
    return count, total, random


@inlined_kernel
def _begin_leaf(leaf: Any, start: int, end: int, total: int) -> None:
    leaf["start"], leaf["end"], leaf["total"], leaf["gain"] = start, end, total, 0


@inlined_kernel
def _split(data: BinnedRows, work: Workspace, at: int, first_child: int, node: Any) -> int:
    """Gives leaf `at` its two children, and returns the one with fewer rows."""
    parent = work.growing[at]
    sweep, sums, last = data.sweeps[parent["sweep"]], work.left_sums[parent["slot"]], parent["cut"]
    left_total = sums[last]
    while last + 1 < sweep["end"] and sums[last + 1] == left_total:
        last += 1
    # Of cuts that part the rows alike, the middle one leaves most room for new values.
    bin, missing_branch = (parent["cut"] + last) // 2 - sweep["start"] + 1, sweep["missing_branch"]
    start, end, bins = parent["start"], parent["end"], data.by_column[sweep["column"]]
    middle = start + partition(bins, bin, missing_branch, work.rows[start:end], work.spare_rows)
    is_right_larger = end - middle > middle - start
    if not sweep["has_missing"]:
        missing_branch = is_right_larger
    node["column"], node["bin"], node["missing_branch"] = sweep["column"], bin, missing_branch
    node["first_child"], node["value"], parent["gain"] = first_child, 0, -1
    _begin_leaf(work.growing[first_child], start, middle, left_total)
    _begin_leaf(work.growing[first_child + 1], middle, end, parent["total"] - left_total)
    work.growing[first_child + is_right_larger]["slot"] = parent["slot"]
    return first_child + 1 - int(is_right_larger)
