"""One column's type and profile, from all of its cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, islice

import polars as pl

from app.datasets.cells import (
    NUMBER_LIKE,
    json_number,
    literals,
    read_numbers,
    starts_like,
    tolerated,
)
from app.datasets.dates import DATE_LIKE, EITHER_ORDER, iso_date, read_dates
from app.datasets.decimals import Choice
from app.datasets.description import CellRules, ColumnInfo, ColumnType, Profile, TopValue
from app.datasets.intake import Block, Heading, Intake, shown
from app.datasets.options import DateOrder
from app.datasets.spellings import merged_spellings
from app.datasets.tallies import FigureTally, WordTally
from models.core.table import FeatureType

_MIN_ID_ROWS = 10
_TOP_VALUES = 10
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?(?!(?:st|nd|rd|th)$)[^\s0-9.,]{1,5}$")
_FIGURE_LIKE = f"{NUMBER_LIKE}|{DATE_LIKE}"
# A postcode or a telephone number. In JSON, whoever wrote "+10" as a string meant that string.
_CODE = r"^\s*(?:0[0-9]+|\+[0-9]{8,})\s*$"
_QUOTED_CODE = r"^\s*[0+][0-9]+\s*$"


class ColumnSurvey:
    """Tallies a column as numbers, as dates in either order and as words, then picks one."""

    def __init__(
        self, intake: Intake, position: int, decimal: Choice, count_words: bool = False
    ) -> None:
        self._intake = intake
        self._heading: Heading = intake.headings[position]
        self._missing = intake.reading.missing
        self._rules = CellRules(position=position, decimal=decimal.mark)
        self._decimal_doubt = decimal.doubt
        self._count_words = count_words or self._heading.type in ("category", "text")
        self._skipped_words = False
        self._has_codes = False
        self._numbers = FigureTally()
        given = intake.options.date_order
        orders: list[DateOrder] = [given] if given else ["day_first", "month_first"]
        self._dates = {order: FigureTally() for order in orders}
        self._either_order: str | None = None
        self._words = WordTally(self._missing)

    def add(self, block: Block) -> None:
        position, lines = self._rules.position, block.lines
        cells = block.part.columns[position]
        if self._count_words or not block.part.floats_follow(self._rules.decimal, self._missing):
            cells = cells if cells.dtype == pl.String else block.part.texts[position]
        untried = {self._add_numbers: [self._numbers], self._add_dates: list(self._dates.values())}
        # Counting words costs most, so it is left out while the cells are clearly figures.
        if not self._count_words and (add := self._likely(cells)):
            del untried[add]
            if filled := add(cells, lines):
                self._skipped_words = True
                for tally in chain(*untried.values()):
                    tally.misfits += filled
                return
        values, counts = self._words.add(cells)
        filled = int(counts.sum())
        figures = int(counts.to_numpy()[values.str.contains(_FIGURE_LIKE).to_numpy()].sum())
        for add, tallies in untried.items():
            if figures * 10 > filled or any(tally.count for tally in tallies):
                add(cells, lines)
            else:
                for tally in tallies:
                    tally.misfits += filled

    def needs_words(self, rows: int) -> bool:
        """Whether parts were passed over as figures, in a column that then proved to hold words."""
        return self._skipped_words and not (self._is_number(rows) or self._is_date(rows))

    def is_empty(self) -> bool:
        words = self._words
        return not (self._skipped_words or words.count or words.gaps.keys() - {""})

    def describe(self, name: str, rows: int) -> ColumnInfo:
        if self._is_number(rows):
            return self._describe_numbers(name, rows)
        if self._is_date(rows):
            return self._describe_dates(name, rows, self._date_order())
        return self._describe_words(name, rows)

    def _likely(self, cells: pl.Series) -> Callable[[pl.Series, Sequence[int]], int] | None:
        if cells.dtype != pl.String:
            return self._add_numbers
        if starts_like(cells, DATE_LIKE):
            return self._add_dates
        return self._add_numbers if starts_like(cells, NUMBER_LIKE) else None

    def _add_numbers(self, cells: pl.Series, lines: Sequence[int]) -> int:
        """Returns the number of filled cells if they are clearly numbers, else 0."""
        figures = read_numbers(cells, self._rules.decimal, self._missing)
        fits, misfits = self._numbers.add(figures, cells, lines), len(figures.misfits)
        if cells.dtype != pl.String:
            return max(fits, 1)
        if fits and self._numbers.whole and not self._has_codes:
            is_quoted = self._heading.origin == "strings"
            self._has_codes = cells.str.contains(_QUOTED_CODE if is_quoted else _CODE).any()
        is_clear = fits and tolerated(misfits, fits, len(cells)) and not self._is_codes()
        return fits + misfits if is_clear else 0

    def _add_dates(self, cells: pl.Series, lines: Sequence[int]) -> int:
        """Returns the number of filled cells if they are clearly dates, else 0."""
        either_order = cells.filter(cells.str.contains(EITHER_ORDER))
        if len(either_order) and not self._either_order:
            self._either_order = either_order[0].strip()
        figures, filled = None, 0
        for order, tally in self._dates.items():
            if figures is None or len(either_order):
                figures = read_dates(cells, order, self._missing)
            fits, misfits = tally.add(figures, cells, lines), len(figures.misfits)
            if fits and tolerated(misfits, fits, len(cells)):
                filled = fits + misfits
        return filled

    def _is_codes(self) -> bool:
        return self._has_codes and self._numbers.whole

    def _is_date(self, rows: int) -> bool:
        return self._heading.type in (None, "date") and self._dates[self._date_order()].fits(rows)

    def _is_number(self, rows: int) -> bool:
        tally = self._numbers
        if self._heading.type is not None:
            return self._heading.type == "number" and tally.count > 0
        return tally.fits(rows) and not self._is_codes()

    def _date_order(self) -> DateOrder:
        """The order that more cells fit, else the one that goes with the file's other habits."""
        reading = self._intake.reading
        continental = reading.decimal == "," or reading.delimiter == ";"
        american = "/" in (self._either_order or "") and not continental
        usual = "month_first" if american else "day_first"
        return max(self._dates, key=lambda order: (self._dates[order].count, order == usual))

    def _describe_numbers(self, name: str, rows: int) -> ColumnInfo:
        tally = self._numbers
        self._report_strays(name, tally, "number")
        if doubt := self._decimal_doubt:
            value = read_numbers(pl.Series([doubt]), self._rules.decimal, ()).values[0]
            self._intake.warn(
                "ambiguous_numbers",
                f"In {name!r}, {shown(doubt)} was read as {json_number(float(value))}. If that is "
                f"wrong, set decimal={',' if self._rules.decimal == '.' else '.'}",
                name,
            )
        self._rules.literals = self._heading.origin != "strings"
        profile = tally.profile(json_number)
        profile.whole = tally.whole
        is_id = rows >= _MIN_ID_ROWS and tally.is_run(rows)
        return self._info(name, "number", is_id, rows - tally.count, profile)

    def _describe_dates(self, name: str, rows: int, order: DateOrder) -> ColumnInfo:
        tally = self._dates[order]
        self._report_strays(name, tally, "date")
        self._rules.date_order = order
        counts = [other.count for other in self._dates.values()]
        if self._either_order and counts.count(tally.count) > 1:
            self._rules.date_order_guessed = True
            self._intake.warn(
                "ambiguous_dates",
                f"In {name!r}, dates such as {shown(self._either_order)} fit either order, and "
                f"were read as {order}. Set date_order to day_first or month_first to be sure.",
                name,
            )
        return self._info(name, "date", False, rows - tally.count, tally.profile(iso_date))

    def _describe_words(self, name: str, rows: int) -> ColumnInfo:
        words, rules, numbers = self._words, self._rules, self._numbers
        rules.kept = self._kept_marks()
        counts = words.counts + Counter({mark: words.gaps[mark] for mark in rules.kept})
        filled = words.count + sum(words.gaps[mark] for mark in rules.kept)
        distinct = words.distinct() + len(rules.kept)
        all_numbers = numbers.count >= filled > 0
        rules.literals = self._heading.origin == "typed" or (
            self._heading.origin == "text" and all_numbers and not self._has_codes
        )
        profile = Profile(distinct=distinct)
        self._report_units(name)
        if self._is_text(distinct, filled):
            return self._info(name, "text", False, rows - filled, profile)
        is_unique_code = words.all_codes and distinct == filled and numbers.count * 2 < filled
        is_id = is_unique_code or numbers.is_run(rows)
        if is_id and filled >= _MIN_ID_ROWS and self._heading.type is None:
            return self._info(name, "category", True, rows - filled, profile)
        if self._intake.options.merge_spellings is not False and self._heading.type is None:
            self._merge_spellings(name, counts)
            profile.distinct -= len(rules.spellings)
        top = sorted(counts, key=lambda value: (-counts[value], value))[:_TOP_VALUES]
        labels = literals(top, rules.decimal) if rules.literals else top
        profile.top = [TopValue(value=v, count=counts[t]) for v, t in zip(labels, top, strict=True)]
        if not filled:
            self._intake.warn("empty_column", f"{name!r} has no values.", name)
        elif self._heading.type is None and numbers.falls_short():
            self._intake.warn(
                "mostly_numbers",
                f"{name!r} is a category: most cells are numbers, but {numbers.misfits:,} are not"
                f"{self._examples(numbers)}. If those are gaps, name them in the option missing.",
                name,
            )
        return self._info(name, "category", False, rows - filled, profile)

    def _kept_marks(self) -> list[str]:
        """Marks of a gap that are values here: declared ones, and NA among codes like DE and FR."""
        words = self._words
        seen = words.gaps.keys() - {"", *(self._intake.options.missing or ())}
        if self._heading.type is not None:
            return sorted(seen)
        codes = words.counts.keys()
        among_codes = codes and all(re.fullmatch("[A-Z]{2}", code) for code in codes)
        return ["NA"] if among_codes and "NA" in seen else []

    def _is_text(self, distinct: int, filled: int) -> bool:
        if self._heading.type is not None:
            return self._heading.type == "text"
        words = self._words.mean_words()
        if distinct * 2 > filled:
            return words >= (1.8 if distinct > 2 else 3)
        return words >= 4 and distinct > 5

    def _merge_spellings(self, name: str, counts: Counter[str]) -> None:
        merged = self._rules.spellings = merged_spellings(counts)
        for rare, common in merged.items():
            counts[common] += counts.pop(rare)
        if merged:
            pairs = [f"{shown(rare)} as {shown(merged[rare])}" for rare in list(merged)[:5]]
            self._intake.warn(
                "spellings_merged",
                f"In {name!r}, other spellings were merged with the commonest, reading "
                f"{', '.join(pairs)}. Set merge_spellings=false to keep them apart.",
                name,
            )

    def _report_units(self, name: str) -> None:
        values = list(islice(self._words.counts, 20))
        if len(values) > 5 and self._heading.type is None and all(map(_WITH_UNIT.match, values)):
            self._intake.warn(
                "numbers_with_units",
                f"{name!r} holds numbers with units, such as {shown(min(values))}, and is not read "
                "as numbers. Move the unit into the column's name.",
                name,
            )

    def _report_strays(self, name: str, tally: FigureTally, kind: str) -> None:
        if tally.misfits:
            self._intake.warn(
                "stray_values",
                f"In {name!r}, {tally.misfits:,} of the cells cannot be read as a {kind} and count "
                f"as missing{self._examples(tally)}.",
                name,
            )

    def _examples(self, tally: FigureTally) -> str:
        listed = [f"{shown(cell)} in {self._intake.places([n])}" for n, cell in tally.examples]
        return f" ({', '.join(listed)})" if listed else ""

    def _info(
        self, name: str, used_as: FeatureType, is_id: bool, missing: int, profile: Profile
    ) -> ColumnInfo:
        kind: ColumnType = "id" if is_id else used_as
        return ColumnInfo(
            name=name,
            type=kind,
            missing=missing,
            used_as=used_as,
            profile=profile,
            rules=self._rules,
        )
