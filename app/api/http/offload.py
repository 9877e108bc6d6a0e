"""Keeps heavy work off the event loop, and turns it away when too much is waiting."""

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

Lane = Literal["store", "browse", "predict"]
"""Each kind of work waits in its own line, so that an upload never holds up a prediction."""

_LANES: tuple[Lane, ...] = ("store", "browse", "predict")
_LANE_WIDTH = 2


class Offload:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings = settings
        self._admitted = 0
        self._lanes = {lane: ThreadPoolExecutor(_LANE_WIDTH, lane) for lane in _LANES}
        self._threads = ThreadPoolExecutor(settings.max_heavy_requests, "answer")
        prepare = partial(load_readers, scratch)
        self.children = ProcessPool(len(_LANES) * _LANE_WIDTH, settings.log_level, prepare)

    @contextmanager
    def admission(self) -> Iterator[None]:
        """Held from before a heavy request's body is read until its work is done."""
        if self._admitted >= self._settings.max_heavy_requests:
            raise Busy("too_busy", "Too many heavy requests are in progress. Try again shortly.")
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """For kernels, which release the interpreter's lock."""
        return await asyncio.wrap_future(self._threads.submit(work))

    async def in_child(self, lane: Lane, work: Callable[[], Result]) -> Result:
        """For parsing and drawing, which do not."""
        return await asyncio.wrap_future(self._lanes[lane].submit(self._run_in_child, work))

    async def browse(self, work: Callable[[], Result]) -> Result:
        with self.admission():
            return await self.in_child("browse", work)

    def _run_in_child(self, work: Callable[[], Result]) -> Result:
        deadline = time.monotonic() + self._settings.job_seconds

        def watch(memory_bytes: int) -> None:
            if memory_bytes > self._settings.job_memory_bytes or time.monotonic() > deadline:
                raise TooLarge(
                    "too_costly",
                    "This needs more than TELLWHY_JOB_MEMORY_BYTES or TELLWHY_JOB_SECONDS allows.",
                )

        try:
            return self.children.run(work, watch)
        except ChildDied:
            message = "The process doing this work was stopped; nothing was kept. Try again."
            raise Unavailable("interrupted", message) from None
