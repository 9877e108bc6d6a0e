"""Attribute-weighted naive Bayes: a factor for each feature's log likelihood, fitted by L-BFGS."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats
from models.naive_bayes.state import BayesWeighting

_SPREAD_PENALTY = 5.0
_MEAN_PENALTY = 1.0
_SHIFT_PENALTY = 20.0
_MAX_STEPS = 40
_HISTORY_SIZE = 6
_TOLERANCE = 1e-4

_History = deque[tuple[Floats, Floats, float]]
"""For each recent step: s (the change of the point), y (that of the gradient), and s · y."""


class HeldOutEvidence(NamedTuple):
    """What rows' features say to a model that did not count those rows."""

    log_likelihoods: Floats
    """(features, classes, rows)."""
    lengths: Floats
    """(texts, rows): how many known words count."""
    labels: Codes

    def every_other(self, first: int) -> "HeldOutEvidence":
        logs, lengths = (part[..., first::2].copy() for part in self[:2])
        return HeldOutEvidence(logs, lengths, self.labels[first::2])


def log_probabilities(scores: Floats) -> Floats:
    """The log-softmax of `scores` (classes, rows) over the classes."""
    shifted = scores - scores.max(0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(0)))


def log_scores(evidence: HeldOutEvidence, weighting: BayesWeighting) -> Floats:
    """Each class's score for each row, (classes, rows)."""
    logs = evidence.log_likelihoods
    scores: Floats = np.dot(weighting.weights, logs.reshape(len(logs), -1)).reshape(logs.shape[1:])
    scores += weighting.log_priors[:, None]
    if len(evidence.lengths):
        scores += weighting.word_offsets.T @ evidence.lengths
    return scores


def fit_weights(
    evidence: HeldOutEvidence, plain: BayesWeighting, row_weights: Floats
) -> BayesWeighting:
    """The weighting of least log loss.

    Weights are at least 0, and an L2 penalty pulls them towards each other and towards 1, so that
    few rows give nearly the textbook model. Priors and word offsets are fitted with them: smoothing
    tilts each word a little towards one class, which adds up in a long text, and a prior left as
    counted would outweigh evidence that has been scaled down.
    """
    logs, lengths, labels = evidence
    width, class_count = logs.shape[:2]
    flat, targets = logs.reshape(width, -1), (labels == np.c_[:class_count]) * row_weights
    # Each class's shifts multiply 1, and each text's length as a share of the usual one.
    usual = np.maximum(lengths.mean(1, keepdims=True), 1)
    inputs = np.vstack((np.ones(len(labels)), lengths / usual))

    def weighting_at(point: Floats) -> BayesWeighting:
        shifts = point[width:].reshape(-1, class_count)
        return BayesWeighting(plain.log_priors + shifts[0], point[:width], shifts[1:] / usual)

    def objective(point: Floats) -> tuple[float, Floats]:
        weights, shifts = point[:width], point[width:]
        scores = log_scores(evidence, weighting_at(point))
        scores -= scores.max(0)
        errors = np.exp(scores)
        totals = errors.sum(0)
        errors *= row_weights / totals
        errors -= targets
        mean = weights.sum() / width
        apart = weights - mean
        loss = row_weights @ np.log(totals) - np.vdot(targets, scores)
        loss += (_SPREAD_PENALTY * apart @ apart + _MEAN_PENALTY * (mean - 1) ** 2) / 2
        loss += _SHIFT_PENALTY * shifts @ shifts / 2
        penalty = _SPREAD_PENALTY * apart + _MEAN_PENALTY * (mean - 1) / width
        by_shift = (inputs @ errors.T).ravel() + _SHIFT_PENALTY * shifts
        return loss, np.append(flat @ errors.ravel() + penalty, by_shift)

    # The Hessian's diagonal preconditions the search: each input's variance under the posterior.
    start = np.append(np.full(width, width**-0.25 / 2), np.zeros(len(inputs) * class_count))
    likely = np.exp(log_probabilities(log_scores(evidence, weighting_at(start))))
    means = np.einsum("fcr,cr->fr", logs, likely)
    by_weight = np.einsum("fk,fk,k->f", flat, flat, likely.ravel()) - np.vecdot(means, means)
    by_shift = inputs**2 @ (likely * (1 - likely)).T
    curvature = np.append(np.maximum(by_weight, 0) + _SPREAD_PENALTY, by_shift + _SHIFT_PENALTY)
    lowest = np.where(np.arange(len(start)) < width, 0, -np.inf)
    found = weighting_at(_minimise(objective, start, lowest, 1 / curvature))
    return found._replace(log_priors=log_probabilities(found.log_priors))


def _minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    lowest: Floats,
    scales: Floats,
) -> Floats:
    """Projected L-BFGS over points >= `lowest`. `objective` returns the loss and its gradient."""
    history: _History = deque(maxlen=_HISTORY_SIZE)
    loss, gradient = objective(point)
    for _ in range(_MAX_STEPS):
        free = (point > lowest) | (gradient < 0)
        step = -_newton_step(gradient * free, history, scales) * free
        for _ in range(_MAX_STEPS):
            moved = np.maximum(point + step, lowest)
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
