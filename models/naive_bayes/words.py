"""Texts as bags of words: the multinomial, Bernoulli and complement models."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import kernel
from models.core.data.sparse import Sparse
from models.naive_bayes.params import TextModel


class Words(NamedTuple):
    starts: Indices
    """Each text feature's first line in `counts`, then the number of lines."""
    counts: Indices
    """By (word, class): occurrences, or for Bernoulli the rows that hold the word."""
    texts: Indices
    """Rows that have any word, by (text feature, class)."""

    def log_likelihoods(self, model: TextModel, alpha: float) -> tuple[Floats, Floats]:
        """What each word adds, by (word, class), to what any text starts from, by (text, class)."""
        each, base = np.empty(self.counts.shape), np.zeros(self.texts.shape)
        for text in np.flatnonzero(np.diff(self.starts)):
            lines = slice(self.starts[text], self.starts[text + 1])
            counts = self.counts[lines]
            if model == "bernoulli":
                without = np.log(self.texts[text] - counts + alpha)
                each[lines] = np.log(counts + alpha) - without
                base[text] = without.sum(0) - len(counts) * np.log(self.texts[text] + 2 * alpha)
            else:
                sign, smoothed = _sign(model), _counted(model, counts) + alpha
                each[lines] = sign * np.log(smoothed / np.einsum("wc->c", smoothed))
        return each, base


def _counted(model: TextModel, counts: Indices) -> Indices:
    return counts.sum(1, keepdims=True) - counts if model == "complement" else counts


def _sign(model: TextModel) -> int:
    return -1 if model == "complement" else 1


@kernel
def _count(
    words: Sparse, labels: Codes, presence: bool, starts: Indices, counts: Indices, texts: Indices
) -> None:
    for row in range(len(labels)):
        text = -1
        for entry in range(words.starts[row], words.starts[row + 1]):
            word = words.columns[entry]
            counts[word, labels[row]] += 1 if presence else int(words.values[entry])
            if word >= starts[text + 1]:
                while word >= starts[text + 1]:
                    text += 1
                texts[text, labels[row]] += 1


def count_words(
    words: Sparse, starts: Indices, labels: Codes, class_count: int, model: TextModel
) -> Words:
    counts = np.zeros((starts[-1], class_count), np.int64)
    texts = np.zeros((len(starts) - 1, class_count), np.int64)
    _count(words, labels, model == "bernoulli", starts, counts, texts)
    return Words(starts, counts, texts)


@kernel
def _keep_shared(
    words: Sparse, rows: Indices, first: int, totals: Indices, kept: Sparse, lengths: Floats
) -> int:
    """Keeps the rows' words from `first` on that another row has too; returns how many.

    `lengths` is (2, rows): each text's length in those words, and in all.
    """
    size = 0
    for place, row in enumerate(rows):
        known, length = 0.0, 0.0
        for entry in range(words.starts[row], words.starts[row + 1]):
            word, times = words.columns[np.uint64(entry)] - first, words.values[np.uint64(entry)]
            if 0 <= word < len(totals):
                kept.columns[np.uint64(size)], kept.values[np.uint64(size)] = word, times
                shared = totals[word] > times
                size, known, length = size + shared, known + shared * times, length + times
        kept.starts[place + 1], lengths[0, place], lengths[1, place] = size, known, length
    return size


@kernel
def _sum_logs(words: Sparse, own: Mask, counts: Indices, logs: Floats, sums: Floats) -> None:
    """Sums `logs[count]` over each row's words, less the row's share of its `own` counts."""
    for row in range(sums.shape[1]):
        for label in range(len(sums)):
            total, share = 0.0, -int(own[label, row])
            for entry in range(words.starts[row], words.starts[row + 1]):
                count = counts[np.uint32(words.columns[np.uint64(entry)]), label]
                times = words.values[np.uint64(entry)]
                total += times * logs[np.uint64(max(count - (int(times) & share), 0))]
            sums[label, row] = total


class HeldOutText:
    """One text feature of some training rows, without the words that no other row has."""

    def __init__(
        self, counted: Words, text: int, words: Sparse, rows: Indices, labels: Codes
    ) -> None:
        """`counted` holds the occurrences of all `words`; `labels` are those of `rows`."""
        self._text, self._lines = text, slice(*counted.starts[text : text + 2])
        self._members = labels == np.arange(counted.counts.shape[1])[:, None]
        self._lengths = np.empty((2, len(rows)))
        totals = np.einsum("wc->w", counted.counts[self._lines])
        self._counts = np.arange(max(totals.max(initial=0), counted.texts[text].max()) + 1.0)
        most = (words.starts[rows + 1] - words.starts[rows]).sum()
        kept = Sparse(np.zeros(len(rows) + 1, np.int64), np.empty(most, np.int32), np.empty(most))
        size = _keep_shared(words, rows, self._lines.start, totals, kept, self._lengths)
        self._words = Sparse(kept.starts, kept.columns[:size].copy(), kept.values[:size].copy())

    def evidence(self, counted: Words, model: TextModel, alpha: float) -> Floats:
        """By (class, row), each row left out of the counts."""
        counts, texts = _counted(model, counted.counts[self._lines]), counted.texts[self._text]
        own, (known, length) = self._members != (model == "complement"), self._lengths
        words, logs = self._words, np.log(self._counts + alpha)
        if not len(counts):
            return np.zeros(own.shape)

        def log_sums(words: Sparse, of: Indices) -> Floats:
            sums = np.empty(own.shape)
            _sum_logs(words, own, of, logs, sums)
            return sums

        def with_no_word(rows: Indices) -> Floats:
            lacking = np.einsum("wc->c", logs.take(rows - counts, mode="clip"))
            return np.asarray(lacking - len(counts) * np.log(rows + 2 * alpha))[:, None]

        if model == "bernoulli":
            words = words._replace(values=np.ones_like(words.values))
            base = np.where(own, with_no_word(np.maximum(texts - 1, 0)), with_no_word(texts))
            held = base + log_sums(words, counts) - log_sums(words, texts - counts)
            return np.where(known > 0, held, 0)
        sizes = np.einsum("wc->c", counts)[:, None] - own * length
        held = log_sums(words, counts) - known * np.log(sizes + alpha * len(counts))
        return np.asarray(_sign(model) * held)
