"""The counts and moments by class that naive Bayes needs, each computed on first use."""

from functools import cached_property

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Training
from models.core.data.moments import moments
from models.naive_bayes.fitting.subsample import SUBSAMPLE_ROWS, draw_subsample
from models.naive_bayes.likelihoods.bins import NumberBins, learn_bins
from models.naive_bayes.likelihoods.categorical import CategoryCounts, count_categories
from models.naive_bayes.likelihoods.gaussian import Gaussians, GaussianStatistics
from models.naive_bayes.likelihoods.text import WordCounts, count_words
from models.naive_bayes.params import BayesSettings, TextModel
from models.naive_bayes.state import BayesState, BayesWeighting


class SufficientStatistics:
    def __init__(self, training: Training) -> None:
        self.training = training
        self.class_rows = np.bincount(training.labels, minlength=len(training.classes))
        self._by_class = training.labels, len(training.classes)
        self._words: dict[bool, WordCounts] = {}

    @cached_property
    def gaussians(self) -> GaussianStatistics:
        return GaussianStatistics(moments(self.training.rows.numbers, *self._by_class))

    @cached_property
    def subsample(self) -> Indices | None:
        """Indices of the rows that are sorted in place of a large table; None to sort all rows."""
        return self.draw_subsample() if self.training.rows.size > 4 * SUBSAMPLE_ROWS else None

    def draw_subsample(self) -> Indices | None:
        numbers, labels = self.training.rows.numbers, self.training.labels
        return draw_subsample(numbers, labels, self.class_rows, self.gaussians.overall)

    @cached_property
    def bins(self) -> NumberBins:
        return learn_bins(self.training.rows.numbers, *self._by_class, self.subsample)

    @cached_property
    def categories(self) -> CategoryCounts:
        sizes = self.training.encoding.level_counts
        return count_categories(self.training.rows.categories, sizes, *self._by_class)

    def words(self, model: TextModel) -> WordCounts:
        presence = model == "bernoulli"
        if presence not in self._words:
            starts = np.array(self.training.encoding.word_starts)
            words = self.training.rows.words
            self._words[presence] = count_words(words, starts, *self._by_class, model)
        return self._words[presence]

    def plain_weighting(self, class_weights: Floats) -> BayesWeighting:
        """The textbook's: the priors as counted, and every feature at its full weight."""
        encoding, shares = self.training.encoding, self.class_rows * class_weights
        offsets = np.zeros((len(encoding.text_features), len(shares)))
        weights = np.ones(len(encoding.features))
        return BayesWeighting(np.log(shares / shares.sum()), weights, offsets)

    def state(self, settings: BayesSettings, weighting: BayesWeighting) -> BayesState:
        """Only the statistics that these settings call for."""
        no_columns = np.empty((0, len(self.class_rows)))
        no_counts = CategoryCounts(np.zeros(1, np.int64), no_columns.astype(np.int64))
        gaussians, bins = Gaussians(no_columns, no_columns), NumberBins(np.empty(0), no_counts)
        if settings.numeric == "gaussian":
            gaussians = self.gaussians.smoothed()
        else:
            bins = self.bins
        counts = bins, self.categories, self.words(settings.text)
        return BayesState(settings, self.class_rows, *weighting, gaussians, *counts)
