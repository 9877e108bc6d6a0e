"""Keeps rare classes in play, where honest probabilities would never favour them."""

import numpy as np

from models.core.arrays import Codes, Floats, Mask
from models.naive_bayes.weights import log_probabilities

_RARE_RATIO = 8
"""A class is rare if the commonest has more than this many times its rows."""
_LEAST_ROWS = 5
_RECALL = 0.15
_LEAST_GAIN = 1.0
_LEAST_GAIN_IF_ALONE = -2.0
"""Lifting costs accuracy for each class, so only a lone one gets the benefit of the doubt."""
_EDGE = 1e-6


def rare_class_lifts(scores: Floats, labels: Codes) -> Floats:
    """What to add to each log prior, given held-out log scores (classes, rows).

    A rare class that the features say something about is lifted until a small share of its rows
    is recognised. Once one is, lifting stops early if it wrongly takes more rows than it has.
    """
    sizes = np.bincount(labels, minlength=len(scores))
    lifts = np.zeros(len(scores))
    rare = np.flatnonzero((sizes >= _LEAST_ROWS) & (sizes * _RARE_RATIO < sizes.max()))
    if not len(rare):
        return lifts
    probabilities, best = np.exp(log_probabilities(scores)), scores.max(0)
    least_gain = _LEAST_GAIN if len(rare) > 1 else _LEAST_GAIN_IF_ALONE
    for label in rare:
        members, behind = labels == label, best - scores[label]
        if _gain_over_guessing(probabilities[label], members) > least_gain:
            own, others = np.sort(behind[members]), np.sort(behind[~members])
            wanted = min(own[int(_RECALL * len(own))], others[len(own)])
            lifts[label] = max(wanted, own[0]) * (1 + _EDGE)
    return lifts


def _gain_over_guessing(probabilities: Floats, members: Mask) -> float:
    """In log likelihood, with each row's bounded so that one far-off row cannot decide."""
    given = np.where(members, probabilities, 1 - probabilities)
    guessed = np.where(members, members.mean(), 1 - members.mean())
    return float(np.log(np.maximum(given / guessed, 0.1)).sum())
