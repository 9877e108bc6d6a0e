"""Texts as bags of words: the multinomial, Bernoulli and complement models."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.compute.kernel import kernel
from models.core.data.sparse import Sparse
from models.naive_bayes.params import TextModel


class WordCounts(NamedTuple):
    starts: Indices
    """Text feature t's words are `counts[starts[t] : starts[t + 1]]`."""
    counts: Indices
    """By (word, class): occurrences, or for Bernoulli the rows that hold the word."""
    texts: Indices
    """Rows that have any word, by (text feature, class)."""

    def log_likelihoods(self, model: TextModel, alpha: float) -> tuple[Floats, Floats]:
        """A term for each word found (words, classes), and a constant (text features, classes)."""
        each, base = np.empty(self.counts.shape), np.zeros(self.texts.shape)
        for text in np.flatnonzero(np.diff(self.starts)):
            span = slice(self.starts[text], self.starts[text + 1])
            counts = self.counts[span]
            if model == "bernoulli":
                without = np.log(self.texts[text] - counts + alpha)
                each[span] = np.log(counts + alpha) - without
                base[text] = without.sum(0) - len(counts) * np.log(self.texts[text] + 2 * alpha)
            else:
                sign, smoothed = _sign(model), _model_counts(model, counts) + alpha
                each[span] = sign * np.log(smoothed / np.einsum("wc->c", smoothed))
        return each, base


def _model_counts(model: TextModel, counts: Indices) -> Indices:
    """Complement naive Bayes (Rennie and others, 2003) counts in all the other classes."""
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
) -> WordCounts:
    counts = np.zeros((starts[-1], class_count), np.int64)
    texts = np.zeros((len(starts) - 1, class_count), np.int64)
    _count(words, labels, model == "bernoulli", starts, counts, texts)
    return WordCounts(starts, counts, texts)


@kernel
def _keep_shared(
    words: Sparse, rows: Indices, first: int, totals: Indices, kept: Sparse, lengths: Floats
) -> int:
    """Copies to `kept` the words of `rows` that some other row has too; returns how many.

    `totals` counts the words of one text feature, whose vocabulary starts at `first`.
    `lengths` (2, rows) gets each text's length in kept words, and in all words.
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
    """Sums `logs[count]` over each row's words; where `own`, the count excludes that row."""
    for row in range(sums.shape[1]):
        for label in range(len(sums)):
            total, share = 0.0, -int(own[label, row])
            for entry in range(words.starts[row], words.starts[row + 1]):
                count = counts[np.uint32(words.columns[np.uint64(entry)]), label]
                times = words.values[np.uint64(entry)]
                total += times * logs[np.uint64(max(count - (int(times) & share), 0))]
            sums[label, row] = total


class LeaveOneOutText:
    """One text feature of some training rows, without the words that no other row has."""

    def __init__(
        self, counted: WordCounts, text: int, words: Sparse, rows: Indices, labels: Codes
    ) -> None:
        """`counted` holds the occurrences of all `words`; `labels` are those of `rows`."""
        self._text, self._span = text, slice(*counted.starts[text : text + 2])
        self._members = labels == np.arange(counted.counts.shape[1])[:, None]
        self._lengths = np.empty((2, len(rows)))
        totals = np.einsum("wc->w", counted.counts[self._span])
        self._counts = np.arange(max(totals.max(initial=0), counted.texts[text].max()) + 1.0)
        most = (words.starts[rows + 1] - words.starts[rows]).sum()
        kept = Sparse(np.zeros(len(rows) + 1, np.int64), np.empty(most, np.int32), np.empty(most))
        size = _keep_shared(words, rows, self._span.start, totals, kept, self._lengths)
        self._words = Sparse(kept.starts, kept.columns[:size].copy(), kept.values[:size].copy())

    def lengths(self, model: TextModel) -> Floats:
        """How many words count in each row."""
        return np.diff(self._words.starts) * 1.0 if model == "bernoulli" else self._lengths[0]

    def log_likelihoods(self, counted: WordCounts, model: TextModel, alpha: float) -> Floats:
        """(classes, rows), with each row left out of the counts."""
        counts, texts = _model_counts(model, counted.counts[self._span]), counted.texts[self._text]
        own, (known, length) = self._members != (model == "complement"), self._lengths
        words, logs = self._words, np.log(self._counts + alpha)
        if not len(counts):
            return np.zeros(own.shape)

        def log_sums(words: Sparse, of: Indices) -> Floats:
            sums = np.empty(own.shape)
            _sum_logs(words, own, of, logs, sums)
            return sums

        def with_no_word(rows: Indices) -> Floats:
            absent = np.einsum("wc->c", logs.take(rows - counts, mode="clip"))
            return np.asarray(absent - len(counts) * np.log(rows + 2 * alpha))[:, None]

        if model == "bernoulli":
            words = words._replace(values=np.ones_like(words.values))
            base = np.where(own, with_no_word(np.maximum(texts - 1, 0)), with_no_word(texts))
            held = base + log_sums(words, counts) - log_sums(words, texts - counts)
            return np.where(known > 0, held, 0)
        sizes = np.einsum("wc->c", counts)[:, None] - own * length
        held = log_sums(words, counts) - known * np.log(sizes + alpha * len(counts))
        return np.asarray(_sign(model) * held)
