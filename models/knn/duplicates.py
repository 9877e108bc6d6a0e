"""Groups duplicate training rows, so that an index holds only the first of each group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.data.encoding import Rows
from models.core.data.hashing import row_hashes
from models.knn.space.distance import DistanceMetric

_TARGET_STRIDE = 0x9E3779B1


class Duplicates(NamedTuple):
    """Each group as a linked list. Every array is (training rows,)."""

    counts: Codes
    """The group's size at its first row; 0 at its other rows."""
    firsts: Codes
    next_rows: Codes
    """The next row of the group, or -1."""

    def of(self, row: int) -> Iterator[int]:
        """The rows of the group that starts at `row`, ascending."""
        while row >= 0:
            yield row
            row = int(self.next_rows[row])


def ungrouped(points: Rows) -> Duplicates:
    rows = np.arange(points.size, dtype=np.int32)
    return Duplicates(np.ones_like(rows), rows, np.full_like(rows, -1))


def find_duplicates(metric: DistanceMetric, points: Rows, targets: Codes) -> Duplicates:
    """Groups rows that have the same target and are equal in every column that has a weight."""
    ignored = np.concatenate((metric.factors, metric.category_weights)) == 0
    hashes, duplicates = row_hashes(points, ignored).view(np.int64), ungrouped(points)
    slots = np.full(2 << points.size.bit_length(), -1, np.int32)
    _link(points, points.numbers.view(np.int64), targets, ignored, hashes, slots, duplicates)
    return duplicates


@inlined_kernel
def _same(points: Rows, bits: Indices, ignored: Mask, row: int, other: int) -> bool:
    """Numbers are compared by their `bits`, so that one NaN equals another."""
    words = points.words
    one, two = words.starts[row], words.starts[other]
    same = words.starts[row + 1] - one == words.starts[other + 1] - two
    for word in range(words.starts[row + 1] - one if same else 0):
        same &= words.columns[one + word] == words.columns[two + word]
        same &= words.values[one + word] == words.values[two + word]
    for column in range(bits.shape[1]):
        same &= (bits[row, column] == bits[other, column]) | ignored[column]
    for column in range(points.categories.shape[1]):
        equal = points.categories[row, column] == points.categories[other, column]
        same &= equal | ignored[bits.shape[1] + column]
    return bool(same)


@borrowing_kernel
def _link(
    points: Rows,
    bits: Indices,
    targets: Codes,
    ignored: Mask,
    hashes: Indices,
    slots: Codes,
    duplicates: Duplicates,
) -> None:
    """Chains duplicates. `slots` is a hash table (linear probing) of each group's latest row."""
    for row in range(len(hashes)):
        slot = ((hashes[row] >> 24) + targets[row] * _TARGET_STRIDE) & (len(slots) - 1)
        while slots[slot] >= 0:
            other = slots[slot]
            alike = hashes[other] == hashes[row] and targets[other] == targets[row]
            if alike and _same(points, bits, ignored, row, other):
                duplicates.next_rows[other] = row
                duplicates.firsts[row] = duplicates.firsts[other]
                duplicates.counts[duplicates.firsts[row]] += 1
                duplicates.counts[row] = 0
                break
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = row
