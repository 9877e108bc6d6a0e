"""Short ways to fit and to ask, and a table of every kind of column."""

import numpy as np

from models.core.contract import FitContext
from models.naive_bayes import ALGORITHM
from tests.models.tables import rows_for, training_of

TYPES = {"colour": "category", "code": "category", "title": "text", "body": "text"}


def fit(columns, labels, context=None, **params):
    training = training_of(columns, labels, TYPES)
    return ALGORITHM.fit(training, ALGORITHM.params(**params), context or FitContext())


def probabilities(model, columns):
    return model.predict(rows_for(model, columns)).scores


def mixed(seed, row_count=80, class_count=3):
    random = np.random.default_rng(seed)
    labels = random.permutation(row_count) % class_count

    def with_missing(cells):
        return [None if random.random() < 0.1 else cell for cell in cells]

    def text(label, most):
        return " ".join(f"w{label + random.integers(6)}" for _ in range(random.integers(most)))

    columns = {
        "title": with_missing(text(label, 3) for label in labels),
        "size": with_missing(random.normal(labels * 2, 1 + labels / 2).tolist()),
        "colour": with_missing(f"c{label + random.integers(3)}" for label in labels),
        "count": with_missing(random.poisson(1 + labels * 3).tolist()),
        "body": with_missing(text(label, 9) for label in labels),
    }
    return columns, labels


def take(columns, rows):
    return {name: [cells[row] for row in rows] for name, cells in columns.items()}
