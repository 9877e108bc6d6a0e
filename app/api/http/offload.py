"""Keeps heavy work off the event loop, and refuses it when too much is waiting."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from app.datasets.in_child import load_readers
from app.errors import Busy, Unavailable
from app.runtime.processes import ChildDied, ProcessPool
from app.settings import Settings
from models.core.problems import TooLarge

Result = TypeVar("Result")

WorkKind = Literal["store", "browse", "predict"]
"""Each kind of work has its own queue, so that an upload never holds up a prediction."""

_KINDS: tuple[WorkKind, ...] = ("store", "browse", "predict")
_CHILDREN_PER_KIND = 2


class Offloader:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings = settings
        self._admitted = 0
        self._queues = {kind: ThreadPoolExecutor(_CHILDREN_PER_KIND, kind) for kind in _KINDS}
        self._threads = ThreadPoolExecutor(settings.max_heavy_requests, "answer")
        prepare = partial(load_readers, scratch)
        self.children = ProcessPool(len(_KINDS) * _CHILDREN_PER_KIND, settings.log_level, prepare)

    @contextmanager
    def admission(self) -> Iterator[None]:
        """Hold one of the slots for heavy requests, or raise `Busy`. Enter it before reading."""
        if self._admitted >= self._settings.max_heavy_requests:
            raise Busy("too_busy", "Too many heavy requests are in progress. Try again shortly.")
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """Run work that releases the GIL, such as a kernel, in a thread."""
        return await asyncio.wrap_future(self._threads.submit(work))

    async def in_child(self, kind: WorkKind, work: Callable[[], Result]) -> Result:
        """Run work that holds the GIL, such as parsing or drawing, in a child process."""
        return await asyncio.wrap_future(self._queues[kind].submit(self._run_in_child, work))

    async def browse(self, work: Callable[[], Result]) -> Result:
        """Admit a request that only reads stored data, and run its work in a child process."""
        with self.admission():
            return await self.in_child("browse", work)

    def _run_in_child(self, work: Callable[[], Result]) -> Result:
        deadline = time.monotonic() + self._settings.job_seconds

        def check_limits(memory_bytes: int) -> None:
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
