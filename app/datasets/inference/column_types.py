"""Gathers the evidence for one column's type, block by block."""

import re
from collections.abc import Callable
from datetime import date
from itertools import chain
from typing import Any

from app.datasets.context import Block, ReadContext
from app.datasets.description import CellRules
from app.datasets.inference.cells import (
    EXACT_INTEGERS,
    INFINITIES,
    NUMBER_LIKE,
    Cells,
    StringCells,
    few_unparsed,
    numbers_in,
    starts_like,
    trimmed,
)
from app.datasets.inference.column_names import names_code
from app.datasets.inference.dates import AMBIGUOUS_DATE, DATE_LIKE, Century, dates_in, guess_century
from app.datasets.inference.decimals import DecimalGuess
from app.datasets.inference.merges import MergeSearch
from app.datasets.inference.stats import NumberStats, StringStats
from app.datasets.options import DateOrder

_NUMBER_OR_INFINITY = f"{NUMBER_LIKE}|^(?:{'|'.join(map(re.escape, INFINITIES))})$"
# A postcode or a telephone number. In JSON, whoever wrote "+10" as a string meant that string.
_CODE = r"^\s*(?:0[0-9]+|\+[0-9]{8,})\s*$"
_QUOTED_CODE = r"^\s*[0+][0-9]+\s*$"

_Add = Callable[[Any, Block], int]


class ColumnInference:
    """Keeps statistics of a column as numbers, as dates in each order, and as strings."""

    def __init__(
        self, context: ReadContext, position: int, decimal: DecimalGuess, count_strings: bool
    ) -> None:
        self.context = context
        self.heading = context.headings[position]
        self._missing = context.reading.missing
        percent = context.options.percent or "fraction"
        self.rules = CellRules(position=position, decimal=decimal.mark, percent=percent)
        self.ambiguous_number = decimal.ambiguous
        self._skipped_strings = False
        self.has_codes = False
        self.is_named_as_code = self.heading.type is None and names_code(self.heading.name or "")
        # Codes are strings in the end, and to find that out later would take a second pass.
        self._count_strings = (
            count_strings or self.is_named_as_code or self.heading.type in ("category", "text")
        )
        self.numbers = NumberStats()
        self.infinities = 0
        self.merges = MergeSearch(position, decimal.mark)
        given = context.options.date_order
        orders: list[DateOrder] = [given] if given else ["day_first", "month_first"]
        self.dates = {order: NumberStats() for order in orders}
        self.ambiguous_date: str | None = None
        self.century: Century | None = None
        self.strings = StringStats(self._missing)

    def add(self, block: Block) -> None:
        position, part = self.rules.position, block.part
        decimal = None if self._count_strings else self.rules.decimal
        cells = part.column(position, decimal, self._missing)
        untried: dict[_Add, list[NumberStats]] = {
            self._add_numbers: [self.numbers],
            self._add_dates: list(self.dates.values()),
        }
        # Counting strings costs most, so it is skipped for clear numbers or dates.
        if not self._count_strings and (add := self._likely(cells)):
            del untried[add]
            if filled := add(cells, block):
                self._skipped_strings = True
                for stats in chain(*untried.values()):
                    stats.unparsed += filled
                return
        assert isinstance(cells, StringCells)
        values, counts = self.strings.add(cells)
        filled = int(counts.sum())
        for add, all_stats in untried.items():
            pattern = DATE_LIKE if add == self._add_dates else _NUMBER_OR_INFINITY
            alike = int(counts[values.str.contains(pattern).to_numpy()].sum())
            if alike * 10 > filled or any(stats.count for stats in all_stats):
                add(cells, block)
            else:
                for stats in all_stats:
                    stats.unparsed += filled

    def needs_recount(self, rows: int) -> bool:
        """Whether strings went uncounted in a column that proved not to be numbers or dates."""
        return self._skipped_strings and not (self.is_number(rows) or self.is_date(rows))

    def is_empty(self) -> bool:
        strings = self.strings
        return not (self._skipped_strings or strings.count or strings.missing.keys() - {""})

    def _likely(self, cells: Cells) -> _Add | None:
        if not isinstance(cells, StringCells):
            return self._add_numbers
        if starts_like(cells, DATE_LIKE):
            return self._add_dates
        return self._add_numbers if starts_like(cells, NUMBER_LIKE) else None

    def _add_numbers(self, cells: Cells, block: Block) -> int:
        """Returns the number of filled cells if they are clearly numbers, else 0."""
        part, lines = block
        parsed = numbers_in(cells, self.rules.decimal, self._missing, self.rules.percent)
        n_parsed, n_unparsed = self.numbers.add(parsed, cells, lines), len(parsed.unparsed)
        # Numbers that are stored as such have one spelling each, but a float rounds long integers.
        if n_parsed and (self.heading.origin != "typed" or self.numbers.high >= EXACT_INTEGERS):
            self.merges.add(part, cells, parsed.values)
        if not isinstance(cells, StringCells):
            return max(n_parsed, 1)
        if n_parsed + n_unparsed < len(lines):
            is_infinite = trimmed(cells.values).is_in({*INFINITIES} - {*self._missing})
            self.infinities += int(is_infinite.fill_null(False).to_numpy()[cells.indices].sum())
        if n_parsed and self.numbers.whole and not self.has_codes:
            is_quoted = self.heading.origin == "strings"
            self.has_codes = cells.values.str.contains(_QUOTED_CODE if is_quoted else _CODE).any()
        is_clear = few_unparsed(n_unparsed, n_parsed, len(lines)) and not self.is_codes()
        return n_parsed + n_unparsed if is_clear else 0

    def _add_dates(self, cells: StringCells, block: Block) -> int:
        """Returns the number of filled cells if they are clearly dates, else 0."""
        ambiguous_date = cells.values.filter(cells.values.str.contains(AMBIGUOUS_DATE))
        if len(ambiguous_date) and not self.ambiguous_date:
            self.ambiguous_date = ambiguous_date[0].strip()
        rules, lines = self.rules, block.lines
        if not rules.last_year and (century := guess_century(cells.values, date.today().year)):
            self.century, rules.last_year = century, century.last_year
        parsed, filled = None, 0
        for order, stats in self.dates.items():
            if parsed is None or len(ambiguous_date):
                parsed = dates_in(cells, order, self._missing, rules.last_year)
            n_parsed, n_unparsed = stats.add(parsed, cells, lines), len(parsed.unparsed)
            if few_unparsed(n_unparsed, n_parsed, len(lines)):
                filled = n_parsed + n_unparsed
        return filled

    def is_codes(self) -> bool:
        """Whether the numbers are really identifiers, such as postcodes with a leading zero."""
        return (self.has_codes or self.is_named_as_code) and self.numbers.whole

    def is_date(self, rows: int) -> bool:
        return self.heading.type in (None, "date") and self.dates[self.date_order()].is_parsed(rows)

    def is_number(self, rows: int) -> bool:
        stats = self.numbers
        if self.heading.type is not None:
            return self.heading.type == "number" and stats.count > 0
        return stats.is_parsed(rows) and not self.is_codes()

    def date_order(self) -> DateOrder:
        """The order that parses more cells, else the one that the file's separators suggest."""
        reading = self.context.reading
        continental = reading.decimal == "," or reading.delimiter == ";"
        american = "/" in (self.ambiguous_date or "") and not continental
        usual = "month_first" if american else "day_first"
        return max(self.dates, key=lambda order: (self.dates[order].count, order == usual))
