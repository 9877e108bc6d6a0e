"""Rows and centres in the scaled space, and the exact (float64) squared distances between them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse, row_of_each_value, take_rows

_CHUNK_COST = 2_000_000
SPARSE_ROUNDING = 1e-12
"""A squared distance over the sparse blocks that is this small is rounding error, and becomes 0."""


class Points(NamedTuple):
    """Scaled numbers, then one sparse block of unit length for each category and text feature."""

    dense: Floats
    sparse: Sparse
    block_starts: Indices
    """Each block's first sparse column, then the number of sparse columns."""
    first_text: int
    """Blocks from this one on are texts."""

    @property
    def size(self) -> int:
        return len(self.dense)

    @property
    def block_count(self) -> int:
        return len(self.block_starts) - 1

    @property
    def distance_cost(self) -> int:
        """The rough cost of one distance, in multiplications: a row's values, plus overhead."""
        return int(self.dense.shape[1]) + len(self.sparse.values) // max(self.size, 1) + 8

    def take(self, rows: Indices) -> "Points":
        return self._replace(dense=self.dense[rows], sparse=take_rows(self.sparse, rows))

    def chunk_rows(self, centre_count: int) -> int:
        """Rows in one thread's chunk, if each is compared with that many centres."""
        min_rows = min(max(_CHUNK_COST // (self.distance_cost * centre_count), 256), 32_768)
        parts = 1 << (self.size // (2 * min_rows)).bit_length()
        return -(-self.size // parts)

    def as_centres(self, rows: Indices) -> "Centres":
        taken = take_rows(self.sparse, rows)
        sparse = np.zeros((self.block_starts[-1], len(rows)))
        if self.block_count:
            sparse[taken.columns, row_of_each_value(taken)] = taken.values
        return Centres.of(self.dense[rows], sparse, self.block_count)


class Centres(NamedTuple):
    dense: Floats
    """(centres, numbers)"""
    sparse: Floats
    """(sparse columns, centres), so that one word's weights lie together."""
    norm_terms: Floats
    """(centres,): |x|² + |c|² over the sparse blocks, where |x - c|² = |x|² + |c|² - 2 x·c."""

    @staticmethod
    def of(dense: Floats, sparse: Floats, block_count: int) -> "Centres":
        return Centres(dense, sparse, np.einsum("ij,ij->j", sparse, sparse) + block_count)

    @property
    def size(self) -> int:
        return len(self.dense)

    def take(self, kept: Indices) -> "Centres":
        return Centres(self.dense[kept], self.sparse.take(kept, axis=1), self.norm_terms[kept])

    def joined(self, more: "Centres") -> "Centres":
        return Centres(
            np.concatenate((self.dense, more.dense)),
            np.concatenate((self.sparse, more.sparse), axis=1),
            np.concatenate((self.norm_terms, more.norm_terms)),
        )


@reordering_kernel
def row_sq_distances(
    dense: Floats, sparse: Sparse, row: int, centres: Centres, out: Floats
) -> None:
    """Writes the row's squared distance to every centre into `out`, (centres,)."""
    for centre in range(len(out)):
        out[centre] = centres.norm_terms[centre]
    for entry in range(sparse.starts[row], sparse.starts[row + 1]):
        column, twice = sparse.columns[entry], 2 * sparse.values[entry]
        for centre in range(len(out)):
            out[centre] -= twice * centres.sparse[column, centre]
    for centre in range(len(out)):
        square = out[centre] if out[centre] > SPARSE_ROUNDING else 0.0
        for column in range(dense.shape[1]):
            square += (dense[row, column] - centres.dense[centre, column]) ** 2
        out[centre] = square


@inlined_kernel
def nearest_two(sq_dists: Floats) -> tuple[int, float, float]:
    """The index of the smallest value (the first on a tie), that value, and the next smallest."""
    nearest, least, second = 0, np.inf, np.inf
    for centre in range(len(sq_dists)):
        square = sq_dists[centre]
        nearest = centre if square < least else nearest
        second = min(second, max(least, square))
        least = min(least, square)
    return nearest, least, second


@borrowing_kernel
def _all_sq_distances(
    dense: Floats, sparse: Sparse, centres: Centres, out: Floats, start: int, end: int
) -> None:
    for row in range(start, end):
        row_sq_distances(dense, sparse, row, centres, out[row])


@reordering_kernel
def _own_sq_distances(
    dense: Floats,
    sparse: Sparse,
    centres: Centres,
    labels: Codes,
    out: Floats,
    start: int,
    end: int,
) -> None:
    for row in range(start, end):
        own = labels[row]
        square = centres.norm_terms[own]
        for entry in range(sparse.starts[row], sparse.starts[row + 1]):
            square -= 2 * sparse.values[entry] * centres.sparse[sparse.columns[entry], own]
        square = square if square > SPARSE_ROUNDING else 0.0
        for column in range(dense.shape[1]):
            square += (dense[row, column] - centres.dense[own, column]) ** 2
        out[row] = square


def all_sq_distances(points: Points, centres: Centres) -> Floats:
    """Squared distances, (rows, centres)."""
    out = np.empty((points.size, centres.size))
    work = partial(_all_sq_distances, points.dense, points.sparse, centres, out)
    map_chunks(work, points.size, points.chunk_rows(centres.size))
    return out


def own_sq_distances(points: Points, centres: Centres, labels: Codes) -> Floats:
    """Each row's squared distance to its own centre."""
    out = np.empty(points.size)
    work = partial(_own_sq_distances, points.dense, points.sparse, centres, labels, out)
    map_chunks(work, points.size, points.chunk_rows(1))
    return out
