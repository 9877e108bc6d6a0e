"""Whether a row names the columns, or is data like the rows below it."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from app.datasets.cells import DEFAULT_MISSING, NUMBER_LIKE
from app.datasets.dates import DATE_LIKE
from app.datasets.intake import Row

_FIGURE = re.compile(rf"{NUMBER_LIKE}|{DATE_LIKE}|^[0-9]+:[0-9:]+$")
_GAPS = {"", "-", ".", *DEFAULT_MISSING}
_TYPED_ROWS = 12
_SAMPLE_CELLS = 10_000
_SENTENCE_WORDS = 4
_SCALE_LENGTH = 10


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.match(cell))


def is_word(cell: str) -> bool:
    return cell not in _GAPS and not is_figure(cell)


def filled(cells: Row) -> int:
    return len(cells) - cells.count("")


def has_repeats(cells: Row) -> bool:
    return len(set(cells) - {""}) < filled(cells)


class Votes(NamedTuple):
    """A row's cells, counted by how each compares with its column."""

    words_over_figures: int = 0
    new_words: int = 0
    """Over a column whose values repeat."""
    figures: int = 0
    familiar: int = 0
    """Words that the column holds again, or of the same make as its other cells."""
    unlike: int = 0
    """A name over a column of single letters, or of sentences."""


class Verdict(NamedTuple):
    is_header: bool
    is_sure: bool = True


class Columns:
    """The first rows of a table's body, column by column."""

    def __init__(self, rows: Sequence[Row]) -> None:
        rows = rows[: max(_TYPED_ROWS, _SAMPLE_CELLS // len(rows[0]))] if rows else rows
        self._cells = [
            [cell for cell in column if cell not in _GAPS]
            for column in zip_longest(*rows, fillvalue="")
        ]
        self._first_rows = rows[:_TYPED_ROWS]
        self.figures = [
            sum(map(is_figure, cells[:_TYPED_ROWS])) > 0.6 * len(cells[:_TYPED_ROWS])
            for cells in self._cells
        ]

    def cells(self, place: int) -> list[str]:
        return self._cells[place] if place < len(self._cells) else []

    def votes(self, row: Row) -> Votes:
        counts = dict.fromkeys(Votes._fields, 0)
        for cell, cells, of_figures in zip(row, self._cells, self.figures, strict=False):
            if cell in _GAPS or not cells:
                continue
            if of_figures:
                counts["figures" if is_figure(cell) else "words_over_figures"] += 1
            elif cell in cells or _is_alike(cell, cells[:_TYPED_ROWS]):
                counts["familiar"] += 1
            elif _is_unlike(cell, cells):
                counts["unlike"] += 1
            elif len(set(cells)) * 2 <= len(cells):
                counts["new_words"] += 1
        return Votes(**counts)

    def judge(self, row: Row) -> Verdict:
        over_figures, new, figures, familiar, unlike = votes = self.votes(row)
        if over_figures > figures or (unlike and not figures):
            return Verdict(True, over_figures + unlike + new > familiar)
        if self._numbers_are_names(row, votes):
            return Verdict(True, over_figures > 0 or not row[0])
        if over_figures:
            return Verdict(over_figures + new >= figures + familiar)
        if familiar > new or any(map(is_figure, row)):
            return Verdict(False)
        if new > 2 * familiar and not any(map(_is_sentence, row)):
            return Verdict(True)
        return Verdict(not has_repeats(row) and (new > familiar or not familiar), is_sure=False)

    def _numbers_are_names(self, row: Row, votes: Votes) -> bool:
        """Years, a count such as 0, 1, 2, or a scale, over columns that hold something else."""
        if _is_scale(row) and self._first_rows and not any(map(_is_scale, self._first_rows)):
            return True
        # pandas leaves its index unnamed, and numbers the columns that have no name.
        if row == ["", *_count(len(row) - 1)] and len(index := self.cells(0)) > 1:
            return index == _count(len(index))
        places = [place for place, cell in enumerate(row) if re.fullmatch("[0-9]{1,4}", cell)]
        numbers = [int(row[place]) for place in places]
        if len(numbers) < max(2, votes.figures) or votes.familiar or numbers != sorted({*numbers}):
            return False
        are_years = numbers[0] >= 1900 and numbers[-1] <= 2100
        first = min(numbers[0], 1) if votes.words_over_figures else 0
        if not are_years and (numbers[-1] != first + len(numbers) - 1 or len(numbers) < 3):
            return False
        alike = r"(19|20)[0-9]{2}" if are_years else "[0-9]{1,2}"
        below = [cell for place in places for cell in self.cells(place)[:5]]
        is_unlike = sum(bool(re.fullmatch(alike, cell)) for cell in below) * 2 < len(below)
        return is_unlike or bool(votes.words_over_figures)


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
