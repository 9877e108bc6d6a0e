"""A surveyed column's type, profile and warnings."""

import re
from collections import Counter
from itertools import islice

import polars as pl

from app.datasets.cells import json_number, literals, read_numbers
from app.datasets.column_survey import ColumnSurvey
from app.datasets.dates import iso_date
from app.datasets.description import ColumnInfo, ColumnType, Profile, TopValue
from app.datasets.options import DateOrder
from app.datasets.spellings import merged_spellings
from app.datasets.tallies import FigureTally
from models.core.data.table import FeatureType
from models.core.messages import shown

_MIN_ID_ROWS = 10
_TOP_VALUES = 10
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?(?!(?:st|nd|rd|th)$)[^\s0-9.,]{1,5}$")


def describe_column(survey: ColumnSurvey, name: str, rows: int) -> ColumnInfo:
    return _Describer(survey, name, rows).describe()


class _Describer:
    def __init__(self, survey: ColumnSurvey, name: str, rows: int) -> None:
        self._survey, self._name, self._rows = survey, name, rows
        self._intake, self._rules, self._declared = survey.intake, survey.rules, survey.heading.type

    def describe(self) -> ColumnInfo:
        if self._survey.is_number(self._rows):
            return self._describe_numbers()
        if self._survey.is_date(self._rows):
            return self._describe_dates(self._survey.date_order())
        return self._describe_words()

    def _describe_numbers(self) -> ColumnInfo:
        tally = self._survey.numbers
        self._report_strays(tally, "number")
        if doubt := self._survey.decimal_doubt:
            value = read_numbers(pl.Series([doubt]), self._rules.decimal, ()).values[0]
            self._warn(
                "ambiguous_numbers",
                f"{shown(doubt)} was read as {json_number(float(value))}. If that is "
                f"wrong, set decimal={',' if self._rules.decimal == '.' else '.'}",
            )
        self._rules.literals = self._survey.heading.origin != "strings"
        profile = tally.profile(json_number)
        profile.whole = tally.whole
        is_id = self._rows >= _MIN_ID_ROWS and tally.is_run(self._rows)
        return self._info("number", is_id, self._rows - tally.count, profile)

    def _describe_dates(self, order: DateOrder) -> ColumnInfo:
        tally = self._survey.dates[order]
        self._report_strays(tally, "date")
        self._rules.date_order = order
        counts = [other.count for other in self._survey.dates.values()]
        if self._survey.either_order and counts.count(tally.count) > 1:
            self._rules.date_order_guessed = True
            self._warn(
                "ambiguous_dates",
                f"dates such as {shown(self._survey.either_order)} fit either order, and "
                f"were read as {order}. Set date_order to day_first or month_first to be sure.",
            )
        return self._info("date", False, self._rows - tally.count, tally.profile(iso_date))

    def _describe_words(self) -> ColumnInfo:
        words, rules, numbers = self._survey.words, self._rules, self._survey.numbers
        rules.kept = self._kept_marks()
        counts = words.counts + Counter({mark: words.gaps[mark] for mark in rules.kept})
        filled = words.count + sum(words.gaps[mark] for mark in rules.kept)
        distinct = words.distinct() + len(rules.kept)
        all_numbers = numbers.count >= filled > 0
        rules.literals = self._survey.heading.origin == "typed" or (
            self._survey.heading.origin == "text" and all_numbers and not self._survey.has_codes
        )
        profile = Profile(distinct=distinct)
        self._report_units()
        if self._is_text(distinct, filled):
            return self._info("text", False, self._rows - filled, profile)
        is_unique_code = words.all_codes and distinct == filled and numbers.count * 2 < filled
        is_id = is_unique_code or numbers.is_run(self._rows)
        if is_id and filled >= _MIN_ID_ROWS and self._declared is None:
            return self._info("category", True, self._rows - filled, profile)
        if self._intake.options.merge_spellings is not False and self._declared is None:
            self._merge_spellings(counts)
            profile.distinct -= len(rules.spellings)
        top = sorted(counts, key=lambda value: (-counts[value], value))[:_TOP_VALUES]
        labels = literals(top, rules.decimal) if rules.literals else top
        profile.top = [TopValue(value=v, count=counts[t]) for v, t in zip(labels, top, strict=True)]
        if not filled:
            self._warn("empty_column", "there are no values.")
        elif self._declared is None and numbers.falls_short():
            self._warn(
                "mostly_numbers",
                f"most cells are numbers, but {numbers.misfits:,} are not{self._examples(numbers)}"
                ", so it is a category. If those are gaps, name them in the option missing.",
            )
        return self._info("category", False, self._rows - filled, profile)

    def _kept_marks(self) -> list[str]:
        """Marks of a gap that are values here: declared ones, and NA among codes like DE and FR."""
        words = self._survey.words
        seen = words.gaps.keys() - {"", *(self._intake.options.missing or ())}
        if self._declared is not None or self._intake.keeps_marks:
            return sorted(seen)
        codes = words.counts.keys()
        among_codes = codes and all(re.fullmatch("[A-Z]{2}", code) for code in codes)
        return ["NA"] if among_codes and "NA" in seen else []

    def _is_text(self, distinct: int, filled: int) -> bool:
        if self._declared is not None:
            return self._declared == "text"
        words, mostly_distinct = self._survey.words.mean_words(), distinct * 2 > filled
        if words >= 3:
            return mostly_distinct or distinct > 3
        are_names = distinct <= _TOP_VALUES and all(map(str.istitle, self._survey.words.counts))
        return words >= 1.8 and mostly_distinct and distinct > 2 and not are_names

    def _merge_spellings(self, counts: Counter[str]) -> None:
        merged = self._rules.spellings = merged_spellings(counts)
        for rare, common in merged.items():
            counts[common] += counts.pop(rare)
        if merged:
            pairs = [f"{shown(rare)} as {shown(merged[rare])}" for rare in list(merged)[:5]]
            self._warn(
                "spellings_merged",
                f"other spellings were merged with the commonest, reading "
                f"{', '.join(pairs)}. Set merge_spellings=false to keep them apart.",
            )

    def _report_units(self) -> None:
        values = list(islice(self._survey.words.counts, 20))
        if len(values) > 5 and self._declared is None and all(map(_WITH_UNIT.match, values)):
            self._warn(
                "numbers_with_units",
                f"cells such as {shown(min(values))} hold a unit, so they are not read as numbers. "
                "Move the unit into the column's name.",
            )

    def _report_strays(self, tally: FigureTally, kind: str) -> None:
        if tally.misfits:
            self._warn(
                "stray_values",
                f"{tally.misfits:,} of the cells cannot be read as a {kind} and count "
                f"as missing{self._examples(tally)}.",
            )

    def _warn(self, code: str, finding: str) -> None:
        self._intake.warn(code, f"In {self._name!r}, {finding}", self._name)

    def _examples(self, tally: FigureTally) -> str:
        found = [f"{shown(cell)} in {self._intake.places([n])}" for n, cell in tally.examples]
        return f" ({', '.join(found)})" if found else ""

    def _info(
        self, used_as: FeatureType, is_id: bool, missing: int, profile: Profile
    ) -> ColumnInfo:
        kind: ColumnType = "id" if is_id else used_as
        return ColumnInfo(
            name=self._name,
            type=kind,
            missing=missing,
            used_as=used_as,
            profile=profile,
            rules=self._rules,
        )
