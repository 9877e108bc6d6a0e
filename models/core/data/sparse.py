"""A compressed sparse row (CSR) matrix, as a tuple of arrays that kernels can take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask


class Sparse(NamedTuple):
    """Row i holds `values[starts[i]:starts[i + 1]]` at those `columns`, which ascend."""

    starts: Indices
    columns: Codes
    values: Floats


def empty_sparse(row_count: int) -> Sparse:
    return Sparse(np.zeros(row_count + 1, np.int64), np.empty(0, np.int32), np.empty(0))


def row_of_each_value(sparse: Sparse) -> Indices:
    return np.repeat(np.arange(len(sparse.starts) - 1), np.diff(sparse.starts))


def take_rows(sparse: Sparse, rows: Indices) -> Sparse:
    if not len(sparse.values):
        if len(rows) >= len(sparse.starts):
            return empty_sparse(len(rows))
        return sparse._replace(starts=sparse.starts[: len(rows) + 1])  # All zeros, so shared.
    lengths = sparse.starts[rows + 1] - sparse.starts[rows]
    starts = np.concatenate(([0], np.cumsum(lengths)))
    taken = np.repeat(sparse.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
    return Sparse(starts, sparse.columns[taken], sparse.values[taken])


def keep_columns(sparse: Sparse, kept: Mask) -> Sparse:
    """Drop the other columns, and number the kept ones from 0."""
    if kept.all():
        return sparse
    stays = kept[sparse.columns]
    starts = np.concatenate(([0], np.cumsum(stays)))[sparse.starts]
    renumbered = np.cumsum(kept, dtype=np.int32) - 1
    return Sparse(starts, renumbered[sparse.columns[stays]], sparse.values[stays])


def stacked(blocks: Sequence[Sparse]) -> Sparse:
    """The blocks stacked vertically."""
    if len(blocks) == 1:
        return blocks[0]
    starts, columns, values = zip(*blocks, strict=True)
    lengths = np.concatenate([[0], *map(np.diff, starts)])
    return Sparse(np.cumsum(lengths), np.concatenate(columns), np.concatenate(values))


def side_by_side(blocks: Sequence[Sparse], first_columns: Sequence[int]) -> Sparse:
    """The blocks stacked horizontally, each starting at its one of `first_columns`."""
    if len(blocks) == 1:
        return blocks[0]
    order = np.argsort(np.concatenate([row_of_each_value(b) for b in blocks]), kind="stable")
    columns = [block.columns + first for block, first in zip(blocks, first_columns, strict=False)]
    return Sparse(
        np.sum([block.starts for block in blocks], axis=0),
        np.concatenate(columns)[order],
        np.concatenate([block.values for block in blocks])[order],
    )
