"""Texts to word counts."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, compress
from typing import TypeVar

import numpy as np

from models.core.arrays import Codes, Flags, Indices
from models.core.characters import CodePoints
from models.core.sparse import Sparse, stacked
from models.core.threads import over_chunks, spread
from models.core.tokens import TokenIndex, Tokens, tally, tokenize

Result = TypeVar("Result")

_CHUNK_CHARACTERS = 1 << 19


def _over_texts(work: Callable[[list[str]], Result], cells: Sequence[str | None]) -> list[Result]:
    texts = [cell or "" for cell in cells]
    chunk_size = len(texts) * _CHUNK_CHARACTERS // (sum(map(len, texts)) + 1) + 1
    return over_chunks(lambda start, end: work(texts[start:end]), len(texts), chunk_size)


def _read(texts: list[str]) -> tuple[CodePoints, Codes, Indices, int]:
    """The words that these texts use; each token's place among them; each text's first token."""
    tokens, starts = tokenize(texts)
    words, places = TokenIndex(tokens).distinct()
    return words.listing(), places, starts, len(words.spans)


class Vocabulary:
    """The words of one text feature, in an order that does not depend on the order of rows."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    @cached_property
    def _index(self) -> TokenIndex:
        return TokenIndex(Tokens.of_words(self.words))

    def __len__(self) -> int:
        return len(self.words)

    @staticmethod
    def learn(texts: Sequence[str | None]) -> tuple["Vocabulary", Sparse]:
        listings, places, starts, sizes = zip(*_over_texts(_read, texts), strict=True)
        tokens = Tokens.of_listing(np.concatenate(listings))
        merged = np.arange(len(tokens.spans), dtype=np.int32)
        if len(listings) > 1:
            tokens, merged = TokenIndex(tokens).distinct()
        words, order = tokens.in_order()
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        columns = np.split(ranks[merged], list(accumulate(sizes)))
        counts = spread(lambda i: tally(columns[i].take(places[i]), starts[i]), range(len(sizes)))
        return Vocabulary(words), stacked(counts)

    def count(self, texts: Sequence[str | None]) -> Sparse:
        """How often each known word stands in each text."""
        return stacked(_over_texts(self._count, texts))

    def _count(self, texts: list[str]) -> Sparse:
        tokens, starts = tokenize(texts)
        return tally(self._index.find(tokens), starts)

    def keep(self, kept: Flags) -> "Vocabulary":
        return Vocabulary(list(compress(self.words, kept.tolist())))
