"""Turns a column's statistics into its final type, cell rules, profile and warnings."""

import re
from collections import Counter
from datetime import date
from itertools import islice

import polars as pl

from app.datasets.description import CellRules, ColumnInfo, Profile, TopValue
from app.datasets.inference.cells import json_number, read_numbers, typed_labels
from app.datasets.inference.column_names import names_id, names_row_number, names_time
from app.datasets.inference.column_types import ColumnInference
from app.datasets.inference.dates import HOLDS_DATE, iso_date
from app.datasets.inference.spellings import merged_spellings
from app.datasets.inference.stats import NumberStats
from app.datasets.options import DateOrder
from models.core.data.table import FeatureType
from models.core.messages import listed, shown

_MIN_ID_ROWS = 10
_MIN_ROWS_WITH_GAPS = 50
_MAX_MEAN_GAP = 4
_NEARLY_ALL = 0.95
_TOP_VALUES = 10
_EXAMINED_VALUES = 20
_SHORT_CELL = 50
_WITH_UNIT = re.compile(
    r"[-+~≈<>≤≥]?[$€£¥₹]?[0-9][0-9.,]*(?!(?:st|nd|rd|th)$|-|[A-Z][a-z]{3}) ?[^\s0-9.,]{1,8}[23]?$"
    r"|(?:[A-Z]{3} |[A-Z]{1,2}\$ ?|[~≈<>≤≥]=? ?)[0-9][0-9.,]*$"
)
_REGION = re.compile("(?i)eu|emea|apac|apj|latam|asia|europe")
# What writes a pandas frame gives these names to an index that has none.
_PANDAS_INDEX = re.compile(r"__index_level_[0-9]+__|Unnamed: 0")
# Every program agrees on the century of a two-digit year from here to today.
_FIRST_USUAL_YEAR = 1970


def top_values(counts: Counter[str], rules: CellRules) -> list[TopValue]:
    """A category's commonest values, for its profile."""
    top = sorted(counts, key=lambda text: (-counts[text], text))[:_TOP_VALUES]
    labels = typed_labels(top, rules.decimal, rules.percent) if rules.literals else top
    return [TopValue(value=v, count=counts[text]) for v, text in zip(labels, top, strict=True)]


class ColumnDescriber:
    def __init__(self, column: ColumnInference, name: str, rows: int) -> None:
        self._column, self._context, self._name, self._rows = column, column.context, name, rows
        self._rules, self._declared = column.rules, column.heading.type

    def describe(self) -> ColumnInfo:
        if self._column.is_number(self._rows):
            return self._describe_numbers()
        if self._column.is_date(self._rows):
            return self._describe_dates(self._column.date_order())
        return self._describe_strings()

    def _describe_numbers(self) -> ColumnInfo:
        stats = self._column.numbers
        self._report_unparsed(stats, "number")
        self._report_infinities()
        self._report_merges()
        if ambiguous := self._column.ambiguous_number:
            value = read_numbers(pl.Series([ambiguous]), self._rules.decimal, ()).values[0]
            self._warn(
                "ambiguous_numbers",
                f"{shown(ambiguous)} was read as {json_number(float(value))}. If that is "
                f"wrong, set decimal={',' if self._rules.decimal == '.' else '.'}",
            )
        # As labels, 1E2 and 10E1 would be one integer.
        pair = self._column.merges.pair
        merges_labels = (
            pair and len({*typed_labels(pair, self._rules.decimal, self._rules.percent)}) == 1
        )
        self._rules.literals = self._column.heading.origin != "strings" and not merges_labels
        profile = stats.profile(json_number)
        profile.whole = stats.whole
        is_id = self._rows >= _MIN_ID_ROWS and self._are_row_numbers()
        return self._info("number", is_id, self._rows - stats.count, profile)

    def _are_row_numbers(self) -> bool:
        """Whether the column's integers are an id, though its name does not call them one."""
        stats = self._column.numbers
        if not stats.are_distinct_integers(self._rows):
            return False
        # Measurements that lay this close together would repeat, unless they were set on a grid.
        has_gaps = self._rows >= _MIN_ROWS_WITH_GAPS and not stats.is_evenly_spaced()
        # Times have gaps too: 20240201 follows 20240131.
        spacing = _MAX_MEAN_GAP if has_gaps and not names_time(self._name) else 1
        return stats.high - stats.low < spacing * self._rows or names_row_number(self._name)

    def _describe_dates(self, order: DateOrder) -> ColumnInfo:
        stats = self._column.dates[order]
        self._report_unparsed(stats, "date")
        self._report_century()
        self._rules.date_order = order
        counts = [other.count for other in self._column.dates.values()]
        if self._column.ambiguous_date and counts.count(stats.count) > 1:
            self._rules.date_order_guessed = True
            self._warn(
                "ambiguous_dates",
                f"dates such as {shown(self._column.ambiguous_date)} fit either order, and "
                f"were read as {order}. Set date_order to day_first or month_first to be sure.",
            )
        return self._info("date", False, self._rows - stats.count, stats.profile(iso_date))

    def _describe_strings(self) -> ColumnInfo:
        strings, rules, numbers = self._column.strings, self._rules, self._column.numbers
        rules.kept = self._kept_markers()
        kept = Counter({marker: strings.missing[marker] for marker in rules.kept})
        counts, filled = strings.counts + kept, strings.count + kept.total()
        distinct = strings.distinct() + len(rules.kept)
        all_numbers = numbers.count >= filled > 0
        rules.literals = self._column.heading.origin == "typed" or (
            self._column.heading.origin == "text" and all_numbers and not self._column.has_codes
        )
        profile = Profile(distinct=distinct)
        is_text = self._is_text(distinct, filled)
        if self._declared is None:
            self._report_missed_type("text" if is_text else "category")
        if self._context.expected and not numbers.unparsed:
            self._report_infinities()
        if is_text:
            return self._info("text", False, self._rows - filled, profile)
        # Numbers with a few stray words are no codes, and a real id is sometimes entered twice.
        is_code = self._column.is_codes() or numbers.count * 2 < filled
        is_id = strings.all_codes and is_code and distinct == filled
        is_id |= names_id(self._name) and distinct >= _NEARLY_ALL * filled
        if is_id and filled >= _MIN_ID_ROWS and self._declared is None:
            return self._info("category", True, self._rows - filled, profile)
        if self._context.options.merge_spellings is not False and self._declared is None:
            self._merge_spellings(counts)
            profile.distinct -= len(rules.spellings)
        profile.top = top_values(counts, rules)
        if not filled:
            self._warn("empty_column", "there are no values.")
        return self._info("category", False, self._rows - filled, profile)

    def _kept_markers(self) -> list[str]:
        """Missing markers that are values here, such as NA among codes like DE and FR."""
        strings = self._column.strings
        seen = strings.missing.keys() - {"", *(self._context.options.missing or ())}
        if self._declared is not None or self._context.keeps_markers:
            return sorted(seen)
        values = strings.counts.keys()
        if "NA" not in seen or not values:
            return []
        if all(re.fullmatch("[A-Z]{2}", v) for v in values) or any(map(_REGION.fullmatch, values)):
            return ["NA"]
        if all(re.fullmatch("[A-Z]{1,4}", value) for value in values):
            self._warn(
                "ambiguous_missing",
                f"'NA' counts as missing. If it is a code like {shown(min(values))}, set "
                "default_missing=false.",
            )
        return []

    def _is_text(self, distinct: int, filled: int) -> bool:
        if self._declared is not None:
            return self._declared == "text"
        length, mostly_distinct = self._column.strings.mean_words(), distinct * 2 > filled
        if length >= 3:
            return mostly_distinct or distinct > 3
        are_names = distinct <= _TOP_VALUES and all(map(str.istitle, self._column.strings.counts))
        return length >= 1.8 and mostly_distinct and distinct > 2 and not are_names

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

    def _report_missed_type(self, kind: str) -> None:
        """Say why a column of strings is not the numbers or dates that most of it holds."""
        column = self._column
        parsed = {"numbers": column.numbers, "dates": column.dates[column.date_order()]}
        for name, stats in parsed.items():
            if stats.is_mostly_parsed():
                self._warn(
                    f"mostly_{name}",
                    f"most cells are {name}, but {stats.unparsed:,} are not{self._examples(stats)}"
                    f", so it is a {kind}. If those mean missing, name them in the option missing.",
                )
                return
        first = islice(column.strings.counts, _EXAMINED_VALUES)
        values = [value for value in first if len(value) < _SHORT_CELL]
        half = min(len(column.strings.counts), _EXAMINED_VALUES) / 2
        if len(dated := [value for value in values if re.search(HOLDS_DATE, value)]) > half:
            self._warn(
                "unread_dates",
                f"cells such as {shown(dated[0])} hold more than a date, such as a weekday or a "
                "zone's name, so are not read as dates. Write them as 2024-01-31T14:05-04:00.",
            )
        elif len(measured := [*filter(_WITH_UNIT.match, values)]) > max(half, 2):
            self._warn(
                "numbers_with_units",
                f"cells such as {shown(min(measured))} hold a unit, so they are not read as "
                "numbers. Write them in one unit, and move that into the column's name.",
            )

    def _report_merges(self) -> None:
        merges = self._column.merges
        if len(merges.currencies) > 1:
            self._warn(
                "mixed_currencies",
                f"amounts in {listed(sorted(merges.currencies))} were read as if in one currency. "
                "Convert them, or give the currency a column of its own.",
            )
        if merges.pair:
            self._warn(
                "values_merged",
                f"{' and '.join(map(shown, merges.pair))} were read as the same number. If they "
                "are codes, make the column a category in the job's types.",
            )

    def _report_infinities(self) -> None:
        if count := self._column.infinities:
            self._warn(
                "infinite_values", f"{count:,} of the cells are infinite, and count as missing."
            )

    def _report_century(self) -> None:
        if not self._column.century:
            return
        first, last = self._column.century.years
        if first < _FIRST_USUAL_YEAR or last > date.today().year:
            self._warn(
                "two_digit_years",
                f"years of two digits were read as {first} to {last}. If that is wrong, write all "
                "four digits.",
            )

    def _report_unparsed(self, stats: NumberStats, kind: str) -> None:
        if stats.unparsed:
            self._warn(
                "stray_values",
                f"{stats.unparsed:,} of the cells cannot be read as a {kind} and count "
                f"as missing{self._examples(stats)}.",
            )

    def _warn(self, code: str, finding: str) -> None:
        self._context.warn(code, f"In {self._name!r}, {finding}", self._name)

    def _examples(self, stats: NumberStats) -> str:
        found = [f"{shown(cell)} in {self._context.locate([n])}" for n, cell in stats.examples]
        return f" ({', '.join(found)})" if found else ""

    def _info(
        self, used_as: FeatureType, is_id: bool, missing: int, profile: Profile
    ) -> ColumnInfo:
        return ColumnInfo(
            name=self._name,
            type="id" if is_id or _PANDAS_INDEX.fullmatch(self._name) else used_as,
            missing=missing,
            used_as=used_as,
            profile=profile,
            rules=self._rules,
        )
