"""Header detection: whether a row names the columns, or is data like the rows below it."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from app.datasets.context import Row
from app.datasets.inference.cells import INFINITIES, NUMBER_LIKE
from app.datasets.inference.dates import DATE_LIKE
from app.datasets.model_reading import DEFAULT_MISSING

_NUMERIC = re.compile(rf"{NUMBER_LIKE}|{DATE_LIKE}|^[0-9]+:[0-9:]+$")
_MISSING = {"", "-", ".", *DEFAULT_MISSING, *INFINITIES}
_DATE = re.compile(DATE_LIKE)
_YEAR = re.compile("(19|20)[0-9]{2}")
# What stands for a withheld number, such as ** or (X), and cannot be a unit.
_WITHHELD = re.compile(r"[*†‡?:_.\-–—]+|\([DNSXZ]A?\)")
_TYPED_ROWS = 12
_SAMPLE_CELLS = 10_000
_SENTENCE_WORDS = 4
_SCALE_LENGTH = 10


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time."""
    return bool(_NUMERIC.match(cell))


def is_word(cell: str) -> bool:
    return cell not in _MISSING and not is_numeric(cell)


def filled(cells: Row) -> int:
    return len(cells) - cells.count("")


def has_repeats(cells: Row) -> bool:
    return len(set(cells) - {""}) < filled(cells)


class HeaderVotes(NamedTuple):
    """A row's cells, counted by how each compares with its column."""

    words_over_numbers: int = 0
    new_words: int = 0
    """Words that are new to a column whose values repeat."""
    numbers: int = 0
    familiar: int = 0
    """Words that recur in their column, or have the same pattern as its cells."""
    unlike: int = 0
    """A name over a column of single letters, or of sentences."""


class HeaderVerdict(NamedTuple):
    is_header: bool
    is_sure: bool = True


class ColumnSample:
    """The first rows of a table's body by column, to compare a possible header with."""

    def __init__(self, rows: Sequence[Row]) -> None:
        rows = rows[: max(_TYPED_ROWS, _SAMPLE_CELLS // len(rows[0]))] if rows else rows
        self._cells = [
            [cell for cell in column if cell not in _MISSING]
            for column in zip_longest(*rows, fillvalue="")
        ]
        self._first_rows = rows[:_TYPED_ROWS]
        self.has_lone_cells = any(filled(row) == 1 for row in rows[: len(rows) // 2 + 1])
        """Whether some early row has only one cell filled in."""
        self.numeric = [
            sum(map(is_numeric, cells[:_TYPED_ROWS])) > 0.6 * len(cells[:_TYPED_ROWS])
            for cells in self._cells
        ]
        """For each column, whether it holds mostly numbers or dates."""

    def cells(self, index: int) -> list[str]:
        return self._cells[index] if index < len(self._cells) else []

    def holds_texts(self, index: int) -> bool:
        """Whether a column's cells are mostly different phrases. Some scripts use no spaces."""
        cells = self.cells(index)
        phrases = {cell for cell in cells if (" " in cell or not cell.isascii()) and is_word(cell)}
        return len(phrases) * 2 > len(cells)

    def votes(self, row: Row) -> HeaderVotes:
        counts = dict.fromkeys(HeaderVotes._fields, 0)
        for cell, cells, is_number_column in zip(row, self._cells, self.numeric, strict=False):
            if cell in _MISSING or not cells:
                continue
            if is_number_column:
                is_name = not is_numeric(cell) or _is_date_over_numbers(cell, cells)
                counts["words_over_numbers" if is_name else "numbers"] += 1
            elif cell in cells or _is_alike(cell, cells[:_TYPED_ROWS]):
                counts["familiar"] += 1
            elif _is_unlike(cell, cells):
                counts["unlike"] += 1
            elif len(set(cells)) * 2 <= len(cells):
                counts["new_words"] += 1
        return HeaderVotes(**counts)

    def judge(self, row: Row) -> HeaderVerdict:
        over_numbers, new, numbers, familiar, unlike = votes = self.votes(row)
        if over_numbers > numbers or (unlike and not numbers):
            return HeaderVerdict(True, over_numbers + unlike + new > familiar)
        if self._numbers_are_names(row, votes):
            return HeaderVerdict(True, over_numbers > 0 or not row[0])
        if over_numbers:
            return HeaderVerdict(over_numbers + new >= numbers + familiar)
        if numbers == 1 and not familiar and (verdict := self._judge_year(row)):
            return verdict
        if familiar > new or any(map(is_numeric, row)):
            return HeaderVerdict(False)
        if new > 2 * familiar and not any(map(_is_sentence, row)):
            return HeaderVerdict(True)
        is_header = not has_repeats(row) and (new > familiar or not familiar)
        return HeaderVerdict(is_header, is_sure=False)

    def continues_header(self, row: Row, header: Row) -> bool:
        """Whether a row below the header holds more names or units, and not values."""
        votes = self.votes(row)
        words = votes.words_over_numbers
        repeats = sum(a == b != "" for a, b in zip(row, header, strict=False))
        if words and repeats * 2 > filled(header):
            return True
        if not words:
            # A survey's second row, such as ",Response,Response", is new to every column.
            lacks_number = any(is_number and not cell for cell, is_number in self._typed(row))
            is_new = votes.new_words > 1 and not (votes.numbers or votes.familiar)
            return is_new and (lacks_number or has_repeats(row))
        is_all_words = len(row) > 1 and words == sum(cell not in _MISSING for cell in row)
        is_wordy = words > max(votes.numbers, 1) or is_all_words
        return is_wordy and not self._withholds_numbers(row, header, votes)

    def _typed(self, row: Row) -> Iterator[tuple[str, bool]]:
        return zip(row, self.numeric, strict=False)

    def _withholds_numbers(self, row: Row, header: Row, votes: HeaderVotes) -> bool:
        """Whether it is a row of data with a mark, such as ** or "withheld", for its numbers."""
        marks = {cell for cell, is_number in self._typed(row) if is_number and is_word(cell)}
        if marks and all(map(_WITHHELD.fullmatch, marks)):
            return True
        texts = [(n, cell) for n, (cell, is_number) in enumerate(self._typed(row)) if not is_number]
        if "" in header or not texts or any(cell in _MISSING for _, cell in texts):
            return False
        is_alike = all(_case(cell) in map(_case, self.cells(index)) for index, cell in texts)
        is_label = row[0].lower().startswith("unit")
        return bool(votes.familiar) or (len(marks) == 1 and is_alike and not is_label)

    def _judge_year(self, row: Row) -> HeaderVerdict | None:
        """A row whose only number is a year, over a column of no years, is a close call."""
        for cell, cells in zip(row, self._cells, strict=False):
            if _YEAR.fullmatch(cell) and cells and not any(map(_YEAR.fullmatch, cells[:5])):
                could_be_value = any(re.fullmatch("[0-9]{4}", other) for other in cells)
                return HeaderVerdict(not could_be_value, is_sure=False)
        return None

    def _numbers_are_names(self, row: Row, votes: HeaderVotes) -> bool:
        """Whether the row holds years, 0, 1, 2, … or a scale, over columns that do not."""
        if _is_scale(row) and self._first_rows and not any(map(_is_scale, self._first_rows)):
            return True
        # pandas leaves its index unnamed, and numbers the columns that have no name.
        if row == ["", *_count(len(row) - 1)] and len(labels := self.cells(0)) > 1:
            return labels == _count(len(labels))
        indices = [index for index, cell in enumerate(row) if re.fullmatch("[0-9]{1,4}", cell)]
        numbers = [int(row[index]) for index in indices]
        if len(numbers) < max(2, votes.numbers) or votes.familiar or numbers != sorted({*numbers}):
            return False
        are_years = numbers[0] >= 1900 and numbers[-1] <= 2100
        first = min(numbers[0], 1) if votes.words_over_numbers else 0
        if not are_years and (numbers[-1] != first + len(numbers) - 1 or len(numbers) < 3):
            return False
        alike = _YEAR.pattern if are_years else "[0-9]{1,2}"
        below = [cell for index in indices for cell in self.cells(index)[:5]]
        is_unlike = sum(bool(re.fullmatch(alike, cell)) for cell in below) * 2 < len(below)
        return is_unlike or bool(votes.words_over_numbers)


def _count(length: int) -> Row:
    return list(map(str, range(length)))


def _case(cell: str) -> tuple[bool, bool]:
    return cell.islower(), cell.isupper()


def _is_date_over_numbers(cell: str, others: list[str]) -> bool:
    return bool(_DATE.match(cell)) and not any(map(_DATE.match, others[:_TYPED_ROWS]))


def _is_scale(row: Row) -> bool:
    """Many numbers in strict order, such as the wavelengths of a spectrum."""
    numbers = [float(cell) for cell in row if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    ordered = sorted(set(numbers))
    return len(numbers) >= _SCALE_LENGTH and numbers in (ordered, ordered[::-1])


def _is_alike(cell: str, others: list[str]) -> bool:
    """A sentence among different sentences, or a code among codes of the same pattern."""
    if _is_sentence(cell):
        is_question = cell.endswith(("?", ":"))
        return not is_question and sum(map(_is_sentence, set(others))) * 2 > len(others)
    pattern = re.sub("[0-9]+", "0", cell)
    return "0" in pattern and all(re.sub("[0-9]+", "0", other) == pattern for other in others)


def _is_unlike(cell: str, others: list[str]) -> bool:
    is_name = cell.isascii() and cell.isidentifier() and len(cell) > 2
    over_sentences = cell.islower() and all(other.count(" ") > 1 for other in others)
    return is_name and len(others) > 1 and (over_sentences or max(map(len, others)) == 1)


def _is_sentence(cell: str) -> bool:
    return cell.count(" ") + 1 >= _SENTENCE_WORDS or len(re.findall("[ぁ-鿿ก-๛]", cell)) >= 8
