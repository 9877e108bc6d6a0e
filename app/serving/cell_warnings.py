"""A reply's warnings about single cells: unseen categories, and values far out of range."""

from collections.abc import Sequence
from heapq import nsmallest
from typing import Any

from models.core.data.dates import iso_from_seconds
from models.core.data.encoding import Unseen
from models.core.messages import shown
from models.core.problems import Notice
from models.monitoring.counting import FarCounts, FarDates, Outliers

OddCells = Unseen | Outliers

_MAX_WARNINGS = 100
_FAR_IN_TIME = (
    "lies far outside the training {0}s, so a trend may make the answer worse than the "
    "model's score says; retrain it on rows nearer that {0}"
)
_CODES_AND_WORDS = {
    Unseen: ("unseen_category", "was not seen in training, so it counts as missing"),
    Outliers: ("out_of_range", "lies far outside the training values; check its unit"),
    FarDates: ("out_of_range", _FAR_IN_TIME.format("date")),
    FarCounts: ("out_of_range", _FAR_IN_TIME.format("time")),
}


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
