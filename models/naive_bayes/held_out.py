"""Leave-one-out evidence. Taking a row off the counts leaves it out, so nothing is refitted."""

from functools import cached_property

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.naive_bayes.levels import held_out_levels
from models.naive_bayes.params import Settings
from models.naive_bayes.tallies import Tallies
from models.naive_bayes.words import held_out_words


class HeldOut:
    """Some of the training rows, each as a model of all the other rows would see it."""

    def __init__(self, tallies: Tallies, rows: Indices) -> None:
        self._tallies = tallies
        self._rows = tallies.training.rows.take(rows)
        self.labels = tallies.training.labels[rows]
        shape = len(tallies.training.encoding.features), len(tallies.class_rows), len(rows)
        self._evidence = np.empty(shape)
        self._settings: Settings | None = None

    def evidence(self, settings: Settings) -> Floats:
        """Log likelihoods (features, classes, rows). A call with other settings overwrites them."""
        if settings == self._settings:
            return self._evidence
        tallies, rows, labels, alpha = self._tallies, self._rows, self.labels, settings.smoothing
        first_category = rows.numbers.shape[1]
        first_text = first_category + rows.categories.shape[1]
        numbers, categories, texts = np.split(self._evidence, [first_category, first_text])
        if len(numbers) and settings.numeric == "binned":
            held_out_levels(tallies.bins.levels, self._bin_codes, labels, alpha, numbers)
        elif len(numbers):
            tallies.gaussians.held_out(rows.numbers, labels, numbers)
        if len(categories):
            held_out_levels(tallies.categories, rows.categories, labels, alpha, categories)
        if len(texts):
            counted = tallies.words(settings.text)
            held_out_words(counted, rows.words, labels, settings.text, alpha, texts)
        self._settings = settings
        return self._evidence

    @cached_property
    def _bin_codes(self) -> Codes:
        return self._tallies.bins.codes(self._rows.numbers)
