"""The numbers that the trees split on: the numeric features, then the lookups, then text scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel
from models.core.data.encoding import Encoding, Rows
from models.core.data.tfidf import tfidf
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model

LARGEST_VALUE = 1e150
"""Of any stored number that is added or multiplied, so that no answer overflows."""


class Lookups(NamedTuple):
    """Tables from a category's code, or a number that is a code, to a count or a target mean."""

    sources: Indices
    """(lookups,): the column that each reads, counting the numbers and then the categories."""
    starts: Indices
    """Lookup i has the entries `starts[i]:starts[i + 1]`."""
    keys: Floats
    """Ascending within a lookup. A missing category is -1."""
    values: Floats
    defaults: Floats
    """(lookups,): for a key that has no entry."""


class WordWeights(NamedTuple):
    """Linear models on TF-IDF, which give each text one score for each output."""

    inverse_frequencies: Floats
    weights: Floats
    """(words, outputs)."""
    biases: Floats
    """(texts, outputs)."""


@dataclass(frozen=True)
class SplitColumns:
    """Derives those numbers from rows."""

    encoding: Encoding
    lookups: Lookups
    words: WordWeights

    @classmethod
    def checked(cls, encoding: Encoding, output_count: int, fitted: FittedState) -> Self:
        def floats(name: str, *shape: int) -> Floats:
            return fitted.array(name, np.float64, shape, -LARGEST_VALUE, LARGEST_VALUE)

        last_source = len(encoding.number_features) + len(encoding.category_features) - 1
        sources = fitted.array("lookup_sources", np.int64, (None,), 0, last_source)
        keys = fitted.array("lookup_keys", np.float64, (None,))
        starts = fitted.array("lookup_starts", np.int64, (len(sources) + 1,), 0, len(keys))
        if np.any(np.diff(starts) <= 0):
            raise damaged_model("its lookups are out of order")
        values = floats("lookup_values", len(keys))
        defaults = floats("lookup_defaults", len(sources))
        word_count = encoding.word_starts[-1]
        words = WordWeights(
            floats("word_inverse_frequencies", word_count),
            floats("word_weights", word_count, output_count),
            floats("word_biases", len(encoding.text_features), output_count),
        )
        return cls(encoding, Lookups(sources, starts, keys, values, defaults), words)

    def arrays(self) -> dict[str, NDArray[Any]]:
        lookups = {f"lookup_{name}": array for name, array in self.lookups._asdict().items()}
        return lookups | {f"word_{name}": array for name, array in self.words._asdict().items()}

    @cached_property
    def features(self) -> Indices:
        """For each column, the position in `encoding.features` of the one that it comes from."""
        encoding = self.encoding
        place = {feature: position for position, feature in enumerate(encoding.features)}
        stacked = np.array([place[feature] for feature in encoding.stacked_features])
        numbers = stacked[: len(encoding.number_features)]
        texts = stacked[len(stacked) - len(encoding.text_features) :]
        scores = texts.repeat(self.words.biases.shape[1])
        return np.concatenate((numbers, stacked[self.lookups.sources], scores))

    @cached_property
    def _text_of_word(self) -> Indices:
        return text_of_each_word(self.encoding)

    def of(self, rows: Rows) -> Floats:
        """(rows, columns)."""
        if len(self.features) == rows.numbers.shape[1]:
            return rows.numbers
        columns = np.empty((rows.size, len(self.features)))
        _look_up(rows.numbers, rows.categories, *self.lookups, columns)
        if len(self.words.biases):
            vectors = tfidf(self.encoding, rows.words, self.words.inverse_frequencies)
            _score_texts(*vectors, self._text_of_word, *self.words[1:], columns)
        return columns


def text_of_each_word(encoding: Encoding) -> Indices:
    return np.arange(len(encoding.vocabularies)).repeat(np.diff(encoding.word_starts))


@borrowing_kernel
def _look_up(
    numbers: Floats,
    categories: Codes,
    sources: Indices,
    starts: Indices,
    keys: Floats,
    values: Floats,
    defaults: Floats,
    columns: Floats,
) -> None:
    """Fills in the numbers and the lookups."""
    width = numbers.shape[1]
    for row in range(len(columns)):
        for column in range(width):
            columns[row, column] = numbers[row, column]
        for lookup, source in enumerate(sources):
            key = numbers[row, source] if source < width else categories[row, source - width]
            at, count = starts[lookup], starts[lookup + 1] - starts[lookup]
            while count > 1:
                half = count >> 1
                at, count = at + half * (keys[at + half] <= key), count - half
            columns[row, width + lookup] = values[at] if keys[at] == key else defaults[lookup]


@borrowing_kernel
def _score_texts(
    starts: Indices,
    words: Codes,
    amounts: Floats,
    text_of_word: Indices,
    weights: Floats,
    biases: Floats,
    columns: Floats,
) -> None:
    """Fills in the last columns."""
    count = weights.shape[1]
    for row in range(len(columns)):
        scores = columns[row, columns.shape[1] - biases.size :]
        for place in range(biases.size):
            scores[place] = biases[place // count, place % count]
        for place in range(starts[row], starts[row + 1]):
            word = words[place]
            for output in range(count):
                scores[text_of_word[word] * count + output] += (
                    amounts[place] * weights[word, output]
                )
