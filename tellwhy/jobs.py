"""Uploads data, and runs jobs on it to their end."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any

from tellwhy.connection import Connection
from tellwhy.errors import JobFailed, JobInterrupted, Refused, TellwhyError
from tellwhy.options import ReadOptions
from tellwhy.progress import ProgressBar
from tellwhy.replies import Dataset, Job, Notice
from tellwhy.tables import Data, opened, table_of
from tellwhy.tables.table import Table

_WAIT_SECONDS = 10
_WATCHED_WAIT_SECONDS = 0.3
_CANCELLED = Notice(code="cancelled", message="The job was cancelled.")


@dataclass
class JobRunner:
    connection: Connection
    on_warning: Callable[[Notice], None]
    on_upload: Callable[[Dataset], None]
    shows_progress: bool

    def report(self, warnings: Iterable[Notice]) -> None:
        for warning in warnings:
            self.on_warning(warning)

    def upload(self, data: Data | Table, read: ReadOptions | None) -> Dataset:
        if isinstance(data, str | PathLike):
            with opened(data) as file:
                reply = self.connection.call("POST", "datasets", file=file, query=read)
            dataset = Dataset.of(reply)
        else:
            table = data if isinstance(data, Table) else table_of(data)
            if not len(table):
                raise Refused("no_rows", "The data has no rows.")
            reply = self.connection.call("POST", "datasets", file=table.as_file(), query=read)
            dataset = Dataset.of(reply, table.categories)
        self.on_upload(dataset)
        return dataset

    @contextmanager
    def stored(
        self, data: Data | Table, read: ReadOptions | None, *, keep: bool, quiet: bool = False
    ) -> Iterator[Dataset]:
        """The data as a dataset. An upload is deleted afterwards; with `keep`, only on an error."""
        if isinstance(data, Dataset):
            yield data
            return
        dataset, is_kept = self.upload(data, read), False
        try:
            self.report([] if quiet else dataset.description["warnings"])
            yield dataset
            is_kept = keep
        finally:
            if not is_kept:
                self.discard("datasets", dataset.id)

    def discard(self, *path: object) -> None:
        """Delete what the client made for itself, without hiding a result or another error."""
        with suppress(TellwhyError):
            self.connection.call("DELETE", *path, repeatable=False)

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

    @contextmanager
    def scored(self, ref: str, data: Data | Table, read: ReadOptions | None) -> Iterator[str]:
        """The id of a dataset of the data and its predictions, which is deleted afterwards."""
        # A file's warnings may be about its rows. Those of a frame are only about guessed types.
        with self.stored(data, read, keep=False, quiet=isinstance(data, Table)) as dataset:
            job = self.run("models", ref, "scorings", body={"dataset": dataset.id})
        try:
            yield str(job["scored_dataset"])
        finally:
            self.discard("datasets", job["scored_dataset"])
