"""A reply's warnings about single cells: unseen categories or words, and far-off values."""

from collections.abc import Sequence
from heapq import nsmallest
from typing import Any

import numpy as np

from models.core.arrays import Indices
from models.core.data.dates import iso_from_seconds
from models.core.data.encoding import Rows, Unseen
from models.core.data.table import Table
from models.core.messages import shown
from models.core.problems import Notice
from models.monitoring.counting import FarCounts, FarDates, Outliers

OddCells = Unseen | Outliers


class UnknownWords(Unseen):
    """The rows in which a text has words, and the model knows no word of the row."""


_MAX_WARNINGS = 100
_FAR_IN_TIME = (
    "lies far outside the training {0}s, so a trend may make the answer worse than the "
    "model's score says; retrain it on rows nearer that {0}"
)
_CODES_AND_WORDS = {
    Unseen: ("unseen_category", "was not seen in training, so it counts as missing"),
    UnknownWords: ("unknown_words", "has no word that the model knows, so it counts as empty"),
    Outliers: ("out_of_range", "lies far outside the training values; check its unit"),
    FarDates: ("out_of_range", _FAR_IN_TIME.format("date")),
    FarCounts: ("out_of_range", _FAR_IN_TIME.format("time")),
}


def unknown_words(table: Table, rows: Rows, word_totals: Indices) -> list[UnknownWords]:
    """`word_totals` (texts, rows) are the words of each text, known or not."""
    knows_none = rows.words.starts[1:] == rows.words.starts[:-1]
    names = (feature.name for feature in table.features if feature.type == "text")
    return [
        UnknownWords(name, places, [texts[row] or "" for row in places.tolist()])
        for name, texts, totals in zip(names, table.texts, word_totals, strict=True)
        if len(places := np.flatnonzero(knows_none & (totals > 0)))
    ]


def cell_warnings(found: Sequence[OddCells]) -> list[Notice]:
    """The first cells of each kind, and how many more there are."""
    warnings = []
    for kind, (code, words) in _CODES_AND_WORDS.items():
        if not (columns := [each for each in found if type(each) is kind]):
            continue
        cells = (
            (row, column.feature, value)
            for column in nsmallest(_MAX_WARNINGS, columns, lambda c: (c.rows[0], c.feature))
            for row, value in zip(column.rows[:_MAX_WARNINGS].tolist(), column.values, strict=False)
        )
        first = nsmallest(_MAX_WARNINGS, cells)
        for row, feature, value in first:
            message = f"rows[{row}], field {feature!r}: {_quoted(kind, value)} {words}."
            warnings.append(Notice(code=code, message=message, loc=["rows", row, feature]))
        if more := sum(len(column.rows) for column in columns) - len(first):
            warnings.append(Notice(code=code, message=f"{more:,} more values are like those."))
    return warnings


def column_warning(cells: OddCells, first_row: int) -> Notice:
    """One warning for all of these cells, whose rows count from `first_row`."""
    kind, row = type(cells), first_row + int(cells.rows[0])
    code, words = _CODES_AND_WORDS[kind]
    message = (
        f"rows[{row}], field {cells.feature!r}: {_quoted(kind, cells.values[0])} {words}. "
        f"From there on, {len(cells.rows):,} values are like that."
    )
    return Notice(code=code, message=message, loc=["rows", row, cells.feature])


def _quoted(kind: type, value: Any) -> str:
    return shown(iso_from_seconds(value) if kind is FarDates else value)
