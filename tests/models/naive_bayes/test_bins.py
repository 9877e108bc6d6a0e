import math

import numpy as np
import pytest

from models.naive_bayes.likelihoods.bins import learn_bins
from tests.models.naive_bayes.fitting import fit
from tests.models.tables import labels_for


def entropy(labels):
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return -shares @ np.log2(shares)


def reference_cuts(values, labels):
    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    cut = min(
        (distinct[:-1] + distinct[1:]) / 2,
        key=lambda c: sum(side.sum() * entropy(labels[side]) for side in (values <= c, values > c)),
    )
    sides = values <= cut, values > cut
    gain = entropy(labels) - sum(side.mean() * entropy(labels[side]) for side in sides)
    whole, lower, upper = (len(set(y)) * entropy(y) for y in (labels, *(labels[s] for s in sides)))
    cost = math.log2((len(values) - 1) * (3 ** len(set(labels)) - 2)) - whole + lower + upper
    if gain * len(values) <= cost:
        return []
    below, above = (reference_cuts(values[side], labels[side]) for side in sides)
    return [*below, cut, *above]


@pytest.mark.parametrize("seed", range(4))
def test_cuts_and_counts_match_a_plain_reference(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 2 + seed, 700, np.int32)
    numbers = np.round(random.normal(labels[:, None] * [0, 4, 15], 8, (700, 3)))
    numbers[random.random(numbers.shape) < 0.1] = np.nan
    bins = learn_bins(numbers, labels, 2 + seed)
    for column, values in enumerate(numbers.T):
        present = ~np.isnan(values)
        cuts = reference_cuts(values[present], labels[present])
        start, end = bins.categories.starts[column : column + 2]
        assert bins.edges[start : end - 1].tolist() == cuts
        codes = np.searchsorted(cuts, values[present])
        np.testing.assert_array_equal(bins.codes(numbers)[present, column], codes)
        counts = np.zeros((end - start, 2 + seed))
        np.add.at(counts, (codes, labels[present]), 1)
        np.testing.assert_array_equal(bins.categories.counts[start:end], counts)


def test_neighbouring_floats_stay_apart():
    values = [np.nextafter(1, 0), 1.0]
    model = fit({"x": values * 10}, list("ab") * 10, numeric="binned")
    assert labels_for(model, {"x": values}) == ["a", "b"]


def test_a_column_of_mostly_zeros_keeps_its_detail():
    values = np.concatenate([np.zeros(99_000), np.arange(1, 1001)])
    labels = (values // 250 % 2).astype(np.int32)
    cuts = learn_bins(values[:, None], labels, 2, subsample=np.arange(0, 100_000, 400)).edges[:-1]
    assert all(np.abs(cuts - change).min() < 10 for change in (250, 500, 750))


@pytest.mark.parametrize(
    "spread",
    [np.exp, lambda x: np.exp(30 * x), lambda x: np.tanh(x) * 1.7e308, lambda x: x * 1e-320],
    ids=["skewed", "very skewed", "huge", "subnormal"],
)
def test_every_row_is_counted_in_the_bin_that_predicting_finds(spread):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 5000, np.int32)
    values = spread(random.normal(labels - 1.0))
    bins = learn_bins(values[:, None], labels, 3, subsample=np.arange(1000))
    codes = np.searchsorted(bins.edges[:-1], values)
    np.testing.assert_array_equal(bins.codes(values[:, None])[:, 0], codes)
    assert len(bins.edges) > 5
    np.testing.assert_array_equal(bins.categories.counts.ravel(), np.bincount(codes * 3 + labels))
