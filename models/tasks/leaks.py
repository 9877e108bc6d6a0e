"""Finds target leakage: a feature that alone gives the target, as one recorded afterwards would."""

from collections.abc import Iterator

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.contract import Training
from models.core.messages import listed
from models.core.problems import Notice

_SAMPLE_ROWS = 2_000
_MIN_SAMPLED_PER_CLASS = 10
_MIN_CHANGES_BY_CHANCE = 14
_MAX_SHARE_OF_CHANCE = 0.02
_MIN_REPEATED_SHARE = 0.8


def leaking_features(training: Training, seed: int) -> Iterator[Notice]:
    """A number to predict counts as the classes of its deciles."""
    sample = _balanced_sample(training.strata, seed)
    labels, encoding = training.strata[sample], training.encoding
    shares = np.bincount(labels) / len(labels)
    chance = 1 - float(shares @ shares)
    blocks = (
        (encoding.number_features, training.rows.numbers),
        (encoding.category_features, training.rows.categories),
    )
    found = [
        feature.name
        for features, block in blocks
        for column, feature in enumerate(features)
        if _determines_class(np.nan_to_num(block[sample, column], nan=np.inf), labels, chance)
    ]
    if found:
        yield {
            "code": "target_leak",
            "message": f"The target can be read from one feature alone: {listed(found)}. If that "
            "is known only after the outcome, the score is too good to be true; name it in "
            "`exclude`.",
        }


def _balanced_sample(labels: Codes, seed: int) -> Indices:
    """In random order, so that rows of one value do not come sorted by class."""
    # A stream of its own: a table may have been generated from the very same seed.
    [random] = np.random.default_rng(seed).spawn(1)
    sizes = np.bincount(labels)
    rates = max(_SAMPLE_ROWS / len(sizes), _MIN_SAMPLED_PER_CLASS) / np.maximum(sizes, 1)
    return random.permutation(np.flatnonzero(random.random(len(labels)) < rates[labels]))


def _determines_class(values: Floats, labels: Codes, chance: float) -> bool:
    """Whether, sorted by value, the class changes from row to row far less often than by chance."""
    order = np.argsort(values, kind="stable")
    values, labels = values[order], labels[order]
    changes, same_value = labels[1:] != labels[:-1], values[1:] == values[:-1]
    if same_value.sum() >= _MIN_REPEATED_SHARE * len(same_value):
        seen, by_chance = changes[same_value].sum(), chance * same_value.sum()
    else:
        unavoidable = np.count_nonzero(np.bincount(labels)) - 1
        seen, by_chance = changes.sum() - unavoidable, chance * len(changes) - unavoidable
    return bool(by_chance >= _MIN_CHANGES_BY_CHANCE and seen <= _MAX_SHARE_OF_CHANCE * by_chance)
