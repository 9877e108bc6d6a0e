"""Rows and centres in the scaled space, and the exact distances that have the last word."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel, reordering_kernel
from models.core.compute.threads import map_chunks
from models.core.data.sparse import Sparse, row_of_each_value, take_rows

_CHUNK_TERMS = 2_000_000
_SPARSE_ROUNDING = 1e-12
"""A squared distance this small, over the sparse blocks, is that of a text from itself."""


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
    def width(self) -> int:
        """What one distance costs, in terms: a row's values, and a few for the overhead."""
        return int(self.dense.shape[1]) + len(self.sparse.values) // max(self.size, 1) + 8

    def take(self, rows: Indices) -> "Points":
        return self._replace(dense=self.dense[rows], sparse=take_rows(self.sparse, rows))

    def chunk_rows(self, centre_count: int) -> int:
        """Cuts the rows, each to meet that many centres, into 1, 2, 4, 8… parts worth a thread."""
        worthwhile = min(max(_CHUNK_TERMS // (self.width * centre_count), 256), 32_768)
        parts = 1 << (self.size // (2 * worthwhile)).bit_length()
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
    apart: Floats
    """The squared distance, over the sparse blocks, to a row that has nothing in common."""

    @staticmethod
    def of(dense: Floats, sparse: Floats, block_count: int) -> "Centres":
        return Centres(dense, sparse, np.einsum("ij,ij->j", sparse, sparse) + block_count)

    @property
    def size(self) -> int:
        return len(self.dense)

    def take(self, kept: Indices) -> "Centres":
        return Centres(self.dense[kept], self.sparse.take(kept, axis=1), self.apart[kept])

    def joined(self, more: "Centres") -> "Centres":
        return Centres(
            np.concatenate((self.dense, more.dense)),
            np.concatenate((self.sparse, more.sparse), axis=1),
            np.concatenate((self.apart, more.apart)),
        )


@reordering_kernel
def row_squares(dense: Floats, sparse: Sparse, row: int, centres: Centres, out: Floats) -> None:
    """The row's squared distance to every centre."""
    for centre in range(len(out)):
        out[centre] = centres.apart[centre]
    for entry in range(sparse.starts[row], sparse.starts[row + 1]):
        column, twice = sparse.columns[entry], 2 * sparse.values[entry]
        for centre in range(len(out)):
            out[centre] -= twice * centres.sparse[column, centre]
    for centre in range(len(out)):
        square = out[centre] if out[centre] > _SPARSE_ROUNDING else 0.0
        for column in range(dense.shape[1]):
            square += (dense[row, column] - centres.dense[centre, column]) ** 2
        out[centre] = square


@inlined_kernel
def nearest_two(squares: Floats) -> tuple[int, float, float]:
    """The position of the least, the earliest on a tie; its value; and the next value."""
    nearest, least, second = 0, np.inf, np.inf
    for centre in range(len(squares)):
        square = squares[centre]
        nearest = centre if square < least else nearest
        second = min(second, max(least, square))
        least = min(least, square)
    return nearest, least, second


@borrowing_kernel
def _all_squares(
    dense: Floats, sparse: Sparse, start: int, end: int, centres: Centres, out: Floats
) -> None:
    for row in range(start, end):
        row_squares(dense, sparse, row, centres, out[row])


@reordering_kernel
def _own_squares(
    dense: Floats,
    sparse: Sparse,
    start: int,
    end: int,
    centres: Centres,
    labels: Codes,
    out: Floats,
) -> None:
    for row in range(start, end):
        own = labels[row]
        square = centres.apart[own]
        for entry in range(sparse.starts[row], sparse.starts[row + 1]):
            square -= 2 * sparse.values[entry] * centres.sparse[sparse.columns[entry], own]
        square = square if square > _SPARSE_ROUNDING else 0.0
        for column in range(dense.shape[1]):
            square += (dense[row, column] - centres.dense[own, column]) ** 2
        out[row] = square


def all_squares(points: Points, centres: Centres) -> Floats:
    """Squared distances, (rows, centres)."""
    out = np.empty((points.size, centres.size))
    map_chunks(
        lambda start, end: _all_squares(points.dense, points.sparse, start, end, centres, out),
        points.size,
        points.chunk_rows(centres.size),
    )
    return out


def own_squares(points: Points, centres: Centres, labels: Codes) -> Floats:
    """Each row's squared distance to its own centre."""
    out = np.empty(points.size)
    map_chunks(
        lambda start, end: _own_squares(
            points.dense, points.sparse, start, end, centres, labels, out
        ),
        points.size,
        points.chunk_rows(1),
    )
    return out
