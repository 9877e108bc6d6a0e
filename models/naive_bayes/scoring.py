"""Computes class probabilities, and each feature's part in them for explanations."""

import math
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, reordering_kernel
from models.core.data.encoding import Rows
from models.naive_bayes.likelihoods.bins import find_bin
from models.naive_bayes.likelihoods.categorical import starts_of
from models.naive_bayes.state import BayesState

FARTHEST = 1e100
"""In standard deviations; keeps the log density of any finite value finite."""


class ScoringTables(NamedTuple):
    """A model as the kernel reads it, with the weights multiplied in."""

    log_priors: Floats
    gaussians: Floats
    """(classes, 4, columns): mean / 2 and 2 / deviation (halved against overflow), the log density
    at the mean, and the factor of the squared z-score."""
    edges: Floats
    starts: Indices
    """Where in `terms` each binned number, category and text begins, then where they end."""
    terms: Floats
    """(entries, classes): log likelihoods of bins, categories and words; then texts' constants."""
    presence: bool
    """Whether a word counts once however often it occurs (the Bernoulli model)."""

    @staticmethod
    def of(state: BayesState) -> "ScoringTables":
        (means, deviations), alpha = state.gaussians, state.settings.smoothing
        # A column whose Gaussians are all alike says nothing, however far away a value lies.
        varies = ((means != means[:, :1]) | (deviations != deviations[:, :1])).any(1)
        weights = np.broadcast_to((state.weights[: len(means)] * varies)[:, None], means.shape)
        peaks = np.log(deviations.max(1, keepdims=True)) - np.log(deviations)
        gaussians = np.stack([means / 2, 2 / deviations, weights * peaks, -weights / 2], axis=1)

        parts = state.bins.categories, state.categories
        sizes = np.concatenate([np.diff(part.starts) for part in (*parts, state.words)])
        counted = np.concatenate([part.log_likelihoods(alpha) for part in parts])
        counted *= np.repeat(state.weights[len(means) :], sizes)[: len(counted), None]
        terms = np.concatenate([counted, *state.word_terms()])
        presence = state.settings.text == "bernoulli"
        edges, starts = state.bins.edges, starts_of(sizes)
        return ScoringTables(state.log_priors, gaussians.T.copy(), edges, starts, terms, presence)

    def by_feature(self, rows: Rows) -> Floats:
        """What each feature adds to each class's score, (rows, features, classes)."""
        class_count, gaussian_count = len(self.log_priors), self.gaussians.shape[2]
        found = np.zeros((rows.size, gaussian_count + len(self.starts) - 1, class_count))
        answers = np.empty(rows.size, np.int32), np.empty((rows.size, class_count))
        arguments = (rows.numbers, rows.categories, *rows.words, *self)
        score_rows(*arguments, *answers, found)
        return found


@reordering_kernel
def _start_scores(
    numbers: Floats, log_priors: Floats, gaussians: Floats, scores: Floats, by_feature: Floats
) -> None:
    """Sets `scores` to the log prior plus the Gaussian log densities, and fills `by_feature`."""

    def log_density(row: int, label: int, column: int) -> float:
        half = numbers[row, column] / 2
        distance = abs(half - gaussians[label, 0, column]) * gaussians[label, 1, column]
        distance = min(distance, FARTHEST)
        amount = gaussians[label, 2, column] + gaussians[label, 3, column] * distance * distance
        return amount if half == half else 0.0

    for row in range(len(scores)):
        for label in range(len(gaussians)):
            total = 0.0
            for column in range(gaussians.shape[2]):
                total += log_density(row, label, column)
            scores[row, label] = log_priors[label] + total
    for row in range(len(by_feature)):
        for label in range(len(gaussians)):
            for column in range(gaussians.shape[2]):
                by_feature[row, column, label] = log_density(row, label, column)


@borrowing_kernel
def score_rows(
    numbers: Floats,
    categories: Codes,
    word_starts: Indices,
    word_columns: Codes,
    word_counts: Floats,
    log_priors: Floats,
    gaussians: Floats,
    edges: Floats,
    starts: Indices,
    terms: Floats,
    presence: bool,
    labels: Codes,
    scores: Floats,
    by_feature: Floats,
) -> None:
    """Fills `labels`, and `scores` (rows, classes) with probabilities.

    `by_feature` is (rows, features, classes), starts as 0, and is filled unless it has no rows.
    """
    class_count, explaining = len(log_priors), len(by_feature) > 0
    gaussian_count = gaussians.shape[2]
    first_category = numbers.shape[1] - gaussian_count
    first_text = first_category + categories.shape[1]

    def add(row: int, feature: int, label: int, amount: float) -> None:
        scores[row, label] += amount
        if explaining:
            by_feature[row, feature, label] += amount

    _start_scores(numbers, log_priors, gaussians, scores, by_feature)
    for row in range(len(labels)):
        for column in range(first_text):
            first = starts[column]
            if column < first_category:
                value = numbers[row, column]
                index = find_bin(value, edges, first, starts[column + 1] - first)
                present = value == value
            else:
                index = first + categories[row, column - first_category]
                present = index >= first
            if present:
                for label in range(class_count):
                    add(row, gaussian_count + column, label, terms[np.uint64(index), label])

        text = first_text - 1
        for entry in range(word_starts[row], word_starts[row + 1]):
            index = starts[first_text] + word_columns[entry]
            if index >= starts[text + 1]:
                while index >= starts[text + 1]:
                    text += 1
                constant = starts[-1] + text - first_text
                for label in range(class_count):
                    add(row, gaussian_count + text, label, terms[constant, label])
            times = 1.0 if presence else word_counts[entry]
            for label in range(class_count):
                add(row, gaussian_count + text, label, times * terms[np.uint64(index), label])

        # Softmax, with a tie going to the first class.
        best, highest, total = 0, scores[row, 0], 0.0
        for label in range(class_count):
            best = label if scores[row, label] > highest else best
            highest = max(highest, scores[row, label])
        labels[row] = best
        for label in range(class_count):
            scores[row, label] = math.exp(scores[row, label] - highest)
            total += scores[row, label]
        for label in range(class_count):
            scores[row, label] /= total
