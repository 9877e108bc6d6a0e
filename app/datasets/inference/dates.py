"""Parses dates in their common formats, as seconds since 1970. A time with no offset is UTC."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets.inference.cells import ParsedNumbers, StringCells, parse_remaining
from app.datasets.options import DateOrder
from models.core.arrays import Floats

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
# Each spelling and its format. A and B are day and month in either order; Y is the year.
_DAYS = {
    r"\d{4}([-/.])\d\d?[-/.]\d\d?": "%Y{0}%m{0}%d",
    r"\d{4}年\d\d?月\d\d?日": "%Y年%m月%d日",
    r"\d\d?([-/.])\d\d?[-/.]\d{4}": "{A}{0}{B}{0}%Y",
    r"\d\d?([-/])\d\d?[-/]\d\d": "{A}{0}{B}{0}%y",
    r"\d\d\.\d\d\.\d\d": "{A}.{B}.%y",
    rf"\d\d?([-/ ]){_MONTH}(,?[-/ ])\d{{4}}": "%d{0}%B{1}%Y",
    rf"\d\d?([-/ ]){_MONTH}[-/ ]\d\d": "%d{0}%B{0}%y",
    rf"{_MONTH}(\.?[- ])\d\d?(,?[- ])\d{{4}}": "%B{0}%d{1}%Y",
}
_TIME = r"(T|,? )\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?( ?)(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?"
DATE_LIKE = rf"^\s*(?:{'|'.join(_DAYS)})(?:{_TIME})?\s*$".replace(r"\d", "[0-9]")
AMBIGUOUS_DATE = r"^\s*[0-9]{1,2}[-/.][0-9]{1,2}[-/.]"
HOLDS_DATE = (
    rf"(?!{DATE_LIKE})(?<![\d./-])(?:{'|'.join(_DAYS)})(?![\d./-])|{_MONTH} +\d\d? \d\d:\d\d"
)
"""Finds a date in a form that is not read, such as one with a weekday or a zone's name."""
SHORT_YEAR = rf"^\s*[0-9]{{1,2}}[-/. ](?:[0-9]{{1,2}}|{_MONTH})[-/. ]([0-9]{{2}})(?:[T, ]|$)"
_YEAR_SAMPLE = 2000
_YEARS_AHEAD = 40
# Tables record the past: a year ahead is as unlikely as five years ago.
_FUTURE_COST = 5

_EPOCH = datetime(1970, 1, 1)
# A format with a four-digit year also accepts a shorter one, as a year of antiquity.
_EARLIEST = (datetime(1000, 1, 1) - _EPOCH).total_seconds()
_LATEST = (datetime(9999, 12, 31, 23, 59, 59) - _EPOCH).total_seconds()
_FORMAT_SAMPLE = 20
_FIXED_FRACTION = r":\d\d\.((?:\d{3}){1,3})(?!\d)"


def dates_in(
    cells: StringCells, order: DateOrder, missing: Sequence[str], last_year: int | None
) -> ParsedNumbers:
    """A year of two digits falls in the hundred years that end with `last_year`."""
    unread = np.full(len(cells.values), np.nan)
    parse = partial(_seconds, order=order, last_year=last_year)
    return cells.parse(lambda strings: parse_remaining(strings, unread, missing, parse))


class Century(NamedTuple):
    last_year: int
    """The latest year that two digits stand for."""
    years: tuple[int, int]
    """The earliest and the latest that were seen."""


def guess_century(cells: pl.Series, this_year: int) -> Century | None:
    """The hundred years that keep a column's two-digit years closest to the present."""
    sample = cells.gather_every(len(cells) // _YEAR_SAMPLE + 1)
    digits = sample.str.extract(SHORT_YEAR).drop_nulls().unique().cast(pl.Int64).to_numpy()
    if not len(digits):
        return None
    ends = this_year + np.arange(_YEARS_AHEAD + 1)[:, None]
    years = ends - (ends - digits) % 100
    ahead = years - this_year
    costs = _FUTURE_COST * ahead.max(axis=1, initial=0) - ahead.min(axis=1, initial=0)
    ties = np.flatnonzero(costs == costs.min())
    best = int(ties[len(ties) // 2])
    return Century(this_year + best, (int(years[best].min()), int(years[best].max())))


def iso_date(seconds: float) -> str:
    moment = _EPOCH + timedelta(seconds=seconds)
    return moment.date().isoformat() if seconds % 86400 == 0 else moment.isoformat() + "Z"


def _seconds(cells: pl.Series, order: DateOrder, last_year: int | None) -> Floats:
    """Try the formats of a few unread cells on all of them, until no new format turns up."""
    seconds = np.full(len(cells), np.nan)
    unread = np.flatnonzero(cells.str.contains(DATE_LIKE).to_numpy())
    tried: set[str] = set()
    while len(unread):
        sample = cells.gather(unread[:: len(unread) // _FORMAT_SAMPLE + 1])
        formats = {form for cell in sample if (form := _format(cell, order))} - tried
        if not formats:
            break
        tried |= formats
        # Polars is several times quicker where it is told how many digits a fraction has.
        digits = re.search(_FIXED_FRACTION, sample[0])
        fixed = {form.replace("%.f", f".%{len(digits[1])}f") for form in formats if digits}
        for form in [*sorted(fixed - formats), *sorted(formats)]:
            texts = cells.gather(unread).str
            moments = texts.to_datetime(form, time_unit="us", strict=False, cache=False)
            if last_year and "%y" in form:
                centuries = (last_year - moments.dt.year()) // 100
                moments = moments.dt.offset_by((100 * centuries).cast(pl.String) + "y")
            found = moments.to_physical().to_numpy() / 1e6
            valid = (found >= _EARLIEST) & (found <= _LATEST)
            seconds[unread[valid]] = found[valid]
            unread = unread[~valid]
    return seconds


def _format(cell: str, order: DateOrder) -> str | None:
    first, second = ("%d", "%m") if order == "day_first" else ("%m", "%d")
    for pattern, template in _DAYS.items():
        if day := re.match(pattern, cell):
            form = template.format(*day.groups(), A=first, B=second)
            if day.end() == len(cell):
                return form
            if time := re.fullmatch(_TIME, cell[day.end() :]):
                return form + _time_format(*time.groups(""))
    return None


def _time_format(lead: str, seconds: str, fraction: str, noon: str, space: str, zone: str) -> str:
    form = lead + ("%I:%M" if noon else "%H:%M") + (seconds and ":%S") + (fraction and "%.f")
    offset = "%#z" if zone.startswith(("+", "-")) else zone
    return form + (noon and noon[:-2] + "%p") + space + offset
