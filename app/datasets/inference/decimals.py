"""Guesses each column's decimal mark: from its own cells, else other columns, else a default."""

from typing import NamedTuple

from app.datasets.context import ReadContext
from app.datasets.inference.cells import (
    NUMBER_LIKE,
    NUMBER_PATTERNS,
    StringCells,
    bare_numbers,
    starts_like,
    trimmed,
)
from app.datasets.options import DecimalMark
from app.datasets.storage.parts import Part

_SAMPLE_CELLS = 1000


class DecimalGuess(NamedTuple):
    mark: DecimalMark
    ambiguous: str | None = None
    """A cell such as 1,234 that fits either mark, if nothing in the file decides."""


class DecimalEvidence(NamedTuple):
    mark: DecimalMark | None = None
    example: str | None = None


def guess_decimals(part: Part, context: ReadContext) -> list[DecimalGuess]:
    """One guess for each column, from a file's first part."""
    reading = context.reading
    if given := context.options.decimal:
        reading.decimal = given
        # Numbers that their format stores as such were written out with a point.
        return [DecimalGuess("." if h.origin == "typed" else given) for h in context.headings]
    found = {
        index: decimal_evidence(cells)
        for index, cells in enumerate(part.columns)
        if isinstance(cells, StringCells)
    }
    semicolons = reading.delimiter == ";"
    if semicolons or part.decimal == "," or any(mark == "," for mark, _ in found.values()):
        plain = part.strings(set(range(part.width)) - found.keys())
        found |= {index: decimal_evidence(cells) for index, cells in plain.items()}
    marks = {mark for mark, _ in found.values() if mark}
    # In other formats, numbers that are stored as such do not follow the text around them.
    is_uniform = len(marks) == 1 and reading.format == "delimited"
    if marks == {","}:
        reading.decimal = ","
    guesses = []
    for index in range(part.width):
        mark, example = found.get(index, DecimalEvidence())
        if mark:
            guesses.append(DecimalGuess(mark))
        elif is_uniform:
            unusual = reading.decimal == reading.delimiter
            guesses.append(DecimalGuess(reading.decimal, example if unusual else None))
        else:
            has_comma = "," in (example or "")
            ambiguous = example if has_comma or semicolons or "," in marks else None
            guesses.append(DecimalGuess("," if has_comma and semicolons else ".", ambiguous))
    return guesses


def decimal_evidence(strings: StringCells) -> DecimalEvidence:
    """The mark under which more of a sample of the cells are numbers, or an example of a tie."""
    if not starts_like(strings, NUMBER_LIKE):
        return DecimalEvidence()
    cells = strings.cells()
    sample = cells.drop_nulls()
    sample = sample.gather_every(len(sample) // _SAMPLE_CELLS + 1)
    if not sample.str.contains("[.,]").any():
        sample = cells
    sample = bare_numbers(trimmed(sample.filter(sample.str.contains("[.,]"))))
    point, comma = (sample.str.contains(pattern) for pattern in NUMBER_PATTERNS.values())
    if (point | comma).sum() * 2 <= len(sample):
        return DecimalEvidence()
    lead = int(point.sum()) - int(comma.sum())
    if lead:
        return DecimalEvidence("." if lead > 0 else ",")
    return DecimalEvidence(example=next(iter(sample.filter(point & comma)), None))
