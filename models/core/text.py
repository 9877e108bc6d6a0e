"""Texts to word counts."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from models.core.arrays import Flags
from models.core.sparse import Sparse


def _words_of(text: str | None) -> list[str]:
    return re.findall(r"\w+", (text or "").casefold())


class Vocabulary:
    """The words of one text feature, in an order that does not depend on the order of rows."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._column = {word: column for column, word in enumerate(words)}

    def __len__(self) -> int:
        return len(self.words)

    @staticmethod
    def learn(texts: Sequence[str | None]) -> tuple["Vocabulary", Sparse]:
        vocabulary = Vocabulary(sorted({word for text in texts for word in _words_of(text)}))
        return vocabulary, vocabulary.count(texts)

    def count(self, texts: Sequence[str | None]) -> Sparse:
        """How often each known word stands in each text."""
        rows = [
            sorted(Counter(self._column[w] for w in _words_of(text) if w in self._column).items())
            for text in texts
        ]
        return Sparse(
            np.cumsum([0, *map(len, rows)]),
            np.array([column for row in rows for column, _ in row], np.int32),
            np.array([count for row in rows for _, count in row], np.float64),
        )

    def keep(self, kept: Flags) -> "Vocabulary":
        return Vocabulary(list(compress(self.words, kept)))
