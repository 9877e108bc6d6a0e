"""Compares the counts of new rows with a profile.

A series has drifted only if the difference is both beyond chance and large. A test alone would flag
every feature of a large sample, and a distance alone most small samples. The tests' levels are
divided among all of them (Bonferroni), so more features bring no more false alarms.
"""

from math import log
from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats, Mask
from models.monitoring.profile import (
    FIRST_BIN,
    FIRST_LEVEL,
    MIN_LEVEL_ROWS,
    MISSING,
    OTHER,
    SLOTS,
    SUM,
    UNSEEN,
    TrainingProfile,
    row_count,
)

MIN_ROWS = 50

_FALSE_ALARM_RATE = 0.01
_LEAST_DISTANCE = 0.1
"""The Kolmogorov-Smirnov distance for numbers, and the total variation distance for categories."""
_LEAST_CHANGE_OF_SHARE = 0.05
_LEAST_CHANGE_OF_RARE_SHARE, _RARE_SHARE_FACTOR = 0.02, 3
_LEAST_SHIFT_OF_ANSWERS = 0.2
"""In standard deviations. The stored model's answers fall in other bins than the folds' did."""


class Drift(NamedTuple):
    """Each array has a row for each series."""

    is_shifted: Mask
    """Whether a number's distribution has moved."""
    moved_slots: Mask
    """(series, SLOTS): whether the share of a category, or of missing or outer values, has."""

    @property
    def drifted(self) -> Mask:
        return np.asarray(self.is_shifted | self.moved_slots.any(1))


class DriftTest:
    def __init__(self, profile: TrainingProfile) -> None:
        series = profile.series
        self._reference = np.array([each.counts for each in series]).reshape(-1, SLOTS)
        alternative = np.array([each.alternative_counts or each.counts for each in series])
        shares, sizes = shares_of(self._reference)
        alternative_shares = shares_of(alternative.reshape(-1, SLOTS))[0]
        self._least_shares = np.minimum(shares, alternative_shares)
        self._most_shares = np.maximum(shares, alternative_shares)
        self._reference_size = np.minimum(sizes, profile.independent_rows)
        self._independent_rows = profile.independent_rows
        self._is_category = np.array([each.kind == "category" for each in series], bool)
        self._is_text = np.array([each.kind == "text" for each in series], bool)
        self._is_ordered = np.array([bool(each.edges) for each in series], bool)
        self._selection_bias = _selection_bias(self._reference) * self._is_category[:, None]
        self._least_shift = np.array(
            [_LEAST_SHIFT_OF_ANSWERS * s.deviation / s.scale * (s.column is None) for s in series]
        )
        self._tested = np.zeros((len(series), SLOTS), bool)
        for tested, each in zip(self._tested, series, strict=True):
            tested[MISSING] = each.column is not None
            if each.kind == "category":
                tested[FIRST_BIN : FIRST_BIN + 2 + len(each.codes)] = True
            elif each.kind == "number" and each.column is not None:
                tested[[FIRST_BIN, FIRST_BIN + len(each.edges)]] = True
        # Both kinds of test have a p-value of at most 2 exp(-statistic).
        test_count = self._tested.sum() + self._is_ordered.sum()
        self._critical = log(2 * max(test_count, 1) / _FALSE_ALARM_RATE)

    def __call__(self, counts: Floats) -> Drift:
        if row_count(counts) < MIN_ROWS:
            return Drift(np.zeros(len(self._tested), bool), np.zeros_like(self._tested))
        with np.errstate(all="ignore"):  # A series with no values compares as False throughout.
            return Drift(self._shifts(counts[:-1]), self._moved_slots(counts[:-1]))

    def _shifts(self, counts: Floats) -> Mask:
        """The two-sample Kolmogorov-Smirnov test, on the values that are present."""
        old, new = (each[:, FIRST_BIN:].cumsum(1) for each in (self._reference, counts))
        old_size, new_size = old[:, -1], new[:, -1]
        distance = np.abs(old / old_size[:, None] - new / new_size[:, None]).max(1)
        size = 1 / (1 / np.minimum(old_size, self._independent_rows) + 1 / new_size)
        rise = counts[:, SUM] / new_size - self._reference[:, SUM] / old_size
        # Fewer unknown words do no harm, and the training texts themselves have none.
        shift = np.where(self._is_text, rise, np.abs(rise))
        is_large = (distance >= _LEAST_DISTANCE) & (shift >= self._least_shift)
        return np.asarray(self._is_ordered & is_large & (2 * size * distance**2 > self._critical))

    def _moved_slots(self, counts: Floats) -> Mask:
        """The likelihood-ratio test of each share."""
        new, new_size = shares_of(counts)
        # Where there are two estimates, a share is compared with the nearest one between them.
        old, old_size = new.clip(self._least_shares, self._most_shares), self._reference_size
        # Fewer unseen categories than expected do no harm, as when the training rows are scored.
        # Such rows hold rare known categories instead, so the expected share moves to those.
        known = (old[:, UNSEEN] - new[:, UNSEEN]).clip(0) * self._is_category
        old[:, UNSEEN] -= known
        old[:, OTHER] += known
        # The rarer categories may also take back what chance gave to those with a bin.
        bias = self._selection_bias.sum(1)
        regained = (new[:, OTHER] - old[:, OTHER]).clip(0, bias)
        old -= self._selection_bias * np.nan_to_num(regained / bias)[:, None]
        old[:, OTHER] += regained
        both = (old * old_size + new * new_size) / (old_size + new_size)
        statistic = old_size * _divergence(old, both) + new_size * _divergence(new, both)
        change = np.abs(new - old)
        is_multiple = np.maximum(old, new) >= _RARE_SHARE_FACTOR * np.minimum(old, new)
        is_large = change >= np.where(
            is_multiple, _LEAST_CHANGE_OF_RARE_SHARE, _LEAST_CHANGE_OF_SHARE
        )
        is_large |= (self._is_category & (change.sum(1) / 2 >= _LEAST_DISTANCE))[:, None]
        return np.asarray(self._tested & is_large & (statistic > self._critical))


def shares_of(counts: Floats) -> tuple[Floats, Floats]:
    """Each slot's share of its series' rows, and those rows as (series, 1)."""
    sizes = np.where(np.arange(SLOTS) == SUM, 0, counts.clip(0))
    totals = sizes.sum(-1, keepdims=True)
    return sizes / np.maximum(totals, 1), totals


def _selection_bias(reference: Floats) -> Floats:
    """The share by which each slot of a category may overstate how common its value is.

    The same rows chose the commonest values and counted them. So a value that only just won
    its bin probably owes that to luck, and is rarer among new rows (the winner's curse).
    """
    sizes = np.where(np.arange(SLOTS) >= FIRST_LEVEL, reference.clip(0), 0)
    least_size = np.maximum(sizes[:, -1:], MIN_LEVEL_ROWS)
    deviations = np.sqrt(sizes)
    is_marginal = sizes - least_size < 2 * deviations
    won = np.maximum((sizes * is_marginal).sum(1, keepdims=True), 1)
    lost = reference[:, [UNSEEN, OTHER]].clip(0).sum(1, keepdims=True)
    # The top share f of normal values has a mean of at most sqrt(2 log(1 / f)) deviations.
    bias = np.minimum(np.sqrt(2 * np.log1p(lost / won)) * deviations, sizes) * is_marginal
    return np.asarray(bias / np.maximum(shares_of(reference)[1], 1))


def _divergence(share: Floats, pooled: Floats) -> Floats:
    """The Kullback-Leibler divergence between Bernoulli distributions with these means."""
    terms = share * np.log(share / pooled), (1 - share) * np.log((1 - share) / (1 - pooled))
    return np.asarray(np.nansum(terms, axis=0))
