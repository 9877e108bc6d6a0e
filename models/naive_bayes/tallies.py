"""What the training rows add up to. Each part is counted once, and only if it is wanted."""

from functools import cached_property

import numpy as np

from models.core.arrays import Indices
from models.core.contract import Training
from models.core.data.moments import moments
from models.naive_bayes.bins import Bins, learn_bins
from models.naive_bayes.gaussian import Gaussians
from models.naive_bayes.levels import Levels, count_levels
from models.naive_bayes.params import TextModel
from models.naive_bayes.pool import POOL_ROWS, draw_pool
from models.naive_bayes.words import Words, count_words


class Tallies:
    def __init__(self, training: Training) -> None:
        self.training = training
        self.class_rows = np.bincount(training.labels, minlength=len(training.classes))
        self._by_class = training.labels, len(training.classes)
        self._words: dict[bool, Words] = {}

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians(moments(self.training.rows.numbers, *self._by_class))

    @cached_property
    def pool(self) -> Indices | None:
        """The rows that stand in for a large table wherever it would have to be sorted."""
        return self.draw_pool() if self.training.rows.size > 4 * POOL_ROWS else None

    def draw_pool(self) -> Indices | None:
        numbers, labels = self.training.rows.numbers, self.training.labels
        return draw_pool(numbers, labels, self.class_rows, self.gaussians.whole)

    @cached_property
    def bins(self) -> Bins:
        return learn_bins(self.training.rows.numbers, *self._by_class, self.pool)

    @cached_property
    def categories(self) -> Levels:
        sizes = self.training.encoding.level_counts
        return count_levels(self.training.rows.categories, sizes, *self._by_class)

    def words(self, model: TextModel) -> Words:
        presence = model == "bernoulli"
        if presence not in self._words:
            starts = np.array(self.training.encoding.word_starts)
            words = self.training.rows.words
            self._words[presence] = count_words(words, starts, *self._by_class, model)
        return self._words[presence]
