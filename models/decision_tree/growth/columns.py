"""Sorts every column once (presorting, as in SLIQ), into one array that growth only partitions.

An *entry* is one cell: `bin << ROW_BITS | place`. Its *place* is its row's position in
`SortedColumns.rows`. Equal values share a bin, and bins ascend through the array. A node owns one
range of places and one of entries. Columns (numbers, then categories, then words) have three parts:

- the missing values;
- the values below the commonest one, ascending (for a category: all of them);
- the values above the commonest one, descending (for a word: the rows that hold it).

The commonest value itself gets no entries, so blank pixels and absent words cost nothing.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import inlined_kernel, kernel
from models.core.compute.threads import map_chunks
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import row_of_each_value

ROW_BITS = 30
ROW_MASK = (1 << ROW_BITS) - 1
MISSING, LOWER, UPPER = range(3)

_SAMPLE_ROWS = 64
_CHUNK_CELLS = 200_000


class SortedColumns(NamedTuple):
    rows: Codes
    entries: Indices
    limits: Indices
    """`limits[3 * column + part]` is the least entry that the part could hold."""
    entry_counts: Codes
    """How many entries each training row has."""

    def of_rows(self, kept: Mask) -> "SortedColumns":
        entries = np.empty(self.entry_counts.sum(where=kept) + 1, np.int64)
        _keep_rows(self.entries, kept.cumsum(dtype=np.int32) * kept, entries)
        return self._replace(rows=self.rows[kept], entries=entries[:-1])


def feature_of_each_column(encoding: Encoding) -> Indices:
    """For each number, category and word, its feature's position in `encoding.features`."""
    position = {feature.name: place for place, feature in enumerate(encoding.features)}
    places = np.array([position[feature.name] for feature in encoding.stacked_features], np.int64)
    word_counts = [len(words) for words in encoding.vocabularies]
    return places.repeat([1] * (len(places) - len(word_counts)) + word_counts)


def sort_columns(encoding: Encoding, rows: Rows) -> SortedColumns:
    commonest = _commonest(rows.numbers)
    number_parts = np.zeros((len(commonest), 3), np.int64)
    entry_counts = (np.diff(rows.words.starts) + rows.categories.shape[1]).astype(np.int32)
    _count_entries(rows.numbers, commonest, number_parts, entry_counts)
    category_parts = [(1, count, 0) for count in encoding.level_counts]
    word_parts = np.tile([0, 0, 1], encoding.word_starts[-1])
    widths = ([0], number_parts.ravel(), np.array(category_parts, np.int64).ravel(), word_parts)
    first_bins = np.cumsum(np.concatenate(widths))

    number_end = number_parts.sum()
    category_end = number_end + rows.categories.size
    entries = np.empty(category_end + len(rows.words.columns), np.int64)
    _sort_numbers(rows.numbers, commonest, first_bins[: number_parts.size + 1], entries)
    categories = entries[number_end:category_end].reshape(rows.categories.shape[::-1])
    for column, block in enumerate(categories):
        first_level = first_bins[number_parts.size + 3 * column + LOWER]
        _sort_bins(rows.categories[:, column] + first_level, np.arange(rows.size), block)
    words = rows.words.columns + first_bins[-1 - len(word_parts)]
    _sort_bins(words, row_of_each_value(rows.words), entries[category_end:])
    return SortedColumns(
        np.arange(rows.size, dtype=np.int32), entries, first_bins << ROW_BITS, entry_counts
    )


def _commonest(numbers: Floats) -> Floats:
    """Each column's value that fills a quarter of a sample; infinity where none does."""
    sample = np.sort(numbers[:: max(1, len(numbers) // _SAMPLE_ROWS)], axis=0)
    span = max(1, len(sample) // 4)
    repeated = np.where(sample[span:] == sample[:-span], sample[span:], np.inf)
    return np.asarray(repeated.min(axis=0, initial=np.inf))


def _sort_bins(bins: Indices, rows: Indices, entries: Indices) -> None:
    np.bitwise_or(bins << ROW_BITS, rows, out=entries)
    entries.sort()


def _sort_numbers(numbers: Floats, commonest: Floats, starts: Indices, entries: Indices) -> None:
    """A number's bin is the position of the first entry with its value."""

    def sort(first: int, last: int) -> None:
        offset = starts[3 * first]
        bounds = starts[3 * first : 3 * last + 1] - offset
        block, rows = entries[offset:], np.empty(bounds[-1], np.int32)
        keys = block.view(np.float64)
        _distribute(numbers, commonest[first:last], first, bounds.copy(), keys, rows)
        for start, end in pairwise(bounds.tolist()):
            if start < end:
                part = slice(start, end)
                block[part] = _entries(keys[part], rows[part], keys[part].argsort(), offset + start)

    map_chunks(sort, len(commonest), max(8, _CHUNK_CELLS // len(numbers)))


@inlined_kernel
def moved_to(entry: int, place: int) -> int:
    return entry & ~ROW_MASK | place


@inlined_kernel
def copy_entries(source: Indices, target: Indices) -> None:
    for position in range(len(source)):
        target[position] = source[position]


@kernel
def _count_entries(numbers: Floats, commonest: Floats, by_part: Indices, by_row: Codes) -> None:
    for row in range(len(numbers)):
        for column in range(len(commonest)):
            value = numbers[row, column]
            by_part[column, MISSING] += value != value
            by_part[column, LOWER] += value < commonest[column]
            by_part[column, UPPER] += value > commonest[column]
            by_row[row] += value != commonest[column]


@kernel
def _distribute(
    numbers: Floats, commonest: Floats, first: int, cursors: Indices, keys: Floats, rows: Codes
) -> None:
    """Write each cell's sort key and row at its part's cursor, for the columns from `first` on."""
    for row in range(len(numbers)):
        for column in range(len(commonest)):
            value = numbers[row, np.uint64(first + column)]
            if value == commonest[column]:
                continue
            if value < commonest[column]:
                part, key = 3 * column + LOWER, value
            elif value > commonest[column]:
                part, key = 3 * column + UPPER, -value
            else:
                part, key = 3 * column + MISSING, 0.0
            keys[cursors[part]] = key
            rows[cursors[part]] = row
            cursors[part] += 1


@kernel
def _entries(keys: Floats, rows: Codes, order: Indices, first_bin: int) -> Indices:
    """One part's sorted entries, written over `order`."""
    previous, current_bin = np.nan, first_bin
    for position in range(len(order)):
        key = keys[order[position]]
        current_bin = current_bin if key == previous else first_bin + position
        order[position] = current_bin << ROW_BITS | rows[order[position]]
        previous = key
    return order


@kernel
def _keep_rows(entries: Indices, ranks: Codes, result: Indices) -> None:
    """`ranks` counts the kept rows from 1, and is 0 for the others."""
    count = 0
    for entry in entries:
        rank = ranks[entry & ROW_MASK]
        result[count] = moved_to(entry, rank - 1)
        count += rank > 0
