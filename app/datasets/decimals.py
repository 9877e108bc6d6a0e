"""Which mark is the decimal one: a column's own cells say, else its neighbours', else a default."""

import re
from typing import NamedTuple

import polars as pl

from app.datasets.cells import NUMBER_LIKE, NUMBER_PATTERNS, bare_numbers, trimmed
from app.datasets.intake import Intake
from app.datasets.options import DecimalMark
from app.datasets.parts import Part

_SAMPLE_CELLS = 2000


class Choice(NamedTuple):
    mark: DecimalMark
    doubt: str | None = None
    """A cell such as 1,234 that nothing in the file settles."""


class _Evidence(NamedTuple):
    mark: DecimalMark | None = None
    either_way: str | None = None


def choose_decimals(part: Part, intake: Intake) -> list[Choice]:
    """One choice for each column, from a file's first part."""
    reading = intake.reading
    if given := intake.options.decimal:
        reading.decimal = given
        # Numbers that their format stores as such were written out with a point.
        return [Choice("." if h.origin == "typed" else given) for h in intake.headings]
    found = {
        place: _evidence(cells)
        for place, cells in enumerate(part.columns)
        if cells.dtype == pl.String
    }
    semicolons = reading.delimiter == ";"
    if reading.format == "delimited" and (semicolons or _marks(found) == {","}):
        found = {place: _evidence(cells) for place, cells in enumerate(part.head)} | found
    marks = _marks(found)
    if marks == {","}:
        reading.decimal = ","
    choices = []
    for place in range(part.width):
        mark, either_way = found.get(place, _Evidence())
        if mark:
            choices.append(Choice(mark))
        elif len(marks) == 1 and reading.format == "delimited":
            unusual = reading.decimal == reading.delimiter
            choices.append(Choice(reading.decimal, either_way if unusual else None))
        else:
            comma = semicolons and "," in (either_way or "")
            choices.append(Choice("," if comma else ".", either_way))
    return choices


def _marks(found: dict[int, _Evidence]) -> set[DecimalMark]:
    return {evidence.mark for evidence in found.values() if evidence.mark}


def _evidence(cells: pl.Series) -> _Evidence:
    cells = cells.drop_nulls()
    if not any(re.match(NUMBER_LIKE, cell) for cell in cells.head(20).to_list()):
        return _Evidence()
    marked = cells.filter(cells.str.contains("[.,]"))
    sample = bare_numbers(trimmed(marked.gather_every(len(marked) // _SAMPLE_CELLS + 1)))
    point, comma = (sample.str.contains(pattern) for pattern in NUMBER_PATTERNS.values())
    if (point | comma).sum() * 2 <= len(sample):
        return _Evidence()
    lead = point.sum() - comma.sum()
    if lead:
        return _Evidence("." if lead > 0 else ",")
    return _Evidence(either_way=next(iter(sample.filter(point & comma)), None))
