"""Validation by folds, for rows that come in groups or in order of time."""

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Training
from models.core.data.sparse import row_of_each_value
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.weights import HeldOutEvidence
from models.naive_bayes.likelihoods.gaussian import MAX_PENALTY
from models.naive_bayes.params import BayesSettings
from models.naive_bayes.scoring import ScoringTables


class FoldCounts:
    """Each fold's held-out rows, as a model of its kept rows sees them."""

    def __init__(self, training: Training, row_count: int, seed: int) -> None:
        self._folds = [
            _Fold(training, *pair) for pair in training.validation_folds(row_count, seed)
        ]
        self.labels = np.concatenate([fold.labels for fold in self._folds])

    def evidence(self, settings: BayesSettings) -> HeldOutEvidence:
        logs = np.concatenate([fold.log_likelihoods(settings) for fold in self._folds], axis=2)
        lengths = np.hstack([fold.lengths(settings) for fold in self._folds])
        return HeldOutEvidence(logs, lengths, self.labels)


class _Fold:
    def __init__(self, training: Training, kept: Indices, held: Indices) -> None:
        held = held[np.isin(training.labels[held], training.labels[kept])]
        fold, self._rows, self._class_codes = training.fold(kept, held)
        self._statistics, self._encoding = SufficientStatistics(fold), fold.encoding
        self._class_count, self.labels = len(training.classes), training.labels[held]

    def log_likelihoods(self, settings: BayesSettings) -> Floats:
        """(features, classes, rows). A class that the fold lacks gets the mean of the others."""
        plain = self._statistics.plain_weighting(np.ones(len(self._class_codes)))
        tables = ScoringTables.of(self._statistics.state(settings, plain))
        known = tables.by_feature(self._rows).transpose(1, 2, 0)
        known -= known.max(1, keepdims=True)
        numbers = known[: len(self._encoding.number_features)]
        np.maximum(numbers, -MAX_PENALTY, out=numbers)
        logs = np.repeat(known.mean(1, keepdims=True), self._class_count, axis=1)
        logs[:, self._class_codes] = known
        return logs

    def lengths(self, settings: BayesSettings) -> Floats:
        words, starts = self._rows.words, self._encoding.word_starts
        lengths = np.zeros((len(starts) - 1, self._rows.size))
        cells = np.searchsorted(starts, words.columns, side="right") - 1, row_of_each_value(words)
        np.add.at(lengths, cells, 1.0 if settings.text == "bernoulli" else words.values)
        return lengths
