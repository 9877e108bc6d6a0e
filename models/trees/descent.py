"""Takes many rows down their trees a level at a time, as far as the simple splits lead.

A walk of one row waits for each node to load, and mispredicts half of its branches. Here the waits
overlap, and the branch is found by arithmetic: each step reads both a number and a category, and
the one that the node does not test adds 0. The masks for that are stored with the node, because
the compiler would turn a condition back into a jump.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.data.sparse import row_of_each_value
from models.trees.nodes import TreeNodes

StepRecords = NDArray[Any]
Lanes = NDArray[np.uint32]

_BITSET_SIZE = 64
_STEP = np.dtype(
    [
        ("threshold", "f8"),  # Infinite unless a number is tested.
        ("bitset", "i8"),  # The branch of each of the first categories; 0 unless they are tested.
        ("number", "u4"),
        ("category", "u4"),
        ("jump", "i4"),  # From the node to its first child; 0 where rows stop.
        ("missing_jump", "i4"),  # To the child that takes missing values; 0 if they are blended.
        ("outside_bitset", "i4"),  # Masks the codes that the bitset cannot answer for.
    ]
)


def steps_of(nodes: TreeNodes) -> StepRecords:
    """Rows stop at leaves, and at splits that test a word, are multiway or list no category."""
    categories = nodes.columns - nodes.first_category
    tests_number = (nodes.columns >= 0) & (categories < 0)
    tests_subset = (np.diff(nodes.routes.starts) > 0) & (not nodes.multiway)
    steps = np.empty(len(nodes), _STEP)
    steps["threshold"] = np.where(tests_number, nodes.thresholds, np.inf)
    steps["number"], steps["category"] = nodes.columns * tests_number, categories * tests_subset
    jumps = (nodes.first_children - np.arange(len(nodes))) * (tests_number | tests_subset)
    steps["jump"], missing = jumps, nodes.missing_branches
    steps["missing_jump"] = (jumps + missing) * ((jumps > 0) & (missing >= 0))
    steps["bitset"], steps["outside_bitset"] = -1 * tests_subset, -_BITSET_SIZE * tests_subset
    zeros = (nodes.routes.columns < _BITSET_SIZE) & (nodes.routes.values == 0)
    bits = np.int64(1) << nodes.routes.columns[zeros]
    np.bitwise_and.at(steps["bitset"], row_of_each_value(nodes.routes)[zeros], ~bits)
    return steps


def stopping_at(steps: StepRecords, leaves: Mask) -> StepRecords:
    """A copy in which rows also stop at these nodes."""
    # They get the step of the last node, which is always a leaf.
    return steps.take(np.where(leaves, -1, np.arange(len(steps))))


@borrowing_kernel
def descend(
    steps: StepRecords, numbers: Floats, categories: Codes, lanes: Lanes, count: int
) -> None:
    """Moves each of the first `count` lanes on to the node where it stops.

    `lanes` is (4, lanes): each one's row, its node, and two rows of working space.
    """
    rows, reached, moving, moved = lanes[0], lanes[1], lanes[2], lanes[3]
    for lane in range(count):
        moving[lane] = lane
    left = np.uint64(count)
    while left:
        before, left = left, np.uint64(0)
        for place in range(before):
            lane = moving[place]
            jump = _jump(steps[reached[lane]], numbers[rows[lane]], categories[rows[lane]])
            reached[lane] += jump
            moved[place] = jump != 0
        # Dropping the lanes that stopped is a pass of its own, so that no step waits for another.
        for place in range(before):
            moving[left] = moving[place]
            left += np.uint64(moved[place])


@inlined_kernel
def _jump(step: Any, numbers: Floats, categories: Codes) -> int:
    """From a node to the row's child; 0 if the row would be blended, or the step cannot tell."""
    jump = int(step["jump"])
    if len(numbers):
        value = numbers[step["number"]]
        if value != value and step["threshold"] < np.inf:
            return int(step["missing_jump"])
        jump += value > step["threshold"]
    if len(categories):
        code = categories[step["category"]]
        if code & step["outside_bitset"]:
            return int(step["missing_jump"] if code < 0 else 0)
        jump += step["bitset"] >> (code & _BITSET_SIZE - 1) & 1
    return jump
