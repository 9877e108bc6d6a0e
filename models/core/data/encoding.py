"""Encodes a table as arrays, using the categories and words that a model saw in training."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.data.date_parts import UNITS, DatePart, useful_parts, with_parts
from models.core.data.dates import iso_from_seconds
from models.core.data.labels import MISSING, UNSEEN, Label, Matcher
from models.core.data.sparse import Sparse, empty_sparse, keep_columns, side_by_side, take_rows
from models.core.data.table import Feature, Table
from models.core.data.vocabulary import Vocabulary

# Reusing these answers about 7% more one-row requests, which the lead over other servers needs.
_ONE_ROW_OF_NO_CATEGORIES = np.empty((1, 0), np.int32)
_ONE_ROW_OF_NO_WORDS = empty_sparse(1)


class Rows(NamedTuple):
    """What every algorithm takes. Arrays are writable and in C order; nothing may change them."""

    numbers: Floats
    """(rows, numeric features); NaN is missing."""
    categories: Codes
    """(rows, category features): a position in `Encoding.levels`; -1 is missing or unseen."""
    words: Sparse
    """Word counts, with the text features' vocabularies side by side."""

    @property
    def size(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices) -> "Rows":
        numbers, categories = self.numbers.take(rows, 0), self.categories.take(rows, 0)
        return Rows(numbers, categories, take_rows(self.words, rows))

    def between(self, start: int, end: int) -> "Rows":
        """Rows `start:end`, as views of the same arrays."""
        starts, columns, values = self.words
        held = slice(starts[start], starts[end])
        words = Sparse(starts[start : end + 1] - starts[start], columns[held], values[held])
        return Rows(self.numbers[start:end], self.categories[start:end], words)


class Unseen(NamedTuple):
    """The rows in which a feature holds a category that the model does not know."""

    feature: str
    rows: Indices
    values: list[Label]


@dataclass(frozen=True)
class Encoding:
    """Maps each feature's values to numbers, category codes or word columns, and back."""

    inputs: Sequence[Feature]
    """The user's columns."""
    levels: Sequence[Sequence[Label]]
    """The sorted categories of each category feature."""
    vocabularies: Sequence[Vocabulary]
    date_parts: Sequence[DatePart] = ()

    @cached_property
    def features(self) -> list[Feature]:
        """What an algorithm learns from: the inputs, then the date parts."""
        return [*self.inputs, *(part.feature for part in self.date_parts)]

    @cached_property
    def input_of_feature(self) -> Indices:
        """For each of `features`, the position in `inputs` of the column that it comes from."""
        place = {feature.name: position for position, feature in enumerate(self.inputs)}
        return np.array([*place.values(), *(place[part.date] for part in self.date_parts)])

    def by_input(self, by_feature: Floats) -> Floats:
        """Adds each date part's amount to its date's."""
        return np.asarray(np.bincount(self.input_of_feature, by_feature), float)

    @cached_property
    def _part_codes(self) -> Indices:
        column = {feature.name: place for place, feature in enumerate(self.number_features)}
        return np.array([(column[date], UNITS.index(unit)) for date, unit in self.date_parts])

    @cached_property
    def number_features(self) -> list[Feature]:
        return [feature for feature in self.features if feature.is_numeric]

    @cached_property
    def category_features(self) -> list[Feature]:
        return [feature for feature in self.features if feature.type == "category"]

    @cached_property
    def text_features(self) -> list[Feature]:
        return [feature for feature in self.features if feature.type == "text"]

    @cached_property
    def stacked_features(self) -> list[Feature]:
        """In the order of `Rows`: the numbers, then the categories, then the texts."""
        return [*self.number_features, *self.category_features, *self.text_features]

    def in_feature_order(self, *stacked: Floats) -> Floats:
        """Joins arrays that follow `stacked_features`, and reorders them to follow `features`."""
        place = {feature: position for position, feature in enumerate(self.stacked_features)}
        return np.concatenate(stacked)[[place[feature] for feature in self.features]]

    @cached_property
    def level_counts(self) -> Indices:
        return np.array([len(levels) for levels in self.levels], np.int64)

    @cached_property
    def word_starts(self) -> list[int]:
        """Each text feature's first column in `Rows.words`, then the number of columns."""
        return list(accumulate(map(len, self.vocabularies), initial=0))

    @cached_property
    def matchers(self) -> list[Matcher]:
        return [Matcher(levels) for levels in self.levels]

    def word(self, column: int) -> tuple[Feature, str]:
        text = bisect_right(self.word_starts, column) - 1
        words = self.vocabularies[text].words
        return self.text_features[text], words[column - self.word_starts[text]]

    def shown_number(self, column: int, value: float) -> float | str | None:
        """A value of `Rows.numbers` as the user would send it."""
        if value != value:
            return None
        if self.number_features[column].type == "date":
            return iso_from_seconds(float(value))
        return float(value)

    def shown_category(self, column: int, code: int) -> Label | None:
        return None if code < 0 else self.levels[column][code]

    @staticmethod
    def learn(table: Table, *, split_dates: bool = False) -> tuple["Encoding", Rows]:
        columns = [column.in_order() for column in table.categories]
        learnt = [Vocabulary.learn(texts) for texts in table.texts]
        encoding = Encoding(
            table.features,
            [column.values for column in columns],
            [pair[0] for pair in learnt],
            [*useful_parts(table.features, table.numbers)] if split_dates else (),
        )
        codes = _stack([column.codes for column in columns], len(table))
        return encoding, encoding._rows(table.numbers, codes, [pair[1] for pair in learnt])

    def encode(self, table: Table) -> tuple[Rows, list[Unseen]]:
        """Encodes a table that has the `inputs`, and reports its unknown categories."""
        return self.encode_with_totals(table)[:2]

    def encode_with_totals(self, table: Table) -> tuple[Rows, list[Unseen], Indices | None]:
        """Also, if there are texts, the number of words in each: (text features, rows)."""
        if len(table.numbers) == 1 and not (table.categories or table.texts or self.date_parts):
            return Rows(table.numbers, _ONE_ROW_OF_NO_CATEGORIES, _ONE_ROW_OF_NO_WORDS), [], None
        columns, unseen = [], []
        for feature, column, matcher in zip(
            self.category_features, table.categories, self.matchers, strict=True
        ):
            known = [*map(matcher.code, column.values), MISSING]
            codes = np.array(known, np.int32).take(column.codes)
            if UNSEEN in known and len(rows := np.flatnonzero(codes == UNSEEN)):
                values = [column.values[code] for code in column.codes[rows]]
                unseen.append(Unseen(feature.name, rows, values))
                codes[rows] = MISSING
            columns.append(codes)
        texts = [*map(Vocabulary.count_with_totals, self.vocabularies, table.texts)]
        found = self._rows(table.numbers, _stack(columns, len(table)), [each[0] for each in texts])
        return found, unseen, np.array([each[1] for each in texts], np.int64) if texts else None

    def rows(self, numbers: Floats, codes: Codes, texts: Sequence[Sequence[str | None]]) -> Rows:
        """Like `encode`, for categories that are already codes, (rows, category features)."""
        counts = [v.count(column) for v, column in zip(self.vocabularies, texts, strict=True)]
        return self._rows(numbers, codes, counts)

    def _rows(self, numbers: Floats, codes: Codes, counts: list[Sparse]) -> Rows:
        words = side_by_side(counts, self.word_starts) if counts else empty_sparse(len(numbers))
        if self.date_parts:
            numbers = with_parts(numbers, self._part_codes)
        return Rows(numbers, codes, words)

    def restricted_to(self, known: Rows, *others: Rows) -> tuple["Encoding", list[Rows]]:
        """The encoding learnt from `known` alone, and `known` and `others` recoded with it.

        It keeps held-out categories and words out of a fold, without tokenising any text again.
        """
        seen = [
            np.bincount(known.categories[:, column] + 1, minlength=count + 1)[1:] > 0
            for column, count in enumerate(self.level_counts)
        ]
        recoders = [np.append(np.where(s, np.cumsum(s) - 1, MISSING), MISSING) for s in seen]
        used = np.bincount(known.words.columns, minlength=self.word_starts[-1]) > 0
        encoding = replace(
            self,
            levels=[list(compress(levels, s)) for levels, s in zip(self.levels, seen, strict=True)],
            vocabularies=[
                vocabulary.keep(used[start:end])
                for vocabulary, (start, end) in zip(
                    self.vocabularies, pairwise(self.word_starts), strict=True
                )
            ],
        )
        return encoding, [
            Rows(
                rows.numbers,
                _stack([new[rows.categories[:, i]] for i, new in enumerate(recoders)], rows.size),
                keep_columns(rows.words, used),
            )
            for rows in (known, *others)
        ]


def _stack(columns: Sequence[Codes], row_count: int) -> Codes:
    block = np.empty((row_count, len(columns)), np.int32)
    for position, codes in enumerate(columns):
        block[:, position] = codes
    return block
