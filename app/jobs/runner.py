"""Runs a job's steps in child processes, with retries and with limits on time and memory."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from app.errors import StorageFull, Unavailable
from app.registry import jobs
from app.registry.database import Database
from app.runtime.logs import log
from app.runtime.processes import ChildDied, ProcessPool
from app.settings import MEBIBYTE, Settings
from models.core.problems import Problem

Result = TypeVar("Result")

_MAX_TRIES = 3


class _JobEnded(Exception):
    """The job was cancelled, or has ended on another machine."""


class JobRunner:
    def __init__(self, settings: Settings, database: Database, children: ProcessPool) -> None:
        self.not_stopping = threading.Event()
        self.not_stopping.set()
        self._settings = settings
        self._database = database
        self._children = children

    def finish(self, job_id: str, problem: Problem | None = None) -> None:
        def finish() -> None:
            with self._database.exclusive() as session:
                jobs.finish(session, job_id, problem)

        self._retry(finish, (Unavailable, StorageFull))

    def run_step(self, step: Callable[..., Result], job_id: str, *arguments: int) -> Result | None:
        """Run a function of `steps`. Returns None if the job has ended, or fails in this step."""
        work = partial(step, self._database, job_id, *arguments)
        problem = Problem(
            "crashed",
            f"The job's process died {_MAX_TRIES} times. The likely cause is too little memory.",
        )
        for _ in range(_MAX_TRIES):
            try:
                return self._retry(partial(self._run_once, job_id, work))
            except _JobEnded:
                return None
            except ChildDied:
                # On shutdown this blocks, which leaves the step for another trainer to resume.
                self.not_stopping.wait()
                log.warning("A job's process died", extra={"fields": {"job": job_id}})
            except Problem as failure:
                problem = failure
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

    def _run_once(self, job_id: str, work: Callable[[], Result]) -> Result:
        with self._database.transaction() as session:
            job = jobs.start(session, job_id)
        if not job:
            raise _JobEnded
        limit = min(self._settings.job_seconds, job.order["time_limit_seconds"] or float("inf"))
        self._check_limits(job_id, limit, 0)  # A try may fail before the first check.
        return self._children.run(work, partial(self._check_limits, job_id, limit))

    def _check_limits(self, job_id: str, limit_seconds: float, memory_bytes: int) -> None:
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
            raise _JobEnded
        if seconds > limit_seconds:
            raise Problem(
                "time_limit",
                f"The job passed its time limit of {limit_seconds:g} s. Use fewer rows or "
                "candidates, or raise `time_limit_seconds` and TELLWHY_JOB_SECONDS.",
            )

    def _retry(
        self, work: Callable[[], Result], transient: tuple[type[Problem], ...] = (Unavailable,)
    ) -> Result:
        """Call `work` until it raises no transient error, such as a database that is down."""
        while True:
            try:
                return work()
            except transient:
                time.sleep(1)
