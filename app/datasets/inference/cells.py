"""The rules for a cell: when it is missing, and what number or label it stands for."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets.model_reading import DEFAULT_MISSING, TRUTHS, numeric_markers
from app.datasets.options import DecimalMark, PercentMeaning
from models.core.arrays import Floats, Indices
from models.core.data.labels import Label

_SHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# Among strings these may be values; among numbers and dates they are missing.
_PLACEHOLDERS = ["", "-", "--", "–", "—", ".", "..", "...", "na", "NAN", "NaT", *_SHEET_ERRORS]
INFINITIES = [
    sign + word
    for sign in ("", "+", "-")
    for word in ("inf", "Inf", "INF", "infinity", "Infinity", "∞")
]
"""No model can use one, so among numbers they are missing."""
_PADDING = " \t\r\n\0\u00a0\u2007\u202f\u3000\ufeff\u200b"
_UNIT = r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹%]$"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})")
EXACT_INTEGERS = 2**53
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


class ParsedNumbers(NamedTuple):
    """A column parsed as numbers, or as dates in seconds since 1970."""

    values: Floats
    """NaN where a cell is missing or unparsed."""
    unparsed: Indices
    """The rows whose cell is neither a value nor missing."""


class StringCells(NamedTuple):
    """A dictionary-encoded column of strings. A rule need only be applied to `values`."""

    values: pl.Series
    """Not all distinct; null for an empty cell."""
    indices: Indices
    """Each row's index in `values`."""

    def cells(self) -> pl.Series:
        return self.values.gather(self.indices)

    def cell(self, row: int) -> str:
        return str(self.values[int(self.indices[row])])

    def parse(self, read: Callable[[pl.Series], ParsedNumbers]) -> ParsedNumbers:
        values, unparsed = read(self.values)
        rows = np.flatnonzero(np.isin(self.indices, unparsed)) if len(unparsed) else _NO_ROWS
        return ParsedNumbers(values[self.indices], rows)


Cells = Floats | StringCells
"""A column of one part. `Part.read` says when it is floats."""


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def starts_like(cells: StringCells, pattern: str) -> bool:
    """Whether over a third of the first non-empty cells match: a cheap hint at the type."""
    values, indices = cells
    if values.has_nulls():
        indices = indices[values.is_not_null().to_numpy()[indices]]
    first = [values[index] for index in indices[:9].tolist()]
    return sum(bool(re.match(pattern, cell)) for cell in first) * 3 > len(first)


def few_unparsed(unparsed: int, parsed: int, rows: int) -> bool:
    """Whether so few cells are unparsed that they can count as missing: 2%, or 1 in 10+ rows."""
    return parsed >= max(49 * unparsed, 1) or (unparsed == 1 and parsed > 1 and rows >= 10)


def extra_markers(missing: list[str]) -> list[str]:
    """Those of a file's missing markers that its option `missing` named."""
    count = len(DEFAULT_MISSING)
    return missing[count:] if missing[:count] == DEFAULT_MISSING else missing


def numbers_in(
    cells: Cells,
    decimal: DecimalMark,
    missing: Sequence[str],
    percent: PercentMeaning,
    booleans: bool = False,
) -> ParsedNumbers:
    """With `booleans`, each spelling of false is 0, and of true 1."""
    if isinstance(cells, StringCells):
        if booleans:
            cells = cells._replace(values=_booleans_as_digits(cells.values, missing))
        values, unparsed = cells.parse(lambda texts: read_numbers(texts, decimal, missing, percent))
    else:
        values, unparsed = cells, _NO_ROWS
    if markers := numeric_markers(tuple(missing)):
        values = np.where(np.isin(values, markers), np.nan, values)
    return ParsedNumbers(values, unparsed)


def _booleans_as_digits(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    words = trimmed(cells)
    digits = {word: str(int(truth)) for word, truth in TRUTHS.items()}
    found = words.str.to_lowercase().replace_strict(digits, default=None)
    return found.zip_with(found.is_not_null() & ~words.is_in(missing), cells)


def read_numbers(
    cells: pl.Series,
    decimal: DecimalMark,
    missing: Sequence[str],
    percent: PercentMeaning = "fraction",
) -> ParsedNumbers:
    """Parse strings as numbers: a quick cast, then a slower parse of those that it fails on."""
    parse = partial(_formatted_numbers, decimal=decimal, percent=percent)
    return parse_remaining(cells, cast_numbers(cells, decimal), [*missing, *INFINITIES], parse)


def cast_numbers(cells: pl.Series, decimal: DecimalMark) -> Floats:
    if decimal == ",":  # A point then marks thousands, which the cast must not take.
        cells = cells.str.replace_many([",", "."], [".", ","])
    return cells.cast(pl.Float64, strict=False).to_numpy()


def parse_remaining(
    cells: pl.Series, values: Floats, missing: Sequence[str], parse: Callable[[pl.Series], Floats]
) -> ParsedNumbers:
    """Fill the NaNs in `values` by calling `parse` on those of their cells that are not missing."""
    unread = ~np.isfinite(values)
    if np.count_nonzero(unread) == cells.null_count():
        return ParsedNumbers(values, _NO_ROWS)
    rest = trimmed(cells.filter(unread))
    filled = ~rest.is_in([*missing, *_PLACEHOLDERS]).fill_null(True).to_numpy()
    rows = np.flatnonzero(unread)[filled]
    values = np.where(unread, np.nan, values)
    if len(rows):
        values[rows] = parse(rest.filter(filled))
    unparsed = rows[~np.isfinite(values[rows])]
    values[unparsed] = np.nan
    return ParsedNumbers(values, unparsed)


def bare_numbers(cells: pl.Series) -> pl.Series:
    """Cells in ASCII digits, with any minus sign first and no currency or percent sign."""
    text = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
    return text.str.replace(r"^\((.+)\)$|^(.*[.,][0-9]+)-$", "-${1}${2}").str.replace(_UNIT, "${1}")


def _formatted_numbers(cells: pl.Series, decimal: DecimalMark, percent: PercentMeaning) -> Floats:
    values = np.full(len(cells), np.nan)
    likely = cells.str.contains(NUMBER_LIKE)
    if likely.any():
        text = bare_numbers(cells.filter(likely))
        thousands = "," if decimal == "." else "."
        digits = text.str.replace_many([thousands, " ", "'", "’", decimal], ["", "", "", "", "."])
        numbers = digits.cast(pl.Float64, strict=False).to_numpy()
        is_percent = cells.filter(likely).str.contains("%", literal=True).to_numpy()
        if percent == "fraction" and is_percent.any():
            # Parsed with an exponent, since 7.3 / 100 is not the float nearest to 0.073.
            exact = (digits + "e-2").cast(pl.Float64, strict=False).to_numpy()
            numbers = np.where(is_percent, np.where(np.isnan(exact), numbers / 100, exact), numbers)
        valid = text.str.contains(NUMBER_PATTERNS[decimal]).to_numpy()
        values[likely.to_numpy()] = np.where(valid, numbers, np.nan)
    return values


def json_number(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) <= EXACT_INTEGERS else value


def exact_number(text: str, value: float) -> int | float:
    """A cell's value, with all the digits of an integer that a float would round."""
    is_long = abs(value) >= EXACT_INTEGERS and _INTEGER.fullmatch(text)
    return int(text) if is_long and abs(value) < 2**63 else json_number(value)


def typed_labels(
    texts: Sequence[str], decimal: DecimalMark, percent: PercentMeaning
) -> list[Label]:
    """The texts as class labels: numbers and booleans where the text spells one, else strings."""
    values = read_numbers(pl.Series(texts, dtype=pl.String), decimal, (), percent).values
    # Python and Polars spell the smallest floats differently, and parts are written by both.
    by_polars = pl.Series(values).cast(pl.String)
    labels: list[Label] = []
    for text, value, spelling in zip(texts, values.tolist(), by_polars, strict=True):
        number, spellings = exact_number(text, value), (repr(value), spelling)
        is_fraction = percent == "fraction" and text.endswith("%")
        if isinstance(number, int) and not re.match(r"0[0-9]", text):
            labels.append(number)
        elif np.isfinite(value) and (is_fraction or text.replace(decimal, ".") in spellings):
            labels.append(value)
        else:
            labels.append({"true": True, "false": False}.get(text, text))
    return labels
