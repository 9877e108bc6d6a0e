"""What the growing kernels read, and the arrays that they work in.

A row's gradient and hessian are integers packed in one int64, the gradient in its upper half. So a
histogram's cell costs one addition, and a sum does not depend on the order of its rows.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats, Indices
from models.core.compute.kernel import inlined_kernel
from models.trees.bins import Bytes
from models.trees.scan import BLOCK_ROWS

RowNumbers = NDArray[np.uint32]

HISTOGRAM_STRIDE = 264
"""A little over the 256 bins, so that the columns' first bins do not compete for one cache set."""

SWEEP = np.dtype(
    [(name, "i4") for name in ("column", "has_missing", "missing_branch", "start", "end")]
)
"""One pass over a column's bins, with missing values on one side. Its cuts, which lie above bins
1, 2 and so on, are numbered `start:end` among those of all the sweeps."""

GROWING_NODE = np.dtype(
    [(name, "i8") for name in ("start", "end", "total", "slot", "gain", "sweep", "cut")]
)
"""A node's range in `Workspace.rows`, their packed sum, its row of `left_sums`, its best split.
Only the order of gains has a meaning; 0 is a leaf with no split, and -1 a node that was split."""


class BinnedRows(NamedTuple):
    """A bag's rows: first those that it learns from, then those that it holds out."""

    by_column: Bytes
    """(columns, all the rows)."""
    by_row: Bytes
    """(rows learnt from, columns)."""
    sweeps: NDArray[Any]

    @classmethod
    def of(cls, by_column: Bytes, kept_count: int) -> Self:
        kept, sweeps, end = by_column[:, :kept_count], [], 0
        for column, (low, high) in enumerate(zip(kept.min(1), kept.max(1).tolist(), strict=True)):
            for missing_branch in range(2 if low == 0 else 1):
                if (cut_count := high - 1 + missing_branch) > 0:
                    sweeps.append((column, low == 0, missing_branch, end, end := end + cut_count))
        return cls(by_column, np.ascontiguousarray(kept.T), np.array(sweeps, SWEEP))


class GrowthRules(NamedTuple):
    leaves: int
    learning_rate: float
    min_rows_leaf: int
    l2: float
    row_share: float
    column_share: float
    random_cuts: bool
    classifies: bool


class Workspace(NamedTuple):
    totals: Floats
    """For each row learnt from, the softmax's denominator as the round began."""
    estimates: Floats
    """One output's probabilities, or a regression's values."""
    gradients: Indices
    rows: RowNumbers
    """The rows drawn for this tree, with each leaf's together. With `spare_rows`, they take over
    the memory of `estimates`, which has served once the gradients are packed."""
    spare_rows: RowNumbers
    histogram: Indices
    """`HISTOGRAM_STRIDE` cells for each column, all zeros between uses."""
    left_sums: Indices
    """(leaves, cuts): the packed sum of a leaf's rows that each cut would send to branch 0."""
    growing: NDArray[Any]
    reached: NDArray[np.uint16]
    least_shared_rows: int = 2**62
    shared_histogram: int = 0
    """The address of a function that fills `histogram` for a range of `rows`, if that long."""

    @classmethod
    def of(cls, data: BinnedRows, output_count: int, leaves: int) -> Self:
        size, width = data.by_row.shape
        estimates = np.empty(size)
        rows, spare_rows = estimates.view(np.uint32).reshape(2, size)
        return cls(
            np.empty(size if output_count > 1 else 0),
            estimates,
            np.empty(size, np.int64),
            rows,
            spare_rows,
            np.zeros(width * HISTOGRAM_STRIDE, np.int64),
            np.empty((leaves, data.sweeps["end"].max(initial=0)), np.int64),
            np.empty(2 * leaves, GROWING_NODE),
            np.empty(BLOCK_ROWS, np.uint16),
        )


@inlined_kernel
def next_random(state: int) -> int:
    """Knuth's 64-bit linear congruential generator."""
    return state * 6364136223846793005 + 1442695040888963407


@inlined_kernel
def uniform(state: int) -> float:
    """In 0..1, from the state's upper bits."""
    return (state >> 33 & 0x7FFFFFFF) * 2.0**-31
