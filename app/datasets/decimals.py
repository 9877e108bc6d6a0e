"""Which mark is the decimal one: a column's own cells say, else its neighbours', else a default."""

from typing import NamedTuple

from app.datasets.cells import (
    NUMBER_LIKE,
    NUMBER_PATTERNS,
    Words,
    bare_numbers,
    starts_like,
    trimmed,
)
from app.datasets.intake import Intake
from app.datasets.options import DecimalMark
from app.datasets.parts import Part

_SAMPLE_CELLS = 1000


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
        if isinstance(cells, Words)
    }
    semicolons = reading.delimiter == ";"
    if semicolons or "," in {part.decimal, *_marks(found)}:
        plain = part.words(set(range(part.width)) - found.keys())
        found |= {place: _evidence(cells) for place, cells in plain.items()}
    marks = _marks(found)
    # In other formats, numbers that are stored as such do not follow the text around them.
    is_uniform = len(marks) == 1 and reading.format == "delimited"
    if marks == {","}:
        reading.decimal = ","
    choices = []
    for place in range(part.width):
        mark, either_way = found.get(place, _Evidence())
        if mark:
            choices.append(Choice(mark))
        elif is_uniform:
            unusual = reading.decimal == reading.delimiter
            choices.append(Choice(reading.decimal, either_way if unusual else None))
        else:
            has_comma = "," in (either_way or "")
            doubt = either_way if has_comma or semicolons or "," in marks else None
            choices.append(Choice("," if has_comma and semicolons else ".", doubt))
    return choices


def _marks(found: dict[int, _Evidence]) -> set[DecimalMark]:
    return {evidence.mark for evidence in found.values() if evidence.mark}


def _evidence(words: Words) -> _Evidence:
    if not starts_like(words, NUMBER_LIKE):
        return _Evidence()
    cells = words.cells()
    sample = cells.drop_nulls()
    sample = sample.gather_every(len(sample) // _SAMPLE_CELLS + 1)
    if not sample.str.contains("[.,]").any():
        sample = cells
    sample = bare_numbers(trimmed(sample.filter(sample.str.contains("[.,]"))))
    point, comma = (sample.str.contains(pattern) for pattern in NUMBER_PATTERNS.values())
    if (point | comma).sum() * 2 <= len(sample):
        return _Evidence()
    lead = int(point.sum()) - int(comma.sum())
    if lead:
        return _Evidence("." if lead > 0 else ",")
    return _Evidence(either_way=next(iter(sample.filter(point & comma)), None))
