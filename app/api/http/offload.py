"""Keeps heavy work off the event loop, and refuses it when too much is in progress."""

import asyncio
import gc
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar, get_args

from app.datasets.in_child import load_readers
from app.errors import Busy, Unavailable
from app.runtime.memory import release_free_memory
from app.runtime.processes import ChildDied, ProcessPool
from app.settings import MEBIBYTE, Settings
from models.core.compute.threads import thread_count
from models.core.problems import TooLarge

Result = TypeVar("Result")

WorkKind = Literal["store", "browse", "predict"]
"""Each kind of work has its own queue, so that an upload never holds up a prediction."""

Allowance = WorkKind | Literal["small"]
"""Each has its own slots. `small` is for predictions that need a thread, but only briefly."""

Lane = Literal["small", "kernels", "python"]
"""A pool of threads. `python` is for work that holds the GIL. It has one thread, since more would
finish no sooner, and each would make the event loop wait longer for its turn."""

_CHILDREN_PER_KIND = 2
_SECONDS_BEFORE_COLLECTING = 10
_UNCOUNTED_BYTES = MEBIBYTE


class Offloader:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings = settings
        self._admitted: Counter[Allowance] = Counter()
        self._bytes_in_flight = 0
        self._collect_at = math.inf
        self._queues = {
            kind: ThreadPoolExecutor(_CHILDREN_PER_KIND, kind) for kind in get_args(WorkKind)
        }
        threads = {"small": thread_count(), "kernels": thread_count(), "python": 1}
        self._lanes = {lane: ThreadPoolExecutor(count, lane) for lane, count in threads.items()}
        self.children = ProcessPool(
            len(self._queues) * _CHILDREN_PER_KIND, settings, partial(load_readers, scratch)
        )

    @contextmanager
    def admission(self, allowance: Allowance) -> Iterator[None]:
        """Hold one of the slots for heavy requests, or raise `Busy`. Enter it before reading."""
        if self._admitted[allowance] >= self._settings.max_heavy_requests:
            raise Busy("too_busy", "Too many such requests are in progress. Try again shortly.")
        self._admitted[allowance] += 1
        try:
            yield
        finally:
            self._admitted[allowance] -= 1
            self._collect_at = time.monotonic() + _SECONDS_BEFORE_COLLECTING

    def change_held_bytes(self, old_bytes: int, new_bytes: int) -> None:
        """Count the memory that one request holds, or raise `Busy` if others leave it no room."""
        old, new = (max(0, size - _UNCOUNTED_BYTES) for size in (old_bytes, new_bytes))
        others = self._bytes_in_flight - old
        if new > old and others and others + new > self._settings.max_bytes_in_flight:
            raise Busy("too_busy", "Other large requests hold too much memory. Try again shortly.")
        self._bytes_in_flight = others + new

    def release_memory_if_idle(self) -> None:
        """Not while large requests are in flight, which would only take that memory again."""
        if not self._bytes_in_flight:
            # An idle process allocates too little to set off a full collection by itself.
            if time.monotonic() > self._collect_at:
                self._collect_at = math.inf
                gc.collect()
            release_free_memory()

    async def in_thread(self, lane: Lane, work: Callable[[], Result]) -> Result:
        """Run work in a thread. It cannot be stopped once it has begun, so it should be brief."""
        return await asyncio.wrap_future(self._lanes[lane].submit(work))

    async def in_child(self, kind: WorkKind, work: Callable[[], Result]) -> Result:
        """Run work such as parsing or drawing in a child process. Cancelling it kills the child."""
        cancelled = threading.Event()
        future = self._queues[kind].submit(self._run_in_child, work, cancelled)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            cancelled.set()
            # Its files and its blob must not be cleared away while it still uses them.
            with suppress(Exception):
                await asyncio.wrap_future(future)
            raise

    def _run_in_child(self, work: Callable[[], Result], cancelled: threading.Event) -> Result:
        deadline = time.monotonic() + self._settings.job_seconds

        def check_limits(memory_bytes: int) -> None:
            if cancelled.is_set():
                raise ChildDied
            if memory_bytes > self._settings.job_memory_bytes or time.monotonic() > deadline:
                raise TooLarge(
                    "too_costly",
                    "This needs more than TELLWHY_JOB_MEMORY_BYTES or TELLWHY_JOB_SECONDS allows.",
                )

        try:
            return self.children.run(work, check_limits)
        except ChildDied:
            message = "The process doing this work was stopped; nothing was kept. Try again."
            raise Unavailable("interrupted", message) from None
