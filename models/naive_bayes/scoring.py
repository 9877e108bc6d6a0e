"""The one piece of code that weighs a row's evidence, for predictions and explanations alike."""

import math
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.compute.kernel import borrowing_kernel, reordering_kernel
from models.naive_bayes.bins import bin_of
from models.naive_bayes.levels import starts_of
from models.naive_bayes.state import State

_FARTHEST = 1e100
"""In standard deviations; keeps the evidence of any finite value finite."""


class Tables(NamedTuple):
    """A model as the kernel reads it, with the weights multiplied in."""

    log_priors: Floats
    bells: Floats
    """(classes, 4, columns): half the mean, 2 / deviation, and what the log density is made of:
    its value at the mean, and its factor for the squared distance."""
    tops: Floats
    starts: Indices
    """Where in `evidence` each binned number, category and text begins, then where they end."""
    evidence: Floats
    """(lines, classes): each bin, category and word; then what each text starts from."""
    presence: bool

    @staticmethod
    def of(state: State) -> "Tables":
        (means, deviations), alpha = state.bells, state.settings.smoothing
        # A column whose bells are all alike says nothing, however far away a value lies.
        varies = ((means != means[:, :1]) | (deviations != deviations[:, :1])).any(1)
        weights = np.broadcast_to((state.weights[: len(means)] * varies)[:, None], means.shape)
        peaks = np.log(deviations.max(1, keepdims=True)) - np.log(deviations)
        bells = np.stack([means / 2, 2 / deviations, weights * peaks, -weights / 2], axis=1)

        parts = state.bins.levels, state.categories, state.words
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        each_word, text_bases = state.words.log_likelihoods(state.settings.text, alpha)
        evidence = np.concatenate(
            [
                state.bins.levels.log_likelihoods(alpha),
                state.categories.log_likelihoods(alpha),
                each_word,
                text_bases,
            ]
        )
        text_weights = state.weights[len(state.weights) - len(text_bases) :]
        evidence *= np.append(np.repeat(state.weights[len(means) :], sizes), text_weights)[:, None]
        presence = state.settings.text == "bernoulli"
        return Tables(
            state.log_priors, bells.T.copy(), state.bins.tops, starts_of(sizes), evidence, presence
        )


@reordering_kernel
def _start_scores(
    numbers: Floats, log_priors: Floats, bells: Floats, scores: Floats, by_feature: Floats
) -> None:
    """The prior and the bells' evidence, which is summed alike whether explained or not."""

    def log_density(row: int, label: int, column: int) -> float:
        half = numbers[row, column] / 2
        distance = abs(half - bells[label, 0, column]) * bells[label, 1, column]
        distance = min(distance, _FARTHEST)
        amount = bells[label, 2, column] + bells[label, 3, column] * distance * distance
        return amount if half == half else 0.0

    for row in range(len(scores)):
        for label in range(len(bells)):
            total = 0.0
            for column in range(bells.shape[2]):
                total += log_density(row, label, column)
            scores[row, label] = log_priors[label] + total
    for row in range(len(by_feature)):
        for label in range(len(bells)):
            for column in range(bells.shape[2]):
                by_feature[row, column, label] = log_density(row, label, column)


@borrowing_kernel
def score_rows(
    numbers: Floats,
    categories: Codes,
    word_starts: Indices,
    word_columns: Codes,
    word_counts: Floats,
    log_priors: Floats,
    bells: Floats,
    tops: Floats,
    starts: Indices,
    evidence: Floats,
    presence: bool,
    labels: Codes,
    scores: Floats,
    by_feature: Floats,
) -> None:
    """Fills `labels`, and `scores` (rows, classes) with probabilities.

    `by_feature` is (rows, features, classes), starts as 0, and is filled unless it has no rows.
    """
    class_count, explaining = len(log_priors), len(by_feature) > 0
    bell_count = bells.shape[2]
    first_category = numbers.shape[1] - bell_count
    first_text = first_category + categories.shape[1]

    def add(row: int, feature: int, label: int, amount: float) -> None:
        scores[row, label] += amount
        if explaining:
            by_feature[row, feature, label] += amount

    _start_scores(numbers, log_priors, bells, scores, by_feature)
    for row in range(len(labels)):
        for column in range(first_text):
            first = starts[column]
            if column < first_category:
                value = numbers[row, column]
                line = bin_of(value, tops, first, starts[column + 1] - first)
                present = value == value
            else:
                line = first + categories[row, column - first_category]
                present = line >= first
            if present:
                for label in range(class_count):
                    add(row, bell_count + column, label, evidence[np.uint64(line), label])

        text = first_text - 1
        for entry in range(word_starts[row], word_starts[row + 1]):
            line = starts[first_text] + word_columns[entry]
            if line >= starts[text + 1]:
                while line >= starts[text + 1]:
                    text += 1
                for label in range(class_count):
                    add(
                        row,
                        bell_count + text,
                        label,
                        evidence[starts[-1] + text - first_text, label],
                    )
            times = 1.0 if presence else word_counts[entry]
            for label in range(class_count):
                add(row, bell_count + text, label, times * evidence[np.uint64(line), label])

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
