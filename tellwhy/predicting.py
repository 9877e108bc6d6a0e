"""Gets the answers for data of any size: in one request, in batches, or through a scoring job."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from typing import Any

from tellwhy.answers import answer_types, as_classes, flattened
from tellwhy.errors import Refused, condensed
from tellwhy.jobs import JobClient
from tellwhy.options import ReadOptions
from tellwhy.progress import ProgressBar
from tellwhy.replies import Dataset, Json
from tellwhy.tables import Data, FilePath, opened, table_of
from tellwhy.tables.table import Columns, RowList, Table
from tellwhy.transfers.uploads import Uploads
from tellwhy.values import column_name

Ids = Iterable[Any] | Hashable
"""One for each row, or the name of the column that holds them."""

BATCH_ROWS = 50_000
_EXPLAINED_BATCH_ROWS = 5_000
_TOO_LARGE = 413


@dataclass
class Predictor:
    """One call of `predict` or `explain`."""

    jobs: JobClient
    ref: str
    explain: bool
    read: ReadOptions | None

    def answers(self, data: Data, ids: Ids | None) -> Any:
        if not isinstance(data, str | PathLike | Dataset):
            return self._for_table(table_of(data), ids)
        if ids is not None:
            if isinstance(data, Dataset) or not isinstance(ids, str):
                raise ValueError("`ids` need the rows in memory, or a file and a column's name.")
            return self._for_file(data, id_column=ids)
        if not isinstance(data, Dataset):
            try:
                return self._for_file(data)
            except Refused as refusal:
                if refusal.status != _TOO_LARGE or self.explain or not self._may_run_jobs():
                    raise
        if self.explain:
            raise ValueError("A Dataset cannot be explained. Pass its rows or its file.")
        card, rows = self._pin_version(), RowList([])
        return rows.like(self._by_job(data, rows, card), answer_types(card))

    def _for_file(self, path: FilePath, id_column: str | None = None) -> list[Json]:
        with opened(path) as file:
            reply = self._send(file, id_column)
        self.jobs.report(condensed(reply["warnings"]))
        return [*map(flattened, reply["predictions"])]

    def _for_table(self, table: Table, ids: Ids | None) -> Any:
        id_column = None
        if isinstance(ids, str) or (ids is not None and not isinstance(ids, Iterable)):
            id_column = column_name(ids)
            ids = table.column(id_column) if len(table) else []
        keys = None if ids is None else list(ids)
        if keys is not None and len(keys) != len(table):
            message = f"The length of `ids` is {len(keys):,}, not {len(table):,}"
            raise ValueError(f"{message}; give one for each row.")
        if isinstance(table, RowList) and id_column is None:
            return list(self._in_batches(table, keys))
        card = self._pin_version()
        features = [feature["name"] for feature in card["features"]]
        # Only the features leave the machine. If one is absent, the service finds or names it.
        if len(table) and set(features) <= set(table.names):
            table = table.select(features)
        types = answer_types(card) | ({"explanation": dict} if self.explain else {})
        is_large = len(table) > BATCH_ROWS and keys is None and not self.explain
        if is_large and self._may_run_jobs():
            return table.like(self._by_job(table, table, card), types)
        answers = list(self._in_batches(table, keys))
        return table.like({name: [each[name] for each in answers] for name in types}, types)

    def _pin_version(self) -> Json:
        """The model's card. From here on one version answers, even if its alias moves."""
        card: Json = self.jobs.connection.call("GET", "models", self.ref)
        self.ref = f"{card['name']}@{card['version']}"
        return card

    def _may_run_jobs(self) -> bool:
        try:
            self.jobs.connection.call("GET", "jobs", query={"limit": 1})
        except Refused as refusal:
            if refusal.code == "insufficient_scope":
                return False
            raise
        return True

    def _by_job(self, data: Data | Table, reader: Table, card: Json) -> Columns:
        names, file = list(answer_types(card)), BytesIO()
        query = {"format": reader.download_format, "last_columns": len(names)}
        with Uploads(self.jobs, self.read) as uploads:
            scored = uploads.add_scored(self.ref, data)
            self.jobs.connection.send("GET", "datasets", scored, "file", query=query, into=file)
        # By position, since an answer is renamed if the data has a column such as `low`.
        columns = dict(zip(names, reader.read_download(file), strict=True))
        if card["classes"]:
            columns["prediction"] = as_classes(columns["prediction"], card["classes"])
        return columns

    def _in_batches(self, table: Table, ids: list[Any] | None) -> Iterator[Json]:
        """A batch that is too large for the service's limits is halved."""
        start, size = 0, _EXPLAINED_BATCH_ROWS if self.explain else BATCH_ROWS
        with ProgressBar(self.jobs.shows_progress and len(table) > size) as bar:
            while start < len(table):
                bar.show("Predicting", start / len(table))
                stop = min(start + size, len(table))
                offset = f" Rows are counted from position {start:,}." if start else ""
                try:
                    reply = self._for_batch(table.slice(start, stop), ids and ids[start:stop])
                except Refused as refusal:
                    if refusal.status != _TOO_LARGE or stop - start == 1:
                        refusal.message += offset
                        raise
                    size = (stop - start) // 2
                    continue
                for warning in condensed(reply["warnings"]):
                    self.jobs.on_warning(warning | {"message": warning["message"] + offset})
                yield from map(flattened, reply["predictions"])
                start, self.ref = stop, f"{reply['model']}@{reply['version']}"

    def _for_batch(self, batch: Table, ids: list[Any] | None) -> Json:
        if ids is None and not isinstance(batch, RowList):
            # As a file, a frame is read exactly as it was in training.
            return self._send(file=batch.as_file())
        body = {"rows": batch.rows(), "explain": self.explain} | ({"ids": ids} if ids else {})
        reply: Json = self.jobs.connection.call("POST", "models", self.ref, "predict", body=body)
        return reply

    def _send(self, file: Any, id_column: str | None = None) -> Json:
        query = {**(self.read or {}), "explain": self.explain, "id_column": id_column}
        path = "models", self.ref, "predict"
        reply: Json = self.jobs.connection.call("POST", *path, file=file, query=query)
        return reply
