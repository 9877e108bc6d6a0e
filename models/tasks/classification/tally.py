"""A classifier's answers as sums, so that folds scored on different machines simply add up."""

from collections.abc import Iterable
from functools import reduce
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.contract import Model
from models.core.data.encoding import Rows
from models.core.metrics import LOG_LOSS, ConfusionMetric, Metric, confusion, roc_points
from models.tasks.contract import Arrays

FALSE_POSITIVE_RATES = np.linspace(0, 1, 41) ** 2
"""Where ROC curves are read off: closest together near 0, where they bend most."""

_MAX_PROBABILITIES = 4_000_000


class Tally(NamedTuple):
    """ROC figures are weighted by `pairs`, so that adding tallies gives their weighted mean."""

    counts: Indices
    """(true class, predicted class)"""
    loss: Floats
    """The sum of the rows' log losses."""
    pairs: Floats
    """(classes,): the rows of each class times the rows of all others."""
    areas: Floats
    """(classes,): the area under the ROC curve, times `pairs`."""
    curves: Floats
    """(classes, `FALSE_POSITIVE_RATES`): true positive rates, times `pairs`."""

    @property
    def log_loss(self) -> float:
        return float(self.loss / self.counts.sum())

    @property
    def roc_auc(self) -> float | None:
        """The mean over classes of each against the rest; of two classes, the second's."""
        scored = np.flatnonzero(self.pairs)
        scored = scored[1:] if len(scored) == 2 == len(self.pairs) else scored
        return float(np.mean(self.areas[scored] / self.pairs[scored])) if len(scored) else None

    def to_arrays(self) -> Arrays:
        """With only the filled cells of `counts`, which has a million for 1,000 classes."""
        cells = np.flatnonzero(self.counts)
        return self._asdict() | {"cells": cells, "counts": self.counts.ravel()[cells]}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        counts = np.zeros((len(arrays["pairs"]),) * 2, np.int64)
        counts.flat[arrays["cells"]] = arrays["counts"]
        return cls(*(arrays[name] for name in cls._fields))._replace(counts=counts)

    def score(self, metric: Metric) -> float:
        if isinstance(metric, ConfusionMetric):
            return metric.of_counts(self.counts)
        if metric is LOG_LOSS:
            return self.log_loss
        return 0.5 if (area := self.roc_auc) is None else area


def total(tallies: Iterable[Tally]) -> Tally:
    return reduce(lambda first, second: Tally(*map(np.add, first, second)), tallies)


def tally_of(truth: Codes, predicted: Codes, probabilities: Floats) -> Tally:
    class_count = probabilities.shape[1]
    counts = confusion(truth, predicted, class_count)
    sizes = counts.sum(1).astype(np.float64)
    pairs = sizes * (len(truth) - sizes)
    areas, curves = np.zeros(class_count), np.zeros((class_count, len(FALSE_POSITIVE_RATES)))
    for code in np.flatnonzero(pairs):
        false_rates, true_rates = roc_points(truth == code, probabilities[:, code])
        areas[code] = np.trapezoid(true_rates, false_rates)
        curves[code] = np.interp(FALSE_POSITIVE_RATES, false_rates, true_rates)
    loss = LOG_LOSS.score(truth, predicted, probabilities) * len(truth)
    return Tally(counts, np.array(loss), pairs, areas * pairs, curves * pairs[:, None])


def tally_answers(
    model: Model, rows: Rows, truth: Codes, class_codes: Codes, class_count: int
) -> tuple[Tally, Mask]:
    """The tally, and which rows were right. `class_codes` codes the model's classes as `truth`."""
    right = np.empty(rows.size, np.bool_)
    # Blocks bound the memory. They interleave, so that each is a fair sample of a sorted table.
    block_count = min(ceil(rows.size * class_count / _MAX_PROBABILITIES), rows.size)

    def tally_block(first: int) -> Tally:
        block = np.arange(first, rows.size, block_count)
        labels, scores = model.predict(rows if block_count == 1 else rows.take(block))
        probabilities = np.zeros((len(block), class_count))
        probabilities[:, class_codes] = scores
        right[block] = class_codes[labels] == truth[block]
        return tally_of(truth[block], class_codes[labels], probabilities)

    return total(map(tally_block, range(block_count))), right
