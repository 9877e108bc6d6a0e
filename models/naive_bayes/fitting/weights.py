"""Attribute-weighted naive Bayes: a factor for each feature's log likelihood, fitted by L-BFGS."""

from collections import deque
from collections.abc import Callable

import numpy as np

from models.core.arrays import Codes, Floats

_SPREAD_PENALTY = 5.0
_MEAN_PENALTY = 1.0
_MAX_STEPS = 40
_HISTORY_SIZE = 6
_TOLERANCE = 1e-4

_History = deque[tuple[Floats, Floats, float]]
"""For each recent step: s (the change of the point), y (that of the gradient), and s · y."""


def log_probabilities(scores: Floats) -> Floats:
    """The log-softmax of `scores` (classes, rows) over the classes."""
    shifted = scores - scores.max(0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(0)))


def log_scores(logs: Floats, log_priors: Floats, weights: Floats) -> Floats:
    """Joint log probabilities (classes, rows) from log likelihoods (features, classes, rows)."""
    scores: Floats = np.dot(weights, logs.reshape(len(logs), -1))
    scores = scores.reshape(logs.shape[1:])
    scores += log_priors[:, None]
    return scores


def fit_weights(logs: Floats, log_priors: Floats, labels: Codes, row_weights: Floats) -> Floats:
    """The weights (features,) of least log loss, given log likelihoods (features, classes, rows).

    Weights are at least 0, and an L2 penalty pulls them towards each other and towards 1, so that
    few rows give nearly the textbook model.
    """
    flat = logs.reshape(len(logs), -1)
    targets = (labels == np.arange(len(log_priors))[:, None]) * row_weights

    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = log_scores(logs, log_priors, weights)
        scores -= scores.max(0)
        errors = np.exp(scores)
        totals = errors.sum(0)
        errors *= row_weights / totals
        errors -= targets
        mean = weights.sum() / len(weights)
        apart = weights - mean
        loss = row_weights @ np.log(totals) - np.vdot(targets, scores)
        loss += (_SPREAD_PENALTY * apart @ apart + _MEAN_PENALTY * (mean - 1) ** 2) / 2
        penalty = _SPREAD_PENALTY * apart + _MEAN_PENALTY * (mean - 1) / len(weights)
        return loss, flat @ errors.ravel() + penalty

    # The Hessian's diagonal preconditions the search: each feature's variance under the posterior.
    start = np.full(len(logs), len(logs) ** -0.25 / 2)
    likely = np.exp(log_probabilities(log_scores(logs, log_priors, start)))
    means = np.einsum("fcr,cr->fr", logs, likely)
    curvature = np.einsum("fk,fk,k->f", flat, flat, likely.ravel()) - np.vecdot(means, means)
    return _minimise(objective, start, 1 / (np.maximum(curvature, 0) + _SPREAD_PENALTY))


def _minimise(
    objective: Callable[[Floats], tuple[float, Floats]], point: Floats, scales: Floats
) -> Floats:
    """Projected L-BFGS over points >= 0. `objective` returns the loss and its gradient."""
    history: _History = deque(maxlen=_HISTORY_SIZE)
    loss, gradient = objective(point)
    for _ in range(_MAX_STEPS):
        free = (point > 0) | (gradient < 0)
        step = -_newton_step(gradient * free, history, scales) * free
        for _ in range(_MAX_STEPS):
            moved = np.maximum(point + step, 0)
            new_loss, new_gradient = objective(moved)
            if new_loss <= loss:
                break
            step /= 4
        else:
            break
        s, y = moved - point, (new_gradient - gradient) * free
        converged = loss - new_loss <= _TOLERANCE * loss and len(history) > 1
        point, loss, gradient = moved, new_loss, new_gradient
        if converged or (product := s.dot(y)) <= 0:
            break
        history.append((s, y, product))
    return point


def _newton_step(gradient: Floats, history: _History, scales: Floats) -> Floats:
    """The two-loop recursion of L-BFGS; `scales` is the initial inverse Hessian's diagonal."""
    alphas = []
    for s, y, product in reversed(history):
        alphas.append(s.dot(gradient) / product)
        gradient = gradient - alphas[-1] * y
    step = gradient * scales
    if history:
        _, y, product = history[-1]
        step *= product / (y * scales).dot(y)
    for (s, y, product), alpha in zip(history, reversed(alphas), strict=True):
        step += s * (alpha - y.dot(step) / product)
    return step
