"""The data that the growth kernels share. Entries and places are described in `columns`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.decision_tree.growth.criteria import Criterion
from models.decision_tree.growth.sweep import Counters

Records = NDArray[Any]
Record = Any
"""One element of `Records`; writing to its fields writes to the array."""

_ROW_RANGE = [("depth", "i4"), ("first_row", "i4"), ("row_count", "i4")]
_SPLIT = [("column", "i4"), ("branch_count", "i4"), ("missing_branch", "i4"), ("threshold", "f8")]
PENDING = np.dtype([*_ROW_RANGE, ("start", "i8"), ("end", "i8")], align=True)
"""A node that has yet to be grown, with the range of its entries."""
GROWN = np.dtype(_ROW_RANGE + _SPLIT)
LEVEL = np.dtype([("key", "f8"), ("start", "i8"), ("end", "i8"), ("order", "i8")])
"""One category's entries in the current node."""
CANDIDATE = np.dtype(
    [
        ("column", "i8"),
        ("gain", "f8"),  # The weighted impurity that the split removes.
        ("score", "f8"),  # The gain less any penalty; higher is better.
        ("split_information", "f8"),  # Gain ratio's divisor, times the node's weight.
        ("first", "i8"),  # The column's first entry in the node. Missing values come first.
        ("missing_end", "i8"),
        ("start", "i8"),  # These three are the `SplitPoint`'s.
        ("end", "i8"),
        ("with_missing", "i8"),
        ("ordered_by", "i8"),  # The label given to `order_levels`; -1 if it was not used.
    ]
)


class GrowerState(NamedTuple):
    """What all threads share. The first four fields are those of `SortedColumns`."""

    rows: Codes
    entries: Indices
    limits: Indices
    entry_counts: Codes
    branches: Codes
    """By place, the branch that the row takes at the current split."""
    numbers: Floats
    targets: Floats
    """`Training.values`."""
    features: Indices
    """Each column's feature."""
    root_bonuses: Floats
    """The bits added to each column's score, for how well it could split the root."""
    criterion: Criterion
    first_word: int
    multiway: bool
    safeguards: bool
    min_rows: int
    max_depth: int


class Workspace(NamedTuple):
    """One thread's buffers."""

    counters: Counters
    levels: Records
    candidates: Records
    grown: Records
    scratch: Indices
