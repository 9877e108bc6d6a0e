"""Works on the coming parts while the caller uses this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from models.core.compute.threads import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4


def ahead(
    work: Callable[[Item], Result], items: Iterable[Item], *, in_turn: bool = False
) -> Iterator[Result]:
    """`map`, with only a few results held at a time. `items` are drawn on the calling thread."""
    threads = 1 if in_turn else min(thread_count(), _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
