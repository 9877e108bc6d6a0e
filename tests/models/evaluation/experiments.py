"""Short ways to run an experiment."""

from dataclasses import replace

import numpy as np

from models.core.splits import SplitKey
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Candidate, Plan, candidates
from tests.models.tables import training_of

NEAREST = candidates("knn", {"k": 1, "feature_weights": "none"})


def defaults(*names):
    return [Candidate(algorithm=name) for name in names]


def outcome_of(tried, columns, labels=None, *, types=None, test=None, key=None, **plan):
    """Probabilities are calibrated by default only if no parameter is given."""
    training = training_of(columns, labels, types)
    if key is not None:
        ((kind, column),) = plan["evaluation"].items()
        training = replace(training, split_key=SplitKey(kind, column, key))
    if training.classes:
        plan.setdefault("calibrate", not any(each.params for each in tried))
    return Experiment(Plan(candidates=tried, **plan), training, test).run()


def blobs(rows, gap=2.0, seed=0):
    """Two classes, `gap` deviations apart on each of three features."""
    labels = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(labels[:, None] * gap, 1, (rows, 3)), labels


def codes(warnings):
    return {warning["code"] for warning in warnings}
