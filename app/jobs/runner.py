"""Does a job's steps in child processes, within its limits. Each step is safe to repeat."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from app.errors import StorageFull, Unavailable
from app.jobs import steps
from app.registry import jobs
from app.registry.database import Database
from app.registry.processes import living_trainers
from app.runtime.logs import log
from app.runtime.processes import ChildDied, ProcessPool
from app.settings import MEBIBYTE, Settings
from models.core.problems import Problem

Result = TypeVar("Result")

_MAX_TRIES = 3


class _NoLongerWanted(Exception):
    """The job was cancelled, or has ended on another machine."""


class JobRunner:
    def __init__(self, settings: Settings, database: Database, children: ProcessPool) -> None:
        self.may_go_on = threading.Event()
        self.may_go_on.set()
        self._settings = settings
        self._database = database
        self._children = children

    def begin(self, job_id: str) -> int:
        def count_trainers() -> int:
            with self._database.transaction() as session:
                return len(living_trainers(session))

        trainers = self._patiently(count_trainers)
        return self._attempt(job_id, partial(steps.begin, self._database, job_id, trainers)) or 0

    def do_share(self, job_id: str, share: int, shares: int) -> None:
        self._attempt(job_id, partial(steps.do_share, self._database, job_id, share, shares))

    def conclude(self, job_id: str) -> None:
        self._attempt(job_id, partial(steps.conclude, self._database, job_id))

    def finish(self, job_id: str, problem: Problem | None = None) -> None:
        def finish() -> None:
            with self._database.exclusive() as session:
                jobs.finish(session, job_id, problem)

        self._patiently(finish, (Unavailable, StorageFull))

    def _attempt(self, job_id: str, work: Callable[[], Result]) -> Result | None:
        """The work's result; None if the job has ended instead."""
        problem = Problem(
            "crashed",
            f"The job's process died {_MAX_TRIES} times. The likely cause is too little memory.",
        )
        for _ in range(_MAX_TRIES):
            try:
                return self._patiently(partial(self._run, job_id, work))
            except _NoLongerWanted:
                return None
            except ChildDied:
                # On shutdown the step stays open, for another trainer to take.
                self.may_go_on.wait()
                log.warning("A job's process died", extra={"fields": {"job": job_id}})
            except Problem as refusal:
                problem = refusal
                break
            except MemoryError:
                problem = Problem("memory_limit", "The job needs more memory than there is.")
                break
            except Exception:
                log.exception("A job failed", extra={"fields": {"job": job_id}})
                problem = Problem("internal_error", "The fault is ours; the trainer's log has it.")
                break
        self.finish(job_id, problem)
        return None

    def _run(self, job_id: str, work: Callable[[], Result]) -> Result:
        with self._database.transaction() as session:
            job = jobs.start(session, job_id)
        if not job:
            raise _NoLongerWanted
        limit = min(self._settings.job_seconds, job.order["time_limit_seconds"] or float("inf"))
        self._watch(job_id, limit, 0)  # Tries that fail too soon to be watched end here.
        return self._children.run(work, partial(self._watch, job_id, limit))

    def _watch(self, job_id: str, limit_seconds: float, memory_bytes: int) -> None:
        if memory_bytes > (allowed := self._settings.job_memory_bytes):
            raise Problem(
                "memory_limit",
                f"The job passed its memory limit of {allowed // MEBIBYTE:,} MiB. Use fewer rows "
                "or features, or raise TELLWHY_JOB_MEMORY_BYTES.",
            )
        try:
            with self._database.transaction() as session:
                seconds = jobs.seconds_running(session, job_id)
        except Unavailable:
            return
        if seconds is None:
            raise _NoLongerWanted
        if seconds > limit_seconds:
            raise Problem(
                "time_limit",
                f"The job passed its time limit of {limit_seconds:g} s. Use fewer rows or "
                "candidates, or raise `time_limit_seconds` and TELLWHY_JOB_SECONDS.",
            )

    def _patiently(
        self, work: Callable[[], Result], passing: tuple[type[Problem], ...] = (Unavailable,)
    ) -> Result:
        """A database that is away is no fault of the job's."""
        while True:
            try:
                return work()
            except passing:
                time.sleep(1)
