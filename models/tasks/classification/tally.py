"""A classifier's answers as sums, so that a large table can be scored block by block."""

from collections.abc import Iterable
from functools import reduce
from math import ceil
from typing import NamedTuple

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.contract import Model
from models.core.data.encoding import Rows
from models.core.metrics import average_precision, confusion, roc_points

FALSE_POSITIVE_RATES = np.linspace(0, 1, 41) ** 2
"""Where ROC curves are read off: closest together near 0, where they bend most."""
CUTS = np.array([0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])
"""The lower ends of the ranges of probability in the tables of calibration and thresholds."""

_MAX_PROBABILITIES = 4_000_000


class Tally(NamedTuple):
    """Means are kept times their weights, so that adding tallies gives the weighted mean."""

    counts: Indices
    """(true class, predicted class)"""
    losses: Floats
    """(2, true class): the sums of the rows' log losses, and of their squares."""
    pairs: Floats
    """(classes,): the rows of each class times the rows of all others, in the same fold."""
    areas: Floats
    """(classes,): the area under the ROC curve, times `pairs`."""
    curves: Floats
    """(classes, `FALSE_POSITIVE_RATES`): true positive rates, times `pairs`."""
    precisions: Floats
    """(classes,): the average precision, times the rows of that class."""
    histograms: Floats
    """(series, 3, `CUTS`): the rows in each range, their probabilities' sum, and the right ones.

    With two classes, a series is one's probability. Otherwise the one series is the label's.
    """

    @property
    def log_loss(self) -> float:
        return float(self.losses[0].sum() / self.counts.sum())

    @property
    def gain_error(self) -> float:
        """The standard error of the lead in log loss over always answering the classes' shares."""
        sizes, (sums, squares) = self.counts.sum(1), self.losses
        guesses = -np.log(np.maximum(sizes, 1) / sizes.sum())
        mean = (sizes @ guesses - sums.sum()) / sizes.sum()
        mean_square = (sizes @ guesses**2 - 2 * guesses @ sums + squares.sum()) / sizes.sum()
        return float(np.sqrt(max(mean_square - mean**2, 0) / sizes.sum()))

    @property
    def roc_auc(self) -> float | None:
        """The mean over classes of each against the rest; of two classes, the second's."""
        scored = np.flatnonzero(self.pairs)
        scored = scored[1:] if len(scored) == 2 == len(self.pairs) else scored
        return float(np.mean(self.areas[scored] / self.pairs[scored])) if len(scored) else None


def total(tallies: Iterable[Tally]) -> Tally:
    return reduce(lambda first, second: Tally(*map(np.add, first, second)), tallies)


def tally_of(
    truth: Codes, predicted: Codes, probabilities: Floats, folds: Codes | None = None
) -> Tally:
    """ROC compares rows within each of the `folds` only, as each had a model of its own."""
    class_count, rows = probabilities.shape[1], np.arange(len(truth))
    pairs, areas, precisions = np.zeros((3, class_count))
    curves = np.zeros((class_count, len(FALSE_POSITIVE_RATES)))
    parts = [rows] if folds is None else [np.flatnonzero(folds == f) for f in np.unique(folds)]
    for code in np.unique(truth):
        own, scores = truth == code, probabilities[:, code].copy()
        precisions[code] = average_precision(own, scores) * own.sum()
        for part in parts:
            if weight := float(own[part].sum()) * (~own[part]).sum():
                false_rates, true_rates = roc_points(own[part], scores[part])
                pairs[code] += weight
                areas[code] += weight * np.trapezoid(true_rates, false_rates)
                curves[code] += weight * np.interp(FALSE_POSITIVE_RATES, false_rates, true_rates)
    loss = -np.log(np.maximum(probabilities[rows, truth], np.finfo(float).eps))
    losses = np.array([np.bincount(truth, terms, class_count) for terms in (loss, loss**2)], float)
    series = [0, 1] if class_count == 2 else [predicted]
    histograms = np.array([_histogram(probabilities[rows, s], truth == s) for s in series])
    counts = confusion(truth, predicted, class_count)
    return Tally(counts, losses, pairs, areas, curves, precisions, histograms)


def _histogram(probabilities: Floats, right: Mask) -> Floats:
    ranges = np.searchsorted(CUTS, probabilities, side="right") - 1
    terms = np.ones(len(right)), probabilities, right
    return np.array([np.bincount(ranges, each, len(CUTS)) for each in terms], float)


def tally_answers(model: Model, rows: Rows, truth: Codes, class_count: int) -> tuple[Tally, Mask]:
    """The tally, and which rows were right. `truth` may have more classes than the model."""
    right = np.empty(rows.size, np.bool_)
    # Blocks bound the memory. They interleave, so that each is a fair sample of a sorted table.
    block_count = min(ceil(rows.size * class_count / _MAX_PROBABILITIES), rows.size)

    def tally_block(first: int) -> Tally:
        block = np.arange(first, rows.size, block_count)
        labels, scores = model.predict(rows if block_count == 1 else rows.take(block))
        right[block] = labels == truth[block]
        padding = (0, 0), (0, class_count - scores.shape[1])
        return tally_of(truth[block], labels, np.pad(scores, padding))

    return total(map(tally_block, range(block_count))), right
