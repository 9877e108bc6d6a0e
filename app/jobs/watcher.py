"""Tells waiting requests when their jobs end, with one query for all of them."""

import asyncio
from contextlib import suppress
from time import monotonic

from app.registry.database import Database
from app.registry.jobs import UNFINISHED_IDS
from app.registry.records import JobRecord

_MIN_PAUSE_SECONDS = 0.01
_MAX_PAUSE_SECONDS = 0.25
_PAUSE_PER_SECOND_WAITED = 0.02


class JobWatcher:
    """Used from the event loop only. It makes no query while nobody waits."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[str, set[asyncio.Event]] = {}
        self._has_new_job = asyncio.Event()

    async def wait(self, job_id: str, seconds: float) -> None:
        """Returns once the job may have ended, or `seconds` have passed."""
        if job_id not in self._waiters:
            self._has_new_job.set()
        ended, waiters = asyncio.Event(), self._waiters.setdefault(job_id, set())
        waiters.add(ended)
        try:
            await _wait_for(ended, seconds)
        finally:
            waiters.remove(ended)
            if not waiters and self._waiters.get(job_id) is waiters:
                del self._waiters[job_id]

    async def keep_polling(self) -> None:
        """Often while the newest job is young, since most jobs are short, and then less often."""
        while await self._has_new_job.wait():
            self._has_new_job.clear()
            started = monotonic()
            while self._waiters and not self._has_new_job.is_set():
                pause = _MIN_PAUSE_SECONDS + (monotonic() - started) * _PAUSE_PER_SECOND_WAITED
                await _wait_for(self._has_new_job, min(pause, _MAX_PAUSE_SECONDS))
                await self._poll()

    async def _poll(self) -> None:
        watched, unfinished = set(self._waiters), set()
        # If the query fails, every waiter reads its own job, and so reports the error.
        with suppress(Exception):
            unfinished = await asyncio.to_thread(self._unfinished, watched)
        for job_id in watched - unfinished:
            for ended in self._waiters.pop(job_id, ()):
                ended.set()

    def _unfinished(self, job_ids: set[str]) -> set[str]:
        with self._database.transaction() as session:
            return set(session.scalars(UNFINISHED_IDS.where(JobRecord.id.in_(job_ids))))


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
