"""Leave-one-out cross-validation with no refitting: each row is subtracted from the counts."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from models.core.arrays import Codes, Indices
from models.core.content_order import content_order, evenly_spaced
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.weights import HeldOutEvidence
from models.naive_bayes.likelihoods.text import LeaveOneOutText
from models.naive_bayes.params import BayesSettings

_USUAL_ROWS = 4096
_LEAST_ROWS = 100
_ROWS_OF_RAREST_CLASS = 100
_MOST_VALUES = 1 << 22
"""Rows × features × classes: 32 MB of log likelihoods."""


def validation_sizes(statistics: SufficientStatistics) -> tuple[int, int]:
    """How many rows it takes to score candidates on every class, and how many are afforded."""
    training, sizes = statistics.training, statistics.class_rows[statistics.class_rows > 1]
    if not len(sizes):
        return 0, 0
    wanted = int(max(_USUAL_ROWS, _ROWS_OF_RAREST_CLASS * sizes.sum() // sizes.min()))
    affordable = _MOST_VALUES // (len(training.encoding.features) * len(training.classes))
    return wanted, min(wanted, max(affordable, _LEAST_ROWS))


def validation_rows(statistics: SufficientStatistics, seed: int) -> Indices:
    """A stratified sample of rows to score candidates on. Classes of one row are skipped."""
    training, (means, deviations) = statistics.training, statistics.gaussians.overall
    usable, (wanted, count) = statistics.class_rows > 1, validation_sizes(statistics)
    rows, labels, subsample = training.rows, training.labels, statistics.subsample
    # A subsample too small to hold enough of the rarest class would leave its share to chance.
    if subsample is None or len(subsample) < wanted:
        order = content_order(training, means.ravel(), deviations.ravel(), seed)
    else:
        part = replace(training, rows=rows.take(subsample), labels=labels[subsample])
        order = subsample[content_order(part, means.ravel(), deviations.ravel(), seed)]
    return evenly_spaced(order if usable.all() else order[usable[labels[order]]], count)


class LeaveOneOutCounts:
    """Some of the training rows, each as a model of all the other rows would see it."""

    def __init__(self, statistics: SufficientStatistics, rows: Indices) -> None:
        self._statistics = statistics
        numbers, categories, words = statistics.training.rows
        self._numbers, self._categories = numbers[rows], categories[rows]
        self.labels = statistics.training.labels[rows]
        self._texts = [
            LeaveOneOutText(statistics.words("multinomial"), text, words, rows, self.labels)
            for text in range(len(statistics.training.encoding.text_features))
        ]
        shape = len(statistics.training.encoding.features), len(statistics.class_rows), len(rows)
        self._log_likelihoods = np.empty(shape)
        widths = numbers.shape[1], categories.shape[1]
        self._parts = np.split(self._log_likelihoods, np.cumsum(widths))
        self._filled_with: dict[int, object] = {}

    def evidence(self, settings: BayesSettings) -> HeldOutEvidence:
        """The next call with other settings overwrites its log likelihoods."""
        statistics, labels, alpha = self._statistics, self.labels, settings.smoothing
        numbers, categories, texts = self._parts
        if settings.numeric == "binned" and self._is_stale(0, "binned", alpha):
            statistics.bins.categories.leave_one_out(self._bin_codes, labels, alpha, numbers)
        if settings.numeric == "gaussian" and self._is_stale(0, "gaussian"):
            statistics.gaussians.leave_one_out(self._numbers, labels, numbers)
        if self._is_stale(1, alpha):
            statistics.categories.leave_one_out(self._categories, labels, alpha, categories)
        if self._is_stale(2, settings.text, alpha):
            for text, out in zip(self._texts, texts, strict=True):
                out[:] = text.log_likelihoods(statistics.words(settings.text), settings.text, alpha)
        lengths = np.reshape(
            [text.lengths(settings.text) for text in self._texts], (-1, len(labels))
        )
        return HeldOutEvidence(self._log_likelihoods, lengths, labels)

    def _is_stale(self, part: int, *settings: object) -> bool:
        """Whether to refill part 0 (numbers), 1 (categories) or 2 (texts); records `settings`."""
        last, self._filled_with[part] = self._filled_with.get(part), settings
        return len(self._parts[part]) > 0 and last != settings

    @cached_property
    def _bin_codes(self) -> Codes:
        return self._statistics.bins.codes(self._numbers)
