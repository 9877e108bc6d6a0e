"""Takes a batch of rows as far down a tree as simple questions lead, a level at a time.

A walk of one row waits for each node to load, and then guesses its branch wrong half the time. Here
the rows' waits overlap, and a branch is found by arithmetic: every step reads both a number and a
category, and the one that it does not ask about adds nothing. That is spelt without conditions,
which the compiler would turn back into jumps.
"""

import numpy as np

from models.core.arrays import Codes, Floats
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.data.encoding import Encoding
from models.core.data.sparse import row_of_each_value
from models.decision_tree.sweep import Record, Records
from models.decision_tree.tree import Tree

_ROWS_ABREAST = 256
_SUBSET_BITS = 64
_STEP = np.dtype(
    [
        ("threshold", "f8"),  # Infinite unless a number is asked about.
        ("subset", "i8"),  # A bit for each category that takes the second branch.
        ("number", "u4"),
        ("category", "u4"),
        ("stray_bits", "i4"),  # A category with any of these is missing, or beyond the subset.
        ("jump", "i4"),  # How far on the first child is; 0 where rows stop.
        ("gap_jump", "i4"),
    ],
    align=True,
)


def steps_of(tree: Tree, encoding: Encoding) -> Records:
    """Rows stop at leaves, words and multiway splits, and wherever they would be blended."""
    categories = tree.columns - len(encoding.number_features)
    asks_number = (tree.columns >= 0) & (categories < 0)
    asks_subset = (categories >= 0) & (categories < len(encoding.levels)) & (not tree.multiway)
    steps = np.empty(len(tree), _STEP)
    steps["threshold"] = np.where(asks_number, tree.thresholds, np.inf)
    steps["number"], steps["category"] = tree.columns * asks_number, categories * asks_subset
    steps["subset"], steps["stray_bits"] = -1 * asks_subset, -_SUBSET_BITS * asks_subset
    listed = (tree.routes.values == 0) & (tree.routes.columns < _SUBSET_BITS)
    bits = np.int64(1) << tree.routes.columns[listed]
    np.bitwise_and.at(steps["subset"], row_of_each_value(tree.routes)[listed], ~bits)
    jumps = (tree.child_starts[:-1] - np.arange(len(tree))) * (asks_number | asks_subset)
    steps["jump"] = jumps
    steps["gap_jump"] = (jumps + tree.gap_branches) * ((jumps > 0) & (tree.gap_branches >= 0))
    return steps


@borrowing_kernel
def run_abreast(
    steps: Records, numbers: Floats, categories: Codes, stops: Codes, moving: Codes
) -> None:
    """Fill in the node where each row stops. `moving` is working space, as long as `stops`."""
    for first in range(0, len(stops), _ROWS_ABREAST):
        count = np.uint64(min(_ROWS_ABREAST, len(stops) - first))
        for place in range(np.int64(count)):
            stops[first + place], moving[place] = 0, first + place
        while count:
            before, count = count, np.uint64(0)
            for place in range(before):
                row = np.uint32(moving[place])
                jump = _jump(steps[np.uint32(stops[row])], numbers[row], categories[row])
                stops[row] += jump
                moving[count] = row
                count += np.uint64(jump != 0)


@inlined_kernel
def _jump(step: Record, numbers: Floats, categories: Codes) -> int:
    jump = int(step["jump"])
    if len(numbers):
        value = numbers[step["number"]]
        if value != value and step["threshold"] < np.inf:
            return int(step["gap_jump"])
        jump += value > step["threshold"]
    if len(categories):
        code = categories[step["category"]]
        if code & step["stray_bits"]:
            return int(step["gap_jump"] if code < 0 else 0)
        jump += step["subset"] >> (code & _SUBSET_BITS - 1) & 1
    return jump
