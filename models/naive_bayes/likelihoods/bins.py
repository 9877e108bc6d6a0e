"""Supervised discretisation of numbers by Fayyad and Irani's minimum description length rule."""

import math
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import borrowing_kernel, inlined_kernel
from models.core.compute.threads import map_chunks, thread_count
from models.naive_bayes.likelihoods.categorical import CategoryCounts, starts_of
from models.naive_bayes.likelihoods.histograms import BUCKETS, bucket_edges, count_buckets

_BLOCK_VALUES = 1 << 17


class NumberBins(NamedTuple):
    edges: Floats
    """Each bin's inclusive upper edge, in the order of `categories`. A column's last is unused."""
    categories: CategoryCounts

    def codes(self, numbers: Floats) -> Codes:
        """The bin of each value (rows, columns), counted within its column; -1 if missing."""
        codes = np.empty(numbers.shape, np.int32)
        _find_bins(numbers, self.edges, self.categories.starts, codes)
        return codes


@inlined_kernel
def find_bin(value: float, edges: Floats, first: int, count: int) -> int:
    """The index in `edges` of the bin that holds `value`, among the `count` bins from `first`."""
    below = 0
    for place in range(count - 1):  # Vectorised, this is several times quicker than bisecting.
        below += edges[np.uint64(first + place)] < value
    return first + below


@borrowing_kernel
def _find_bins(numbers: Floats, edges: Floats, starts: Indices, codes: Codes) -> None:
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            value, first = numbers[row, column], starts[column]
            index = find_bin(value, edges, first, starts[column + 1] - first)
            codes[row, column] = index - first if value == value else -1


@inlined_kernel
def _entropy(cumulative: Indices, start: int, end: int, n_log_n: Floats) -> tuple[float, int, int]:
    """Rows × class entropy, the rows, and the classes present, in histogram buckets `start:end`."""
    total, rows, classes = 0.0, 0, 0
    for label in range(cumulative.shape[1]):
        count = cumulative[end, label] - cumulative[start, label]
        total += n_log_n[count]
        rows += count
        classes += count > 0
    return n_log_n[rows] - total, rows, classes


@inlined_kernel
def _best_cut(cumulative: Indices, start: int, end: int, n_log_n: Floats) -> int:
    """The first bucket above the cut of least entropy, or `end` if the MDL rule rejects it."""
    whole, rows, classes = _entropy(cumulative, start, end, n_log_n)
    best, least, sides = end, whole, 0.0
    for cut in range(start + 1, end):
        lower, lower_rows, lower_classes = _entropy(cumulative, start, cut, n_log_n)
        upper, upper_rows, upper_classes = _entropy(cumulative, cut, end, n_log_n)
        if lower + upper < least:
            best, least = cut, lower + upper
            sides = lower_classes * lower / lower_rows + upper_classes * upper / upper_rows
    if best == end:
        return end
    groupings = classes * math.log(3) + math.log1p(-2 * 3.0 ** -float(classes))
    cost = math.log(rows - 1) + groupings - classes * whole / rows + sides
    return best if whole - least > cost else end


@borrowing_kernel
def _cut_columns(sizes: Indices, cumulative: Indices, n_log_n: Floats, ends_bin: Mask) -> None:
    """Accumulates the histograms in place, and marks each bin's last bucket in `ends_bin`."""
    for column, size in enumerate(sizes):
        running, ends = cumulative[column], ends_bin[column]
        for bucket in range(size):
            for label in range(running.shape[1]):
                running[bucket + 1, label] += running[bucket, label]
        ends[size - 1] = True
        for start in range(size):
            while start == 0 or ends[start - 1]:
                end = start + 1
                while not ends[end - 1]:
                    end += 1
                cut = _best_cut(running, start, end, n_log_n)
                if cut == end:
                    break
                ends[cut - 1] = True


def learn_bins(
    numbers: Floats, labels: Codes, class_count: int, subsample: Indices | None = None
) -> NumberBins:
    """Bins `numbers` (rows, columns). All rows count; a `subsample` only proposes where to cut."""
    n_log_n = np.arange(len(numbers) + 1, dtype=np.float64)
    n_log_n[1:] *= np.log(n_log_n[1:])

    def cut(start: int, end: int) -> tuple[Floats, Indices, Indices]:
        edges, sizes = bucket_edges(numbers[:, start:end], subsample)
        cumulative = count_buckets(numbers, start, edges, labels, class_count)
        ends_bin = np.zeros(edges.shape, np.bool_)
        _cut_columns(sizes, cumulative, n_log_n, ends_bin)
        # Cumulative counts at the bins' ends, differenced within each column, give their counts.
        owners, up_to = ends_bin.nonzero()[0], cumulative[:, 1:][ends_bin]
        up_to[1:] -= up_to[:-1] * (owners[1:] == owners[:-1])[:, None]
        return np.nan_to_num(edges[ends_bin]), ends_bin.sum(1), up_to

    # Each block reads every row, so there are as few as keep the threads busy and the counts
    # small. No column's bins depend on its block.
    each_thread = max(-(-numbers.shape[1] // thread_count()), _BLOCK_VALUES // len(numbers))
    width = max(1, min(each_thread, _BLOCK_VALUES // (BUCKETS * class_count)))
    blocks = map_chunks(cut, numbers.shape[1], width)
    edges, sizes, counts = map(np.concatenate, zip(*blocks, strict=True))
    return NumberBins(edges, CategoryCounts(starts_of(sizes), counts))
