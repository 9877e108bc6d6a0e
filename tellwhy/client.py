"""The client's methods. `docs/python.md` shows them in use."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import date
from typing import Any, Literal, Self, TypeVar, Unpack, cast, overload

from tellwhy.connection import Connection
from tellwhy.errors import JobFailed, JobInterrupted, warn
from tellwhy.jobs import JobClient
from tellwhy.model import Model
from tellwhy.options import Promote, ReadOptions, TrainingOptions, training_fields
from tellwhy.outcomes import Outcomes, id_queries, send_outcomes
from tellwhy.predicting import Ids, Predictor
from tellwhy.progress import is_watched
from tellwhy.replies import Dataset, Job, JobSummary, Json, Move, Notice, Recorded, Scope
from tellwhy.tables import Data, FilePath, Frame, Rows, opened
from tellwhy.transfers.downloads import Destination, FileFormat, download, format_of
from tellwhy.transfers.uploads import Uploads
from tellwhy.values import json_value

DEFAULT_URL = "http://127.0.0.1:8000"

Ref = str | Model
"""`name` for its live version, `name@3`, `name@ALIAS`, or a `Model`."""
Dialect = Literal["sqlite", "postgres", "duckdb"]
FrameT = TypeVar("FrameT", bound=Frame)


class Client:
    """A Tellwhy service. `url` and `key` default to TELLWHY_URL and TELLWHY_API_KEY.

    A busy or restarting service is tried again for `retry_seconds`. `timeout` bounds the silence
    in one request, not a job. `progress` shows a bar, by default in terminals and notebooks.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retry_seconds: float = 60,
        timeout: float | None = 600,
        progress: bool | None = None,
        on_warning: Callable[[Notice], None] = warn,
        on_upload: Callable[[Dataset], None] = lambda dataset: None,
    ) -> None:
        url = url or os.environ.get("TELLWHY_URL") or DEFAULT_URL
        key = os.environ.get("TELLWHY_API_KEY") if key is None else key
        self.connection = Connection(url, key, timeout, retry_seconds)
        self._call = self.connection.call
        shows_progress = is_watched() if progress is None else progress
        self._jobs = JobClient(self.connection, on_warning, on_upload, shows_progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    # Datasets

    def upload(self, data: Data, *, read: ReadOptions | None = None) -> Dataset:
        """Store data, to use it in several jobs."""
        with Uploads(self._jobs, read) as uploads:
            dataset, uploads.keep = uploads.add(data), True
            return dataset

    def datasets(self) -> list[Json]:
        return self.connection.list_all("datasets")

    def dataset(self, id: str) -> Dataset:
        return Dataset.of(self._call("GET", "datasets", id))

    def download_dataset(
        self, dataset: Dataset | str, to: Destination, *, format: FileFormat | None = None
    ) -> None:
        """The format is by default the one that the file's name ends in; CSV if it names none."""
        query = {"format": format or format_of(to)}
        download(self.connection, to, "datasets", _id_of(dataset), "file", query=query)

    def delete_dataset(self, dataset: Dataset | str) -> None:
        self._call("DELETE", "datasets", _id_of(dataset))

    # Training

    def train(
        self,
        data: Data,
        *,
        model: str,
        target: Hashable | None = None,
        algorithm: str = "auto",
        test: Data | None = None,
        read: ReadOptions | None = None,
        **options: Unpack[TrainingOptions],
    ) -> Model:
        """Add a version to `model`, and wait for it. It is scored on `test`, if that is given."""
        body = training_fields({"model": model, "target": target, **options})
        with Uploads(self._jobs, read) as uploads:
            dataset = uploads.add(data)
            categories = dict.fromkeys({*dataset.categories} & {*dataset.columns}, "category")
            body |= {"dataset": dataset.id, "types": categories | body["types"]}
            if test is not None:
                body["evaluation"]["dataset"] = uploads.add(test).id
            return self._trained(self.connection.start_job(algorithm, "jobs", body=body), uploads)

    def retrain(
        self,
        name: str,
        data: Data | None = None,
        *,
        append: Data | None = None,
        outcomes: bool | None = None,
        test: Data | None = None,
        promote: Promote = False,
        force: bool = False,
        evaluation: Mapping[str, Any] | None = None,
        read: ReadOptions | None = None,
    ) -> Model:
        """Repeat the live version's job: on `data` instead of its own, or with rows added.

        `append` adds rows. `outcomes` says whether to add the kept predictions whose outcome is
        known; without new `data`, the default is what the live version did. With no `test`,
        `if_better` compares the versions on those outcomes.
        """
        body: Json = {
            "promote": promote,
            "force": force,
            "outcomes": outcomes,
            "evaluation": evaluation,
        }
        # The service copies appended rows into a new dataset, so their upload is never kept.
        with Uploads(self._jobs, read) as uploads, Uploads(self._jobs, read) as appended:
            if data is not None:
                body["dataset"] = uploads.add(data).id
            if append is not None:
                body["append"] = appended.add(append).id
            if test is not None:
                body["evaluation"] = {**(evaluation or {}), "dataset": uploads.add(test).id}
            job = self.connection.start_job("models", name, "retrainings", body=body)
            if append is not None:
                uploads.adopt(str(job["dataset"]))
            return self._trained(job, uploads)

    def _trained(self, job: Job, uploads: Uploads) -> Model:
        """The uploads are kept for retraining, unless the job is known to have added no version."""
        uploads.keep = True
        try:
            job = self._jobs.wait(job)
        except (JobFailed, JobInterrupted) as end:
            uploads.keep = end.job["version"] is not None
            raise
        card = self._call("GET", "models", f"{job['model']}@{job['version']}")
        return Model(self.connection, card, job)

    def jobs(self, *, status: str | None = None, limit: int = 100) -> list[JobSummary]:
        """The newest jobs."""
        page = self._call("GET", "jobs", query={"status": status, "limit": limit})
        return cast(list[JobSummary], page["items"])

    def job(self, id: str) -> Job:
        return cast(Job, self._call("GET", "jobs", id))

    def cancel(self, id: str) -> Job:
        return cast(Job, self._call("POST", "jobs", id, "cancel"))

    # Using a model

    @overload
    def predict(self, ref: Ref, data: FrameT, *, ids: Ids | None = None) -> FrameT: ...
    @overload
    def predict(
        self,
        ref: Ref,
        data: Rows | FilePath | Dataset,
        *,
        ids: Ids | None = None,
        read: ReadOptions | None = None,
    ) -> list[Json]: ...
    def predict(
        self, ref: Ref, data: Data, *, ids: Ids | None = None, read: ReadOptions | None = None
    ) -> Any:
        """One answer for each row: a frame with the same index for a frame, else a list of dicts.

        With `ids`, the service keeps the rows, so that their outcomes can be recorded.
        """
        return Predictor(self._jobs, str(ref), explain=False, read=read).answers(data, ids)

    @overload
    def explain(self, ref: Ref, data: FrameT) -> FrameT: ...
    @overload
    def explain(
        self, ref: Ref, data: Rows | FilePath, *, read: ReadOptions | None = None
    ) -> list[Json]: ...
    def explain(self, ref: Ref, data: Data, *, read: ReadOptions | None = None) -> Any:
        """As `predict`, with each answer's reason in one more column, `explanation`."""
        return Predictor(self._jobs, str(ref), explain=True, read=read).answers(data, None)

    def score(
        self,
        ref: Ref,
        data: Data,
        to: Destination,
        *,
        format: FileFormat | None = None,
        read: ReadOptions | None = None,
    ) -> None:
        """Write the data's own columns and their predictions to a file, through a scoring job."""
        format = format or format_of(to)
        with Uploads(self._jobs, read) as uploads:
            self.download_dataset(uploads.add_scored(str(ref), data), to, format=format)

    def evaluate(
        self,
        ref: Ref,
        data: Data | None = None,
        *,
        outcomes: bool = False,
        read: ReadOptions | None = None,
    ) -> Json:
        """The model's scores on data that has the target, or on the kept rows' `outcomes`."""
        with Uploads(self._jobs, read) as uploads:
            body: Json = {"outcomes": outcomes or None}
            if data is not None:
                body["dataset"] = uploads.add(data).id
            job = self._jobs.run("models", ref, "evaluations", body=body)
        return cast(Json, job["evaluation"])

    def evaluations(self, ref: Ref) -> list[Job]:
        """The evaluation jobs of one version, or for a bare name of all, newest first."""
        return self.connection.list_all("models", ref, "evaluations")

    def export_sql(
        self,
        ref: Ref,
        *,
        dialect: Dialect | None = None,
        table: str | None = None,
        schema: str | None = None,
    ) -> str:
        """One SELECT that adds the answers to a table's columns; by default SQLite's `input`."""
        query = {"format": "sql", "dialect": dialect, "table": table, "schema": schema}
        return self.connection.send("GET", "models", ref, "export", query=query).text

    def export_onnx(self, ref: Ref, to: Destination) -> None:
        download(self.connection, to, "models", ref, "export", query={"format": "onnx"})

    # Monitoring

    def monitoring(
        self, ref: Ref, *, since: date | str | None = None, until: date | str | None = None
    ) -> Json:
        """How the rows of a period differ from training, and how right their answers were."""
        query = {"since": json_value(since), "until": json_value(until)}
        report: Json = self._call("GET", "models", ref, "monitoring", query=query)
        self._jobs.report(report["warnings"])
        return report

    def record_outcomes(
        self, name: str, outcomes: Outcomes, *, read: ReadOptions | None = None
    ) -> Recorded:
        """Say what really happened to rows that were predicted with `ids`."""
        reply = send_outcomes(self.connection, name, outcomes, read)
        self._jobs.report(reply["warnings"])
        return reply

    def kept_predictions(self, name: str, ids: Iterable[object] | None = None) -> list[Json]:
        """The rows that were predicted with these ids, or with any, and their outcomes."""
        queries = [{}] if ids is None else id_queries(ids)
        path = "models", name, "predictions"
        return [row for each in queries for row in self.connection.list_all(*path, query=each)]

    def delete_predictions(self, name: str, ids: Iterable[object]) -> int:
        """Forget what is kept under these ids. Returns how many predictions that was."""
        path = "models", name, "predictions"
        return sum(self._call("DELETE", *path, query=each)["deleted"] for each in id_queries(ids))

    # Releases

    def models(self) -> list[Json]:
        return self.connection.list_all("models")

    def model(self, ref: Ref) -> Model:
        return Model(self.connection, self._call("GET", "models", ref))

    def versions(self, name: str) -> list[Json]:
        return self.connection.list_all("models", name, "versions")

    def promote(self, name: str, version: int, *, alias: str = "live", force: bool = False) -> Move:
        """Point an alias at a version; with `force`, even if that would break its callers."""
        body = {"version": version, "force": force}
        return cast(Move, self._call("PUT", "models", name, "aliases", alias, body=body))

    def rollback(self, name: str, *, alias: str = "live") -> Move:
        """Undo the alias's last move."""
        path = "models", name, "aliases", alias, "rollback"
        return cast(Move, self._call("POST", *path, repeatable=False))

    def history(self, name: str, *, alias: str = "live") -> list[Move]:
        """The alias's moves, newest first."""
        return self.connection.list_all("models", name, "aliases", alias, "history")

    def download_model(self, ref: Ref, to: Destination) -> None:
        download(self.connection, to, "models", ref, "file")

    def import_model(self, name: str, path: FilePath) -> Model:
        """Add a downloaded model as a version of `name`."""
        with opened(path) as file:
            card = self._call("POST", "models", name, "versions", file=file, repeatable=False)
        return Model(self.connection, card)

    def delete_version(self, name: str, version: int) -> None:
        self._call("DELETE", "models", name, "versions", version)

    def delete_alias(self, name: str, alias: str) -> None:
        self._call("DELETE", "models", name, "aliases", alias)

    def delete_model(self, name: str) -> None:
        """Delete every version and alias."""
        self._call("DELETE", "models", name)

    # Keys

    def api_keys(self) -> list[Json]:
        return self.connection.list_all("keys")

    def create_key(self, scope: Scope = "predict", *, name: str | None = None) -> Json:
        """The reply shows the key once. From then on, every request to the service needs one."""
        body = {"scope": scope, "name": name}
        return cast(Json, self._call("POST", "keys", body=body, repeatable=False))

    def revoke_key(self, id: str) -> None:
        self._call("DELETE", "keys", id)


def _id_of(dataset: Dataset | str) -> str:
    return dataset.id if isinstance(dataset, Dataset) else dataset
