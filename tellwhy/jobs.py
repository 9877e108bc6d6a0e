"""Runs jobs to their end, and tells the caller of their progress and warnings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tellwhy.connection import Connection
from tellwhy.errors import JobFailed, JobInterrupted
from tellwhy.progress import ProgressBar
from tellwhy.replies import Dataset, Job, Notice

_WAIT_SECONDS = 10
_WATCHED_WAIT_SECONDS = 0.3
_CANCELLED = Notice(code="cancelled", message="The job was cancelled.")


@dataclass
class JobClient:
    connection: Connection
    on_warning: Callable[[Notice], None]
    on_upload: Callable[[Dataset], None]
    shows_progress: bool

    def report(self, warnings: Iterable[Notice]) -> None:
        for warning in warnings:
            self.on_warning(warning)

    def run(self, *path: object, body: Mapping[str, Any]) -> Job:
        return self.wait(self.connection.start_job(*path, body=body))

    def wait(self, job: Job) -> Job:
        """The job once it has succeeded. Ctrl-C cancels it."""
        query = {"wait": _WATCHED_WAIT_SECONDS if self.shows_progress else _WAIT_SECONDS}
        try:
            with ProgressBar(self.shows_progress) as bar:
                while job["status"] in ("queued", "running"):
                    title = "queued" if job["status"] == "queued" else job["kind"]
                    bar.show(title.title(), job["progress"])
                    job = self.connection.call("GET", "jobs", job["id"], query=query)
        except KeyboardInterrupt:
            interruption = JobInterrupted()
            interruption.job = self.connection.call("POST", "jobs", job["id"], "cancel")
            raise interruption from None
        self.report(job["warnings"])
        if job["status"] != "succeeded":
            cause = job["error"] or _CANCELLED
            failure = JobFailed(cause["code"], cause["message"])
            failure.job = job
            raise failure
        return job
