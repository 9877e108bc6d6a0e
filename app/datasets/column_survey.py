"""What all the cells of one column show about its type."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from app.datasets.cells import NUMBER_LIKE, Cells, Words, numbers_in, starts_like, tolerated
from app.datasets.dates import DATE_LIKE, EITHER_ORDER, dates_in
from app.datasets.decimals import Choice
from app.datasets.description import CellRules
from app.datasets.intake import Block, Heading, Intake
from app.datasets.options import DateOrder
from app.datasets.tallies import FigureTally, WordTally

_FIGURE_LIKE = f"{NUMBER_LIKE}|{DATE_LIKE}"
# A postcode or a telephone number. In JSON, whoever wrote "+10" as a string meant that string.
_CODE = r"^\s*(?:0[0-9]+|\+[0-9]{8,})\s*$"
_QUOTED_CODE = r"^\s*[0+][0-9]+\s*$"

_Add = Callable[[Any, Sequence[int]], int]


class ColumnSurvey:
    """Tallies a column as numbers, as dates in either order and as words."""

    def __init__(
        self, intake: Intake, position: int, decimal: Choice, count_words: bool = False
    ) -> None:
        self.intake = intake
        self.heading: Heading = intake.headings[position]
        self._missing = intake.reading.missing
        self.rules = CellRules(position=position, decimal=decimal.mark)
        self.decimal_doubt = decimal.doubt
        self._count_words = count_words or self.heading.type in ("category", "text")
        self._skipped_words = False
        self.has_codes = False
        self.numbers = FigureTally()
        given = intake.options.date_order
        orders: list[DateOrder] = [given] if given else ["day_first", "month_first"]
        self.dates = {order: FigureTally() for order in orders}
        self.either_order: str | None = None
        self.words = WordTally(self._missing)

    def add(self, block: Block) -> None:
        position, (part, lines) = self.rules.position, block
        cells = part.columns[position]
        if not isinstance(cells, Words) and (
            self._count_words or not part.floats_follow(position, self.rules.decimal, self._missing)
        ):
            cells = part.words([position])[position]
        untried: dict[_Add, list[FigureTally]] = {
            self._add_numbers: [self.numbers],
            self._add_dates: list(self.dates.values()),
        }
        # Counting words costs most, so it is left out while the cells are clearly figures.
        if not self._count_words and (add := self._likely(cells)):
            del untried[add]
            if filled := add(cells, lines):
                self._skipped_words = True
                for tally in chain(*untried.values()):
                    tally.misfits += filled
                return
        assert isinstance(cells, Words)
        values, counts = self.words.add(cells)
        filled = int(counts.sum())
        figures = int(counts[values.str.contains(_FIGURE_LIKE).to_numpy()].sum())
        for add, tallies in untried.items():
            if figures * 10 > filled or any(tally.count for tally in tallies):
                add(cells, lines)
            else:
                for tally in tallies:
                    tally.misfits += filled

    def needs_words(self, rows: int) -> bool:
        """Whether parts were passed over as figures, in a column that then proved to hold words."""
        return self._skipped_words and not (self.is_number(rows) or self.is_date(rows))

    def is_empty(self) -> bool:
        words = self.words
        return not (self._skipped_words or words.count or words.gaps.keys() - {""})

    def _likely(self, cells: Cells) -> _Add | None:
        if not isinstance(cells, Words):
            return self._add_numbers
        if starts_like(cells, DATE_LIKE):
            return self._add_dates
        return self._add_numbers if starts_like(cells, NUMBER_LIKE) else None

    def _add_numbers(self, cells: Cells, lines: Sequence[int]) -> int:
        """Returns the number of filled cells if they are clearly numbers, else 0."""
        figures = numbers_in(cells, self.rules.decimal, self._missing)
        fits, misfits = self.numbers.add(figures, cells, lines), len(figures.misfits)
        if not isinstance(cells, Words):
            return max(fits, 1)
        if fits and self.numbers.whole and not self.has_codes:
            is_quoted = self.heading.origin == "strings"
            self.has_codes = cells.values.str.contains(_QUOTED_CODE if is_quoted else _CODE).any()
        is_clear = fits and tolerated(misfits, fits, len(lines)) and not self._is_codes()
        return fits + misfits if is_clear else 0

    def _add_dates(self, cells: Words, lines: Sequence[int]) -> int:
        """Returns the number of filled cells if they are clearly dates, else 0."""
        either_order = cells.values.filter(cells.values.str.contains(EITHER_ORDER))
        if len(either_order) and not self.either_order:
            self.either_order = either_order[0].strip()
        figures, filled = None, 0
        for order, tally in self.dates.items():
            if figures is None or len(either_order):
                figures = dates_in(cells, order, self._missing)
            fits, misfits = tally.add(figures, cells, lines), len(figures.misfits)
            if fits and tolerated(misfits, fits, len(lines)):
                filled = fits + misfits
        return filled

    def _is_codes(self) -> bool:
        return self.has_codes and self.numbers.whole

    def is_date(self, rows: int) -> bool:
        return self.heading.type in (None, "date") and self.dates[self.date_order()].fits(rows)

    def is_number(self, rows: int) -> bool:
        tally = self.numbers
        if self.heading.type is not None:
            return self.heading.type == "number" and tally.count > 0
        return tally.fits(rows) and not self._is_codes()

    def date_order(self) -> DateOrder:
        """The order that more cells fit, else the one that goes with the file's other habits."""
        reading = self.intake.reading
        continental = reading.decimal == "," or reading.delimiter == ";"
        american = "/" in (self.either_order or "") and not continental
        usual = "month_first" if american else "day_first"
        return max(self.dates, key=lambda order: (self.dates[order].count, order == usual))
