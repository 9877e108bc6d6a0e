"""Uploads the data for one call of the client, and deletes what no model needs afterwards."""

from contextlib import suppress
from os import PathLike
from typing import Self

from tellwhy.errors import Refused, TellwhyError
from tellwhy.jobs import JobClient
from tellwhy.options import ReadOptions
from tellwhy.replies import Dataset
from tellwhy.tables import Data, opened, table_of
from tellwhy.tables.table import Table


class Uploads:
    """The datasets that are made in a `with` block. It deletes them, unless `keep` is set."""

    def __init__(self, jobs: JobClient, read: ReadOptions | None) -> None:
        self.keep = False
        self._jobs, self._read = jobs, read
        self._ids: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for id in [] if self.keep else self._ids:
            # A failure to tidy up must not hide the result, or another error.
            with suppress(TellwhyError):
                self._jobs.connection.call("DELETE", "datasets", id, repeatable=False)

    def add(self, data: Data | Table, *, quiet: bool = False) -> Dataset:
        """The data as a dataset. One that the caller had stored already is never deleted."""
        if isinstance(data, Dataset):
            return data
        dataset = self._upload(data)
        self._ids.append(dataset.id)
        self._jobs.on_upload(dataset)
        self._jobs.report([] if quiet else dataset.description["warnings"])
        return dataset

    def adopt(self, id: str) -> None:
        """Treat a dataset that the service made for this call as one of these."""
        self._ids.append(id)

    def add_scored(self, ref: str, data: Data | Table) -> str:
        """Run a scoring job. Returns the id of a dataset with the data and its predictions."""
        # A file's warnings may be about its rows. Those of a frame are only about guessed types.
        dataset = self.add(data, quiet=isinstance(data, Table))
        job = self._jobs.run("models", ref, "scorings", body={"dataset": dataset.id})
        self.adopt(scored := str(job["scored_dataset"]))
        return scored

    def _upload(self, data: Data | Table) -> Dataset:
        call = self._jobs.connection.call
        if isinstance(data, str | PathLike):
            with opened(data) as file:
                return Dataset.of(call("POST", "datasets", file=file, query=self._read))
        table = data if isinstance(data, Table) else table_of(data)
        if not len(table):
            raise Refused("no_rows", "The data has no rows.")
        reply = call("POST", "datasets", file=table.as_file(), query=self._read)
        return Dataset.of(reply, table.categories)
