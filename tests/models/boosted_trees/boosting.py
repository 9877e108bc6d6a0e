"""Small boosted models."""

import numpy as np

from models.boosted_trees import ALGORITHM
from models.core.contract import FitContext, Training
from tests.models.tables import rows_for, table_of

PLAIN = {"bags": 1, "rounds": 1, "leaves": 2, "learning_rate": 1.0, "min_rows_leaf": 1, "l2": 0.0}


def regression_of(columns, values, types=None, split_key=None):
    return Training.of(table_of(columns, types), np.array(values, float), split_key)


def boosted(training, context=None, **params):
    return ALGORITHM.fit(training, ALGORITHM.params(**params), context or FitContext())


def plain(training, **params):
    return boosted(training, **PLAIN | params)


def values_for(model, columns):
    return model.estimate(rows_for(model, columns)).scores[:, 0]
