"""Weights for features and words, from their mutual information with the class.

For a regression, the deciles of the target stand in for classes.
Only counts enter the sums, and in sorted order, so the order of the rows does not matter.
"""

from itertools import pairwise

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.threads import map_chunks
from models.core.contract import Training
from models.core.data.sparse import Sparse, row_of_each_value
from models.core.data.tfidf import inverse_frequencies
from models.knn.space.feature_space import FeatureWeights

_MAX_BINS = 16
_CHUNK_CELLS = 1 << 18

_PRIOR_ROWS = 4
"""Pseudo-counts that smooth a word's class distribution towards that of all rows."""
_WORD_EXPONENT = 0.15
"""A low exponent, so that one informative word does not dominate a text."""
_MIN_GAIN_NATS = 3
"""The leave-one-out log likelihood that a word must gain to count as more than chance."""


def equal_weights(training: Training) -> FeatureWeights:
    encoding = training.encoding
    counts = len(encoding.number_features), len(encoding.levels), len(encoding.vocabularies)
    numbers, categories, texts = map(np.ones, counts)
    return FeatureWeights(
        numbers, categories, texts, inverse_frequencies(encoding, training.rows.words)
    )


def relevance_weights(training: Training) -> FeatureWeights:
    """Information as a share of the best feature's; equal weights if no feature has any."""
    rows, labels = training.rows, training.strata
    shuffled = np.random.default_rng(0).permutation(np.sort(labels))

    def adjusted_information(values: Indices | Codes) -> float:
        """Less that with shuffled labels, since many rare values seem to predict any labels."""
        sizes = np.bincount(values)
        by_chance = _information(np.arange(len(sizes)).repeat(sizes), shuffled)
        return max(_information(values, labels) - by_chance, 0.0)

    def of_numbers(start: int, end: int) -> list[float]:
        return [adjusted_information(_bins(column)) for column in rows.numbers.T[start:end]]

    chunk_size = 1 + _CHUNK_CELLS // rows.size
    numbers = np.concatenate(map_chunks(of_numbers, rows.numbers.shape[1], chunk_size))
    categories = np.array([adjusted_information(codes + 1) for codes in rows.categories.T])
    texts, words = _of_texts(rows.words, labels, training.encoding.word_starts)
    most = np.concatenate((numbers, categories, texts)).max()
    if most < 1e-9:
        return equal_weights(training)
    return FeatureWeights(numbers / most, categories / most, texts / most, words)


def _bins(column: Floats) -> Indices:
    """Quantile bins. A value at an edge, which may be a common one, has a bin to itself."""
    count = min(_MAX_BINS, 2 + int(len(column) ** (1 / 3)))
    values = np.fmin(column, np.inf)  # Missing values come last.
    edges = np.unique(np.sort(values)[np.arange(1, count) * len(values) // count])[:, None]
    # With so few edges, comparing with each is several times quicker than bisecting.
    passed = (values > edges).sum(0, np.uint8) + (values >= edges).sum(0, np.uint8)
    return np.asarray(passed, np.int64)


def _contingency(values: Indices | Codes, labels: Codes) -> tuple[Indices, Indices, Indices]:
    """The contingency table's non-zero cells: their values, labels and counts."""
    class_count = labels.max(initial=0) + 1
    cells, counts = np.unique(values.astype(np.int64) * class_count + labels, return_counts=True)
    return cells // class_count, cells % class_count, counts


def _information(values: Indices | Codes, labels: Codes) -> float:
    """Mutual information less the labels' entropy, in nats."""
    value, _, counts = _contingency(values, labels)
    return float((counts * np.log(counts / np.bincount(value, counts)[value])).sum()) / len(labels)


def _of_texts(words: Sparse, labels: Codes, word_starts: list[int]) -> tuple[Floats, Floats]:
    """Each text feature's information, and each word's weight."""
    shares = np.bincount(labels) / len(labels)
    word, label, counts = _contingency(words.columns, labels[row_of_each_value(words)])
    prior = shares[label]

    def by_word(terms: Floats | Indices) -> Floats:
        return np.bincount(word, terms, word_starts[-1]).astype(np.float64)

    rows = by_word(counts) + _PRIOR_ROWS
    left_out = (counts - 1 + _PRIOR_ROWS * prior) / (rows[word] - 1)
    gains = by_word(counts * np.log(left_out / prior))
    information = np.where(gains > _MIN_GAIN_NATS, gains, 0) / len(labels)
    # Words are redundant, so their summed information is capped at the labels' entropy.
    entropy = -sum(share * np.log(share) for share in shares if share)
    texts = [min(information[start:end].sum(), entropy) for start, end in pairwise(word_starts)]

    # The Kullback-Leibler divergence of a word's class distribution from that of all rows.
    posterior, absent = (counts + _PRIOR_ROWS * prior) / rows[word], _PRIOR_ROWS / rows
    divergence = by_word(posterior * np.log(posterior / prior))
    divergence += (1 - by_word(prior)) * absent * np.log(absent)
    return np.array(texts), np.maximum(divergence, 0) ** _WORD_EXPONENT
