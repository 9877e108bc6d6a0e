"""Identical rows of one class, which are searched as one row."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Indices
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks, parallel_map
from models.core.data.encoding import Rows
from models.knn.distance import Ruler

Bits = NDArray[np.uint64]

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_HASH_BITS = 31
_CHUNK_CELLS = 1 << 18
_ROWS_PER_SHARE = 1 << 16
_MOST_SHARE_BITS = 4


class Copies(NamedTuple):
    """Each is as long as the training rows."""

    counts: Codes
    """How many rows a first copy stands for; 0 for the later ones."""
    firsts: Codes
    followers: Codes
    """The next copy, or -1."""

    def of(self, row: int) -> Iterator[int]:
        """A first copy and the later ones, ascending."""
        while row >= 0:
            yield row
            row = int(self.followers[row])


def no_copies(row_count: int) -> Copies:
    rows = np.arange(row_count, dtype=np.int32)
    return Copies(np.ones_like(rows), rows, np.full_like(rows, -1))


def find_copies(ruler: Ruler, points: Rows, labels: Codes) -> Copies:
    """Columns of no weight do not tell rows apart."""
    weights = np.concatenate((ruler.factors, ruler.mismatches))
    salts = np.random.default_rng(0).integers(2**63, size=len(weights), dtype=np.uint64) * 2 + 1
    salts[weights == 0] = 0
    copies = no_copies(points.size)
    cells, hashes = (points, points.numbers.view(np.uint64), labels, salts), np.empty_like(labels)
    map_chunks(partial(_hash, *cells, hashes), points.size, 1 + _CHUNK_CELLS // (len(salts) + 1))
    # Copies share a hash, so each range of hashes is linked apart, in a table that fits the cache.
    share_bits = min((points.size // _ROWS_PER_SHARE).bit_length(), _MOST_SHARE_BITS)
    shares = (hashes >> (_HASH_BITS - share_bits)).astype(np.uint8)

    def link(share: int) -> None:
        rows = np.flatnonzero(shares == share)
        _link(*cells, hashes, rows, np.full(4 << len(rows).bit_length(), -1, np.int32), copies)

    parallel_map(link, range(1 << share_bits))
    return copies


@borrowing_kernel
def _hash(
    points: Rows, bits: Bits, labels: Codes, salts: Bits, hashes: Codes, start: int, end: int
) -> None:
    for row in range(start, end):
        total = np.uint64(labels[row])
        for column in range(bits.shape[1]):
            total += (bits[row, column] ^ (bits[row, column] >> _HALF)) * salts[column]
        for column in range(points.categories.shape[1]):
            total += np.uint64(points.categories[row, column] + 1) * salts[bits.shape[1] + column]
        for word in range(points.words.starts[row], points.words.starts[row + 1]):
            total = (total + np.uint64(points.words.columns[word])) * _MIX
        hashes[row] = (total ^ (total >> _HALF)) * _MIX >> np.uint64(64 - _HASH_BITS)


@inlined_kernel
def _same(points: Rows, bits: Bits, salts: Bits, row: int, other: int) -> bool:
    words = points.words
    one, two = words.starts[row], words.starts[other]
    same = words.starts[row + 1] - one == words.starts[other + 1] - two
    for word in range(words.starts[row + 1] - one if same else 0):
        same &= words.columns[one + word] == words.columns[two + word]
        same &= words.values[one + word] == words.values[two + word]
    for column in range(bits.shape[1]):
        same &= (bits[row, column] == bits[other, column]) | (salts[column] == 0)
    for column in range(points.categories.shape[1]):
        ignored = salts[bits.shape[1] + column] == 0
        same &= (points.categories[row, column] == points.categories[other, column]) | ignored
    return bool(same)


@borrowing_kernel
def _link(
    points: Rows,
    bits: Bits,
    labels: Codes,
    salts: Bits,
    hashes: Codes,
    rows: Indices,
    slots: Codes,
    copies: Copies,
) -> None:
    """`slots` is an open-addressed table that holds the latest copy of each distinct row."""
    for row in rows:
        slot = hashes[row] & (len(slots) - 1)
        while slots[slot] >= 0:
            other = slots[slot]
            alike = hashes[other] == hashes[row] and labels[other] == labels[row]
            if alike and _same(points, bits, salts, row, other):
                copies.followers[other] = row
                copies.firsts[row] = copies.firsts[other]
                copies.counts[copies.firsts[row]] += 1
                copies.counts[row] = 0
                break
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = row
