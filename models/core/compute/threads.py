"""Spreads kernels over the cores. Chunks never depend on the thread count, so results do not."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy  # noqa: F401  (loads the BLAS that is limited below)
from threadpoolctl import threadpool_limits

from models.core.compute.resources import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# Our threads each call BLAS on a chunk; its own threads would only compete with them.
threadpool_limits(1, "blas")

_worker = threading.local()


def thread_count() -> int:
    return int(os.environ.get("TELLWHY_THREADS") or core_count())


def free_thread_count() -> int:
    """How many threads a `parallel_map` would use if it began here."""
    return 1 if getattr(_worker, "busy", False) else thread_count()


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "kernel")


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, with results in order. A call from inside `work` stays on its thread."""
    if len(items) < 2 or (threads := free_thread_count()) < 2:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    waiting = iter(range(len(items)))

    def work_through_items() -> None:
        _worker.busy = True
        try:
            for index in waiting:
                results[index] = work(items[index])
        finally:
            deque(waiting, 0)  # After an error, nothing more is begun.
            _worker.busy = False

    # The caller works too, so that a short task does not wait for two threads to wake.
    pool = _pool(threads - 1)
    futures = [pool.submit(work_through_items) for _ in range(min(threads, len(items)) - 1)]
    try:
        work_through_items()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return [results[index] for index in range(len(items))]


def map_chunks(work: Callable[[int, int], Result], count: int, chunk_size: int) -> list[Result]:
    """`work(start, end)` on each chunk of `range(count)`."""
    if count <= chunk_size:
        return [work(0, count)]
    starts = range(0, count, chunk_size)
    return parallel_map(lambda start: work(start, min(start + chunk_size, count)), starts)
