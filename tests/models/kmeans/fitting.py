"""Short ways to fit k-means, and the plainest Lloyd's iteration to check it against."""

import numpy as np

from models.core.contract import FitContext
from models.kmeans import ALGORITHM
from tests.models.tables import training_of


def fit(columns, types=None, seed=0, **params):
    """The model, and its training rows."""
    training = training_of(columns, types=types)
    return ALGORITHM.fit(training, ALGORITHM.params(**params), FitContext(seed)), training.rows


def centres_of(model):
    return np.array([list(centre.values()) for centre in model.structure()["centroids"]])


def squares_between(points, centres):
    return ((points[:, None] - centres) ** 2).sum(2)


def naive_lloyd(points, centres, max_iterations=500, adjust=lambda centres: centres):
    labels = squares_between(points, centres).argmin(1)
    for _ in range(max_iterations):
        centres = adjust(np.array([points[labels == c].mean(0) for c in range(len(centres))]))
        before, labels = labels, squares_between(points, centres).argmin(1)
        if np.array_equal(before, labels):
            break
    return centres, labels


def blobs(row_count, width, k, seed=0, reach=10):
    random = np.random.default_rng(seed)
    truth = np.arange(row_count) % k
    means = random.uniform(-reach, reach, (k, width))
    return means[truth] + random.normal(size=(row_count, width)), truth


def topics(row_count, k, seed=0):
    """Texts that mix one topic's words with words common to all."""
    random = np.random.default_rng(seed)
    truth = np.arange(row_count) % k
    texts = [
        " ".join(
            [f"{'abcdefgh'[topic]}x{word}" for word in random.integers(0, 15, 6)]
            + [f"any{word}" for word in random.integers(0, 60, random.integers(2, 12))]
        )
        for topic in truth
    ]
    return texts, truth


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))
