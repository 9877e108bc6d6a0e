"""Weights for features and words, from how much each tells about the class."""

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.contract import Training
from models.core.tfidf import inverse_frequencies
from models.knn.space import Weights

_MAX_BINS = 16


def equal_weights(training: Training) -> Weights:
    encoding = training.encoding
    counts = len(encoding.number_features), len(encoding.levels), len(encoding.vocabularies)
    numbers, categories, texts = map(np.ones, counts)
    return Weights(numbers, categories, texts, inverse_frequencies(encoding, training.rows.words))


def relevance_weights(training: Training) -> Weights:
    rows, labels = training.rows, training.labels
    numbers = np.array([_information(_bins(column), labels) for column in rows.numbers.T])
    categories = np.array([_information(column + 1, labels) for column in rows.categories.T])
    equal = equal_weights(training)
    texts = equal.text_weights
    most = np.concatenate((numbers, categories, texts)).max()
    if most <= 0:
        return equal
    return Weights(numbers / most, categories / most, texts / most, equal.word_weights)


def _bins(column: Floats) -> Indices:
    ordered = np.sort(column)
    count = min(_MAX_BINS, 2 + int(len(column) ** (1 / 3)))
    edges = np.unique(ordered[np.arange(1, count) * len(column) // count])
    return np.searchsorted(edges, column) + np.searchsorted(edges, column, "right")


def _information(values: Indices | Codes, labels: Codes) -> float:
    sizes = np.bincount(labels)
    cells, together = np.unique(values.astype(np.int64) * len(sizes) + labels, return_counts=True)
    value, label = np.divmod(cells, len(sizes))
    prior = sizes[label] / len(labels)
    given = together / np.bincount(values)[value]
    return max(float(together @ np.log(given / prior)) / len(labels), 0.0)
