"""How much each feature's evidence should count, fitted on held-out rows."""

from collections import deque
from collections.abc import Callable

import numpy as np

from models.core.arrays import Codes, Floats

_PULL_TOGETHER = 5.0
_PULL_TO_ONE = 1.0
_MAX_STEPS = 40
_REMEMBERED_STEPS = 6
_TOLERANCE = 1e-4

_History = deque[tuple[Floats, Floats, float]]
"""Recent changes of the point and of the slope, and the product of the two."""


def log_probabilities(scores: Floats) -> Floats:
    """From log scores (classes, rows)."""
    shifted = scores - scores.max(0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(0)))


def log_scores(evidence: Floats, log_priors: Floats, weights: Floats) -> Floats:
    """By (class, row), from `evidence` (features, classes, rows)."""
    scores: Floats = np.dot(weights, evidence.reshape(len(evidence), -1))
    scores = scores.reshape(evidence.shape[1:])
    scores += log_priors[:, None]
    return scores


def fit_weights(evidence: Floats, log_priors: Floats, labels: Codes, row_weights: Floats) -> Floats:
    """The weight of each feature of `evidence` (features, classes, rows) that minimises log loss.

    Weights are at least 0, and are pulled towards each other and towards 1, so that few rows
    give nearly the textbook model.
    """
    flat = evidence.reshape(len(evidence), -1)
    targets = (labels == np.arange(len(log_priors))[:, None]) * row_weights

    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = log_scores(evidence, log_priors, weights)
        scores -= scores.max(0)
        errors = np.exp(scores)
        totals = errors.sum(0)
        errors *= row_weights / totals
        errors -= targets
        mean = weights.sum() / len(weights)
        apart = weights - mean
        loss = row_weights @ np.log(totals) - np.vdot(targets, scores)
        loss += (_PULL_TOGETHER * apart @ apart + _PULL_TO_ONE * (mean - 1) ** 2) / 2
        pull = _PULL_TOGETHER * apart + _PULL_TO_ONE * (mean - 1) / len(weights)
        return loss, flat @ errors.ravel() + pull

    # How sharply the loss bends with each weight: the variance of its evidence over likely classes.
    start = np.full(len(evidence), len(evidence) ** -0.25 / 2)
    likely = np.exp(log_probabilities(log_scores(evidence, log_priors, start)))
    means = np.einsum("fcr,cr->fr", evidence, likely)
    curvature = np.einsum("fk,fk,k->f", flat, flat, likely.ravel()) - np.vecdot(means, means)
    return _minimise(objective, start, 1 / (np.maximum(curvature, 0) + _PULL_TOGETHER))


def _minimise(
    objective: Callable[[Floats], tuple[float, Floats]], point: Floats, scales: Floats
) -> Floats:
    """Limited-memory BFGS over points that are nowhere negative."""
    history: _History = deque(maxlen=_REMEMBERED_STEPS)
    loss, slope = objective(point)
    for _ in range(_MAX_STEPS):
        free = (point > 0) | (slope < 0)
        step = -_newton_step(slope * free, history, scales) * free
        for _ in range(_MAX_STEPS):
            moved = np.maximum(point + step, 0)
            new_loss, new_slope = objective(moved)
            if new_loss <= loss:
                break
            step /= 4
        else:
            break
        change, bend = moved - point, (new_slope - slope) * free
        settled = loss - new_loss <= _TOLERANCE * loss and len(history) > 1
        point, loss, slope = moved, new_loss, new_slope
        if settled or (product := change.dot(bend)) <= 0:
            break
        history.append((change, bend, product))
    return point


def _newton_step(slope: Floats, history: _History, scales: Floats) -> Floats:
    shares = []
    for change, bend, product in reversed(history):
        shares.append(change.dot(slope) / product)
        slope = slope - shares[-1] * bend
    step = slope * scales
    if history:
        _, bend, product = history[-1]
        step *= product / (bend * scales).dot(bend)
    for (change, bend, product), share in zip(history, reversed(shares), strict=True):
        step += change * (share - bend.dot(step) / product)
    return step
