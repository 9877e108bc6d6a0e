"""Header detection: whether a row names the columns, or is data like the rows below it."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from app.datasets.context import Row
from app.datasets.inference.cells import DEFAULT_MISSING, NUMBER_LIKE
from app.datasets.inference.dates import DATE_LIKE

_NUMERIC = re.compile(rf"{NUMBER_LIKE}|{DATE_LIKE}|^[0-9]+:[0-9:]+$")
_MISSING = {"", "-", ".", *DEFAULT_MISSING}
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
        self.numeric = [
            sum(map(is_numeric, cells[:_TYPED_ROWS])) > 0.6 * len(cells[:_TYPED_ROWS])
            for cells in self._cells
        ]
        """For each column, whether it holds mostly numbers or dates."""

    def cells(self, index: int) -> list[str]:
        return self._cells[index] if index < len(self._cells) else []

    def votes(self, row: Row) -> HeaderVotes:
        counts = dict.fromkeys(HeaderVotes._fields, 0)
        for cell, cells, is_number_column in zip(row, self._cells, self.numeric, strict=False):
            if cell in _MISSING or not cells:
                continue
            if is_number_column:
                counts["numbers" if is_numeric(cell) else "words_over_numbers"] += 1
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
        if familiar > new or any(map(is_numeric, row)):
            return HeaderVerdict(False)
        if new > 2 * familiar and not any(map(_is_sentence, row)):
            return HeaderVerdict(True)
        is_header = not has_repeats(row) and (new > familiar or not familiar)
        return HeaderVerdict(is_header, is_sure=False)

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
        alike = r"(19|20)[0-9]{2}" if are_years else "[0-9]{1,2}"
        below = [cell for index in indices for cell in self.cells(index)[:5]]
        is_unlike = sum(bool(re.fullmatch(alike, cell)) for cell in below) * 2 < len(below)
        return is_unlike or bool(votes.words_over_numbers)


def _count(length: int) -> Row:
    return list(map(str, range(length)))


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
