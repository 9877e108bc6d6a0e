"""Texts as bags of words: the multinomial, Bernoulli and complement models."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import kernel
from models.core.sparse import Sparse, keep_columns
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
def _held_out_sums(
    words: Sparse,
    labels: Codes,
    totals: Indices,
    counts: Indices,
    model: tuple[bool, bool],
    logs: Floats,
    sums: Floats,
    lengths: Floats,
) -> None:
    """Sums `logs[count]` over each row's words, with the row's own share taken off each count.

    `sums` is (classes, rows). A word that no other row has is left out; `lengths` is (2, rows):
    each text's length without such words, and with them.
    """
    presence, complement = model
    for row in range(len(labels)):
        for label in range(counts.shape[1]):
            own, total, known_length, length = (label == labels[row]) != complement, 0.0, 0, 0
            for entry in range(words.starts[row], words.starts[row + 1]):
                word = np.uint64(words.columns[np.uint64(entry)])
                times = 1 if presence else int(words.values[np.uint64(entry)])
                known = times * (totals[word] > times)
                total += known * logs[np.uint64(max(counts[word, label] - own * times, 0))]
                known_length, length = known_length + known, length + times
            sums[label, row], lengths[0, row], lengths[1, row] = total, known_length, length


def held_out_words(
    counted: Words, words: Sparse, labels: Codes, model: TextModel, alpha: float, evidence: Floats
) -> None:
    """Fills `evidence` (texts, classes, rows), each row left out of the counts."""
    for text, (start, end) in enumerate(pairwise(counted.starts)):
        mine = np.zeros(len(counted.counts), np.bool_)
        mine[start:end] = True
        bag = words if mine.all() else keep_columns(words, mine)
        counts, texts = counted.counts[start:end], counted.texts[text]
        evidence[text] = _held_out(counts, texts, bag, labels, model, alpha) if end > start else 0


def _held_out(
    counts: Indices, texts: Indices, words: Sparse, labels: Codes, model: TextModel, alpha: float
) -> Floats:
    totals = np.einsum("wc->w", counts)
    presence, complement = kind = model == "bernoulli", model == "complement"
    logs = np.log(np.arange(max(totals.max(), texts.max()) + 1) + alpha)
    own = (labels == np.arange(len(texts))[:, None]) != complement

    def log_sums(of: Indices) -> tuple[Floats, Floats]:
        sums, lengths = np.empty(own.shape), np.empty((2, len(labels)))
        _held_out_sums(words, labels, totals, of, kind, logs, sums, lengths)
        return sums, lengths

    def with_no_word(rows: Indices) -> Floats:
        lacking = np.einsum("wc->c", logs.take(rows - counts, mode="clip"))
        return np.asarray(lacking - len(counts) * np.log(rows + 2 * alpha))[:, None]

    counts = _counted(model, counts)
    present, (known, length) = log_sums(counts)
    if presence:
        base = np.where(own, with_no_word(np.maximum(texts - 1, 0)), with_no_word(texts))
        return np.where(known > 0, base + present - log_sums(texts - counts)[0], 0)
    sizes = np.einsum("wc->c", counts)[:, None] - own * length
    return np.asarray(_sign(model) * (present - known * np.log(sizes + alpha * len(counts))))
