"""Works on the next items in threads while the caller uses the current one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from models.core.compute.threads import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 4


def prefetch_map(
    work: Callable[[Item], Result], items: Iterable[Item], *, serial: bool = False
) -> Iterator[Result]:
    """A threaded `map` that holds few results. `serial` uses one thread, so work runs in order."""
    threads = 1 if serial else min(thread_count(), _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
