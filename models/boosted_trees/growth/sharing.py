"""Spreads a large node's histogram over the cores, for a booster that has them to itself."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from models.boosted_trees.growth.histograms import add_to_histogram
from models.boosted_trees.growth.state import BinnedRows, RowNumbers, Workspace
from models.core.arrays import Indices
from models.core.compute.threads import free_thread_count, map_chunks

_LEAST_SHARED_CELLS, _LEAST_SHARED_ROWS = 500_000, 4000
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


@contextmanager
def shared_histograms(data: BinnedRows, work: Workspace) -> Iterator[Workspace]:
    """`work`, with a function that the kernel calls back for nodes of many rows.

    The sums are of integers, so the number of threads does not change them.
    """
    threads = free_thread_count()
    errors: list[BaseException] = []

    def of_rows(rows: RowNumbers) -> Indices:
        histogram = np.zeros_like(work.histogram)
        add_to_histogram(data.by_row, work.gradients, rows, histogram)
        return histogram

    def fill(start: int, end: int) -> None:
        rows = work.rows[start:end]
        try:
            if not errors:
                parts = map_chunks(
                    lambda a, b: of_rows(rows[a:b]), len(rows), 1 + len(rows) // threads
                )
                np.sum(parts, axis=0, out=work.histogram)
                return
        except BaseException as error:  # It cannot pass through the kernel.
            errors.append(error)
        add_to_histogram(data.by_row, work.gradients, rows, work.histogram)

    if threads < 2:
        yield work
        return
    callback = _CALLBACK(fill)
    address = ctypes.cast(callback, ctypes.c_void_p).value or 0
    least_rows = max(_LEAST_SHARED_CELLS // data.by_row.shape[1], _LEAST_SHARED_ROWS)
    yield work._replace(least_shared_rows=least_rows, shared_histogram=address)
    if errors:
        raise errors[0]
