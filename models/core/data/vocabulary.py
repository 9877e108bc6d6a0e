"""Bag of words: texts to word counts."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, compress
from typing import TypeVar

import numpy as np

from models.core.arrays import Codes, Indices, Mask
from models.core.compute.threads import map_chunks, parallel_map
from models.core.data.characters import CodePoints
from models.core.data.sparse import Sparse, stacked
from models.core.data.tokens import TokenIndex, Tokens, count_tokens, sorted_words, tokenize

Result = TypeVar("Result")
Texts = Sequence[str | None]

_CHUNK_CHARACTERS = 1 << 19


def _map_texts(work: Callable[[Texts], Result], texts: Texts) -> list[Result]:
    chunk_size = len(texts) * _CHUNK_CHARACTERS // (sum(map(len, filter(None, texts))) + 1) + 1
    return map_chunks(lambda start, end: work(texts[start:end]), len(texts), chunk_size)


def _distinct_words(texts: Texts) -> tuple[CodePoints, Codes, Indices, int]:
    """The distinct words, joined; each token's word; each text's first token; the word count."""
    tokens, starts = tokenize(texts)
    words, places = TokenIndex(tokens).distinct()
    return words.joined(), places, starts, len(words.spans)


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
    def learn(texts: Texts) -> tuple["Vocabulary", Sparse]:
        """The vocabulary of these texts, and their word counts, (texts, words)."""
        pieces, places, starts, sizes = zip(*_map_texts(_distinct_words, texts), strict=True)
        joined, merged = np.concatenate(pieces), np.arange(sum(sizes), dtype=np.int32)
        if len(pieces) > 1:
            tokens, merged = TokenIndex(Tokens.of_joined(joined)).distinct()
            joined = tokens.joined()
        words, order = sorted_words(joined)
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        columns = np.split(ranks[merged], list(accumulate(sizes)))
        counts = parallel_map(
            lambda i: count_tokens(columns[i].take(places[i]), starts[i]), range(len(sizes))
        )
        return Vocabulary(words), stacked(counts)

    def count(self, texts: Texts) -> Sparse:
        """How often each known word occurs in each text, (texts, words)."""
        return self.count_with_totals(texts)[0]

    def count_with_totals(self, texts: Texts) -> tuple[Sparse, Indices]:
        """Also each text's number of words, known or not."""
        counts, totals = zip(*_map_texts(self._count, texts), strict=True)
        return stacked(counts), np.concatenate(totals)

    def _count(self, texts: Texts) -> tuple[Sparse, Indices]:
        tokens, starts = tokenize(texts)
        return count_tokens(self._index.find(tokens), starts), starts[1:] - starts[:-1]

    def keep(self, kept: Mask) -> "Vocabulary":
        return Vocabulary(list(compress(self.words, kept.tolist())))
