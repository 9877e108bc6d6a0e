"""The rules for a cell: when it is a gap, and what number or label it stands for."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets.options import DecimalMark
from models.core.arrays import Floats, Indices
from models.core.labels import Label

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


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def starts_like(cells: pl.Series, pattern: str) -> bool:
    """Whether most of the first filled cells match, which is a hint at the rest."""
    first = cells.drop_nulls().head(9).to_list()
    return sum(bool(re.match(pattern, cell)) for cell in first) * 3 > len(first)


def tolerated(misfits: int, fits: int, rows: int) -> bool:
    """Whether so few cells are words that they can count as gaps among the figures."""
    return misfits * 49 <= fits or (misfits == 1 and fits > 1 and rows >= 10)


def read_numbers(cells: pl.Series, decimal: DecimalMark, missing: Sequence[str]) -> Figures:
    """Most cells are cast at once; only those that fail are cleaned."""
    has_commas = decimal == "," and cells.dtype == pl.String
    plain = cells.str.replace(",", ".", literal=True) if has_commas else cells
    values = plain.cast(pl.Float64, strict=False).to_numpy()
    if has_commas:
        has_thousands = cells.str.contains(".", literal=True).fill_null(False).to_numpy()
        values = np.where(has_thousands, np.nan, values)
    found = read_rest(cells, values, missing, lambda rest: _spelt_numbers(rest, decimal))
    if marks := _numeric_marks(tuple(missing)):
        return found._replace(values=np.where(np.isin(found.values, marks), np.nan, found.values))
    return found


def read_rest(
    cells: pl.Series, values: Floats, missing: Sequence[str], parse: Callable[[pl.Series], Floats]
) -> Figures:
    """Fill in `values` with what `parse` makes of the cells that have none yet."""
    if cells.dtype != pl.String:
        return Figures(values, _NO_ROWS)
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
    values = read_numbers(pl.Series(texts, dtype=pl.String), decimal, ()).values.tolist()
    labels: list[Label] = []
    for text, value in zip(texts, values, strict=True):
        number = exact_number(text, value)
        if isinstance(number, int) and not re.match(r"0[0-9]", text):
            labels.append(number)
        elif np.isfinite(value) and repr(value) == text.replace(decimal, "."):
            labels.append(value)
        else:
            labels.append({"true": True, "false": False}.get(text, text))
    return labels
