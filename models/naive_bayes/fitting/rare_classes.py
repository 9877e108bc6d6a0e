"""Threshold moving: raises the priors of rare classes that would otherwise never be predicted."""

import numpy as np

from models.core.arrays import Codes, Floats, Mask
from models.naive_bayes.fitting.weights import log_probabilities

_RARE_RATIO = 8
"""A class is rare if the commonest has more than this many times its rows."""
_LEAST_ROWS = 5
_RECALL = 0.15
_LEAST_GAIN = 1.0
_LEAST_GAIN_IF_ALONE = -2.0
"""Each boost costs accuracy, so the bar for `_gain_over_guessing` is lower for one rare class."""
_TIE_MARGIN = 1e-6


def rare_class_boosts(scores: Floats, labels: Codes) -> Floats:
    """What to add to each log prior, given held-out log scores (classes, rows).

    A rare class that the features help to predict is boosted until its recall is `_RECALL`, or
    its false positives outnumber its rows, but always enough to get one of its rows right.
    """
    sizes = np.bincount(labels, minlength=len(scores))
    boosts = np.zeros(len(scores))
    rare = np.flatnonzero((sizes >= _LEAST_ROWS) & (sizes * _RARE_RATIO < sizes.max()))
    if not len(rare):
        return boosts
    probabilities, best = np.exp(log_probabilities(scores)), scores.max(0)
    least_gain = _LEAST_GAIN if len(rare) > 1 else _LEAST_GAIN_IF_ALONE
    for label in rare:
        members, deficit = labels == label, best - scores[label]
        if _gain_over_guessing(probabilities[label], members) > least_gain:
            own, others = np.sort(deficit[members]), np.sort(deficit[~members])
            wanted = min(own[int(_RECALL * len(own))], others[len(own)])
            boosts[label] = max(wanted, own[0]) * (1 + _TIE_MARGIN)
    return boosts


def _gain_over_guessing(probabilities: Floats, members: Mask) -> float:
    """One class's log-likelihood gain over its base rate, clipped so that no outlier decides."""
    given = np.where(members, probabilities, 1 - probabilities)
    guessed = np.where(members, members.mean(), 1 - members.mean())
    return float(np.log(np.maximum(given / guessed, 0.1)).sum())
