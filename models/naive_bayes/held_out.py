"""Leave-one-out evidence. Taking a row off the counts leaves it out, so nothing is refitted."""

from functools import cached_property

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.naive_bayes.levels import held_out_levels
from models.naive_bayes.params import Settings
from models.naive_bayes.tallies import Tallies
from models.naive_bayes.words import HeldOutText


class HeldOut:
    """Some of the training rows, each as a model of all the other rows would see it."""

    def __init__(self, tallies: Tallies, rows: Indices) -> None:
        self._tallies = tallies
        numbers, categories, words = tallies.training.rows
        self._numbers, self._categories = numbers[rows], categories[rows]
        self.labels = tallies.training.labels[rows]
        self._texts = [
            HeldOutText(tallies.words("multinomial"), text, words, rows, self.labels)
            for text in range(len(tallies.training.encoding.text_features))
        ]
        shape = len(tallies.training.encoding.features), len(tallies.class_rows), len(rows)
        self._evidence = np.empty(shape)
        widths = numbers.shape[1], categories.shape[1]
        self._parts = np.split(self._evidence, np.cumsum(widths))
        self._filled_with: dict[int, object] = {}

    def evidence(self, settings: Settings) -> Floats:
        """Log likelihoods (features, classes, rows). A call with other settings overwrites them."""
        tallies, labels, alpha = self._tallies, self.labels, settings.smoothing
        numbers, categories, texts = self._parts
        if settings.numeric == "binned" and self._is_due(0, "binned", alpha):
            held_out_levels(tallies.bins.levels, self._bin_codes, labels, alpha, numbers)
        if settings.numeric == "gaussian" and self._is_due(0, "gaussian"):
            tallies.gaussians.held_out(self._numbers, labels, numbers)
        if self._is_due(1, alpha):
            held_out_levels(tallies.categories, self._categories, labels, alpha, categories)
        if self._is_due(2, settings.text, alpha):
            for text, evidence in zip(self._texts, texts, strict=True):
                evidence[:] = text.evidence(tallies.words(settings.text), settings.text, alpha)
        return self._evidence

    def _is_due(self, part: int, *settings: object) -> bool:
        """Whether a part has features, and was last filled with other settings than these."""
        last, self._filled_with[part] = self._filled_with.get(part), settings
        return len(self._parts[part]) > 0 and last != settings

    @cached_property
    def _bin_codes(self) -> Codes:
        return self._tallies.bins.codes(self._numbers)
