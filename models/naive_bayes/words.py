"""Texts as bags of words: the multinomial, Bernoulli and complement models."""

from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.kernel import kernel
from models.core.sparse import Sparse, keep_columns
from models.naive_bayes.levels import sums_between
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
                each[lines] = sign * np.log(smoothed / smoothed.sum(0))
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
    complement: bool,
    logs: Floats,
    sums: Floats,
    lengths: Floats,
) -> None:
    """Sums `logs[count]` over each row's words, with the row's own share taken off each count.

    `logs` is (counts, alphas) and `sums` is (rows, classes, alphas). A word that no other row has
    is left out; `lengths` is (2, rows): each text's length without such words, and with them.
    """
    for row in range(len(labels)):
        for entry in range(words.starts[row], words.starts[row + 1]):
            word, times = words.columns[entry], words.values[entry]
            known = times * (totals[word] > times)
            lengths[0, row] += known
            lengths[1, row] += times
            for label in range(counts.shape[1]):
                own = int(times) * ((label == labels[row]) != complement)
                count = np.uint64(max(counts[word, label] - own, 0))
                for alpha in range(logs.shape[1]):
                    sums[row, label, alpha] += known * logs[count, alpha]


def held_out_words(
    counted: Words, words: Sparse, labels: Codes, model: TextModel, alphas: Floats
) -> Floats:
    """Log likelihoods (alphas, texts, classes, rows), each row left out of the counts."""
    evidence = np.zeros((len(alphas), *counted.texts.shape, len(labels)))
    if model == "bernoulli":
        words = words._replace(values=np.ones_like(words.values))
    for text in np.flatnonzero(np.diff(counted.starts)):
        mine = np.zeros(len(counted.counts), np.bool_)
        mine[counted.starts[text] : counted.starts[text + 1]] = True
        bag = words if mine.all() else keep_columns(words, mine)
        counts = counted.counts[counted.starts[text] : counted.starts[text + 1]]
        evidence[:, text] = _held_out_text(counts, counted.texts[text], bag, labels, model, alphas)
    return evidence


def _held_out_text(
    counts: Indices, texts: Indices, words: Sparse, labels: Codes, model: TextModel, alphas: Floats
) -> Floats:
    totals = counts @ np.ones(len(texts), np.int64)
    complement = model == "complement"
    logs = np.log(np.arange(max(totals.max(), texts.max()) + 1)[:, None] + alphas)
    own = (labels == np.arange(len(texts))[:, None]) != complement
    alpha = alphas[:, None, None]

    def log_sums(of: Indices) -> tuple[Floats, Floats]:
        sums = np.zeros((len(labels), len(texts), len(alphas)))
        lengths = np.zeros((2, len(labels)))
        _held_out_sums(words, labels, totals, of, complement, logs, sums, lengths)
        return sums.T.copy(), lengths

    counts = _counted(model, counts)
    present, (known, length) = log_sums(counts)
    if model != "bernoulli":
        sizes = sums_between(counts, np.array([0, len(counts)])).T - own * length
        return np.asarray(_sign(model) * (present - known * np.log(sizes + alpha * len(counts))))

    def none_present(rows: Indices) -> Floats:
        lacking = np.maximum(rows - counts, 0).T
        tallies = np.array([np.bincount(line, minlength=len(logs)) for line in lacking])
        sums: Floats = tallies @ logs - len(counts) * np.log(rows[:, None] + 2 * alphas)
        return sums.T[..., None]

    base = np.where(own, none_present(np.maximum(texts - 1, 0)), none_present(texts))
    return np.where(known > 0, base + present - log_sums(texts - counts)[0], 0)
