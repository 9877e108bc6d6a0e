"""The rules for a cell: when it is a gap, and what number or label it stands for."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets.options import DecimalMark
from models.core.arrays import Floats, Indices, Mask
from models.core.data.labels import Label

DEFAULT_MISSING = ["?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"]
_SHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# Among words these may be values; among numbers and dates they are gaps.
_NO_FIGURE = ["", "-", "--", "–", "—", ".", "..", "...", "na", "NAN", "NaT", *_SHEET_ERRORS]
_PADDING = " \t\r\n\0\u00a0\u2007\u202f\u3000\ufeff\u200b"
_UNIT = r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹%]$"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})")
_EXACT_INTEGERS = 2**53
_NO_ROWS: Indices = np.empty(0, np.int64)
_INDIAN_GROUPS = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"

NUMBER_PATTERNS: dict[DecimalMark, str] = {
    ".": rf"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[, '’][0-9]{{3}})+|{_INDIAN_GROUPS})"
    rf"(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}$",
    ",": r"^[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+)"
    rf"(?:,[0-9]+)?|,[0-9]+){_EXPONENT}$",
}
# A cheap test that every number passes, in Python's and Polars' dialects alike.
NUMBER_LIKE = r"^[\s\x00(+\-−－$€£¥₹.,]*\d[\d\s\x00.,．'’)%$€£¥₹]*(?:[eE][+-]?\d+\s*|-)?$"


class Figures(NamedTuple):
    """A column read as numbers or as dates."""

    values: Floats
    """NaN for a gap or a misfit."""
    misfits: Indices


class Words(NamedTuple):
    """A column as text. The rules for a cell need only be applied to `values`."""

    values: pl.Series
    """Not all distinct; null for an empty cell."""
    places: Indices
    """Each row's place in `values`."""

    def cells(self) -> pl.Series:
        return self.values.gather(self.places)

    def cell(self, row: int) -> str:
        return str(self.values[int(self.places[row])])

    def figures(self, read: Callable[[pl.Series], Figures]) -> Figures:
        values, misfits = read(self.values)
        rows = np.flatnonzero(np.isin(self.places, misfits)) if len(misfits) else _NO_ROWS
        return Figures(values[self.places], rows)


Cells = Floats | Words
"""A column is floats where all its cells are gaps or plainly written numbers."""


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def starts_like(cells: Words, pattern: str) -> bool:
    """Whether most of the first filled cells match, which is a hint at the rest."""
    values, places = cells
    if values.has_nulls():
        places = places[values.is_not_null().to_numpy()[places]]
    first = [values[place] for place in places[:9].tolist()]
    return sum(bool(re.match(pattern, cell)) for cell in first) * 3 > len(first)


def tolerated(misfits: int, fits: int, rows: int) -> bool:
    """Whether so few cells are words that they can count as gaps among the figures."""
    return misfits * 49 <= fits or (misfits == 1 and fits > 1 and rows >= 10)


def numbers_in(cells: Cells, decimal: DecimalMark, missing: Sequence[str]) -> Figures:
    if isinstance(cells, Words):
        values, misfits = cells.figures(lambda words: read_numbers(words, decimal, missing))
    else:
        values, misfits = cells, _NO_ROWS
    if marks := _numeric_marks(tuple(missing)):
        values = np.where(np.isin(values, marks), np.nan, values)
    return Figures(values, misfits)


def read_numbers(cells: pl.Series, decimal: DecimalMark, missing: Sequence[str]) -> Figures:
    """Most cells are cast at once; only those that fail are cleaned."""
    values = _cast(cells, decimal)
    return read_rest(cells, values, missing, lambda rest: _spelt_numbers(rest, decimal))


def plain_figures(
    cells: pl.Series, decimal: DecimalMark, missing: Sequence[str]
) -> tuple[Floats, Mask]:
    """Their values, and which are gaps, or numbers that could not be codes such as 007 or +44."""
    values = _cast(cells, decimal)
    is_number = np.isfinite(values) & cells.str.contains("[.,eE]").to_numpy()
    is_gap = cells.str.strip_chars(" ").is_in(missing).to_numpy()
    return np.where(is_number & ~is_gap, values, np.nan), is_number | is_gap


def _cast(cells: pl.Series, decimal: DecimalMark) -> Floats:
    if decimal == ",":  # A point then marks thousands, which the cast must not take.
        cells = cells.str.replace_many([",", "."], [".", ","])
    return cells.cast(pl.Float64, strict=False).to_numpy()


def read_rest(
    cells: pl.Series, values: Floats, missing: Sequence[str], parse: Callable[[pl.Series], Floats]
) -> Figures:
    """Fill in `values` with what `parse` makes of the cells that have none yet."""
    unread = ~np.isfinite(values)
    if np.count_nonzero(unread) == cells.null_count():
        return Figures(values, _NO_ROWS)
    rest = trimmed(cells.filter(unread))
    filled = ~rest.is_in([*missing, *_NO_FIGURE]).fill_null(True).to_numpy()
    rows = np.flatnonzero(unread)[filled]
    values = np.where(unread, np.nan, values)
    if len(rows):
        values[rows] = parse(rest.filter(filled))
    misfits = rows[~np.isfinite(values[rows])]
    values[misfits] = np.nan
    return Figures(values, misfits)


def bare_numbers(cells: pl.Series) -> pl.Series:
    """Cells in ASCII digits, with any minus sign first and no currency or percent sign."""
    text = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
    return text.str.replace(r"^\((.+)\)$|^(.*[.,][0-9]+)-$", "-${1}${2}").str.replace(_UNIT, "${1}")


def _spelt_numbers(cells: pl.Series, decimal: DecimalMark) -> Floats:
    values = np.full(len(cells), np.nan)
    likely = cells.str.contains(NUMBER_LIKE)
    if likely.any():
        text = bare_numbers(cells.filter(likely))
        thousands = "," if decimal == "." else "."
        digits = text.str.replace_many([thousands, " ", "'", "’", decimal], ["", "", "", "", "."])
        numbers = digits.cast(pl.Float64, strict=False).to_numpy()
        valid = text.str.contains(NUMBER_PATTERNS[decimal]).to_numpy()
        values[likely.to_numpy()] = np.where(valid, numbers, np.nan)
    return values


@lru_cache(maxsize=8)
def _numeric_marks(missing: tuple[str, ...]) -> list[float]:
    """A mark such as -200 also stands for -200.0."""
    marks = (mark.replace(",", ".") for mark in missing)
    return [float(mark) for mark in marks if re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+", mark)]


def json_number(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) <= _EXACT_INTEGERS else value


def exact_number(text: str, value: float) -> int | float:
    """A cell's value, with all the digits of an integer that a float would round."""
    is_long = abs(value) >= _EXACT_INTEGERS and _INTEGER.fullmatch(text)
    return int(text) if is_long and abs(value) < 2**63 else json_number(value)


def literals(texts: Sequence[str], decimal: DecimalMark) -> list[Label]:
    """Numbers and booleans as such, wherever that keeps apart what the text keeps apart."""
    values = read_numbers(pl.Series(texts, dtype=pl.String), decimal, ()).values
    # Python and Polars spell the smallest floats differently, and parts are written by both.
    spellings = pl.Series(values).cast(pl.String)
    labels: list[Label] = []
    for text, value, spelling in zip(texts, values.tolist(), spellings, strict=True):
        number = exact_number(text, value)
        if isinstance(number, int) and not re.match(r"0[0-9]", text):
            labels.append(number)
        elif np.isfinite(value) and text.replace(decimal, ".") in (repr(value), spelling):
            labels.append(value)
        else:
            labels.append({"true": True, "false": False}.get(text, text))
    return labels
