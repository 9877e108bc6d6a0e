"""The reply to a prediction, as JSON or CSV. It is written a slice of rows at a time."""

from abc import ABC, abstractmethod

import numpy as np
import orjson

from app.api.http.replies import JSON_TYPE, RawHeaders
from app.datasets.csv_output import csv_line, csv_lines
from app.datasets.description import unique_names
from app.serving.cell_warnings import OddCells, cell_warnings
from app.serving.served import Answers, ServedModel
from models.core.contract import Json, Predictions
from models.core.data.table import Categorical, Table
from models.core.problems import Notice


class Reply(ABC):
    headers: RawHeaders = (JSON_TYPE,)
    """Final once `pieces` has been called."""
    predictions: list[Predictions] | None = None
    """Set it to a list to have the answers kept there."""
    ids: tuple[str, list[str]] | None = None
    """The name and cells of a file's column of ids, to give back beside the answers."""

    def __init__(
        self, served: ServedModel, explain: bool = False, show_training_rows: bool = False
    ) -> None:
        self.served = served
        self.explain = explain
        self.show_training_rows = show_training_rows
        self.row_count = self.size_bytes = 0
        self.odd_cells: list[OddCells] = []

    def add(self, table: Table) -> None:
        """Answer the next rows."""
        answers = self.served.answer(table, self.explain, self.show_training_rows)
        for found in answers.odd_cells:
            self.odd_cells.append(found._replace(rows=found.rows + self.row_count))
        if self.predictions is not None:
            self.predictions.append(answers.predictions)
        self.size_bytes += self._write(answers)
        self.row_count += len(table.numbers)
        if self.explain:
            self.served.note_explained(self.size_bytes // self.row_count)

    @abstractmethod
    def _write(self, answers: Answers) -> int:
        """Keep these answers as bytes, and return how many bytes that took."""

    @abstractmethod
    def pieces(self) -> list[bytes]:
        """The body, once every row has been added."""


class JsonReply(Reply):
    def __init__(
        self, served: ServedModel, warnings: list[Notice], explain: bool, show_training_rows: bool
    ) -> None:
        super().__init__(served, explain, show_training_rows)
        self._warnings = warnings
        self._pieces = [served.reply_start]

    def _write(self, answers: Answers) -> int:
        items = orjson.dumps(self.served.as_objects(answers))[1:-1]
        self._pieces += items, b","
        return len(items)

    def pieces(self) -> list[bytes]:
        end = _json_end(self._warnings, self.odd_cells)
        if self.ids:
            end = end.removesuffix(b"}") + b',"ids":%b}' % orjson.dumps(self.ids[1])
        self._pieces[-1] = end
        return self._pieces


def one_row_json(
    served: ServedModel, prediction: Json, odd_cells: list[OddCells] | None, warnings: list[Notice]
) -> bytes:
    """What a `JsonReply` gives for a row that has been answered already."""
    return served.reply_start + orjson.dumps(prediction) + _json_end(warnings, odd_cells)


def _json_end(warnings: list[Notice], odd_cells: list[OddCells] | None) -> bytes:
    every_warning = warnings + cell_warnings(odd_cells) if odd_cells else warnings
    return b'],"warnings":%b}' % orjson.dumps(every_warning)


class CsvReply(Reply):
    def __init__(self, served: ServedModel, warnings: list[Notice]) -> None:
        super().__init__(served)
        self._warnings = warnings
        self._pieces: list[bytes] = []

    def _write(self, answers: Answers) -> int:
        outputs = self.served.outputs.as_columns(answers.predictions)
        names, columns = [*outputs], [*outputs.values()]
        if self.ids:
            name, ids = self.ids
            ids = ids[self.row_count : self.row_count + len(answers.predictions.labels)]
            names.insert(0, name)
            columns.insert(0, Categorical(np.arange(len(ids), dtype=np.int32), ids))
        header = b"" if self._pieces else csv_line(unique_names(names))
        self._pieces.append(header + csv_lines(columns))
        return len(self._pieces[-1])

    def pieces(self) -> list[bytes]:
        warning_count = len(self._warnings) + sum(len(found.rows) for found in self.odd_cells)
        self.headers = [
            (b"content-type", b"text/csv; charset=utf-8"),
            (b"tellwhy-version", b"%d" % self.served.stored.version),
            (b"tellwhy-warnings", b"%d" % warning_count),
        ]
        return self._pieces
