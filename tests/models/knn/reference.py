"""k-nearest neighbours as the docs define it, written the slow and obvious way."""

import numpy as np

from models.core.contract import FitContext
from models.core.data.sparse import row_of_each_value
from models.knn import ALGORITHM
from models.knn.params import KnnParams

PLAIN = {"weights": "uniform", "feature_weights": "none", "scale": "none"}


def fit(training, context=None, **params):
    return ALGORITHM.fit(training, KnnParams(**params), context or FitContext())


def fit_plain(training, **params):
    return fit(training, **PLAIN | params)


def distances(model, training, queries, query):
    """From one query to every training row, for `feature_weights: none`. Euclidean is squared."""
    metric, arrays = model.fitted.params["metric"], model.fitted.arrays
    rows, point = (
        np.where(np.isnan(numbers), arrays["means"], numbers)
        for numbers in (training.rows.numbers, queries.numbers[query])
    )
    factors = 1 / arrays["spreads"]
    total = (training.rows.categories != queries.categories[query]).sum(1).astype(float)
    for cosines in _text_cosines(training, queries, query):
        total += 1 - cosines
    if metric == "cosine":
        rows, point = (rows - arrays["centres"]) * factors, (point - arrays["centres"]) * factors
        others = len(training.encoding.features) - len(point)
        product, first, second = others - total, float(others), float(others)
        for column, value in zip(rows.T, point, strict=True):
            product, first, second = product + column * value, first + value**2, second + column**2
        lengths = np.sqrt(first * second)
        found = np.maximum(1 - product / np.where(lengths > 0, lengths, 1), 0)
        return np.where(first + second > 0, found, 0)
    for column, value, factor in zip(rows.T, point, factors, strict=True):
        diffs = (value - column) * factor
        total += diffs * diffs if metric == "euclidean" else np.abs(diffs)
    return total


def _text_cosines(training, queries, query):
    starts = training.encoding.word_starts
    counts, asked = _dense(training.rows, starts[-1]), _dense(queries, starts[-1])[query]
    rarity = 1 + np.log((1 + len(counts)) / (1 + (counts > 0).sum(0)))
    vectors = np.vstack((counts, asked))
    vectors = np.where(vectors > 0, 1 + np.log(np.maximum(vectors, 1)), 0) * rarity
    for block in np.split(vectors, starts[1:], axis=1)[:-1]:
        block /= np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-9)
        yield block[:-1] @ block[-1]


def _dense(rows, width):
    counts = np.zeros((rows.size, width))
    counts[row_of_each_value(rows.words), rows.words.columns] = rows.words.values
    return counts


def answer(model, training, queries, query):
    """The label's position, and the probabilities."""
    params, labels = model.fitted.params, training.labels
    found = distances(model, training, queries, query)
    k, kth = params["k"], np.sort(found)[params["k"] - 1]
    shares = (found < kth) + (found == kth) * (k - (found < kth).sum()) / (found == kth).sum()
    if params["weights"] == "distance":
        true = np.sqrt(found) if params["metric"] == "euclidean" else found
        shares = shares * (true == 0 if true.min() == 0 else 1 / true)
    sizes = np.bincount(labels)
    votes = np.bincount(labels, shares) / (sizes if params["class_weights"] == "balanced" else 1)
    tied = np.flatnonzero(np.isclose(votes, votes.max(), rtol=1e-12, atol=0))
    winner = min(tied, key=lambda label: (found[labels == label].min(), -sizes[label], label))
    return winner, votes / votes.sum()
