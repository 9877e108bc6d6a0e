"""Tables large enough for a subsample of their rows to stand in for them."""

import numpy as np
import pytest

from benchmarks.tables import our_training
from models.naive_bayes import ALGORITHM
from models.naive_bayes.fitting.leave_one_out import validation_rows
from models.naive_bayes.fitting.statistics import SufficientStatistics
from models.naive_bayes.fitting.subsample import SUBSAMPLE_ROWS
from models.naive_bayes.likelihoods.bins import learn_bins

ROWS = 5 * SUBSAMPLE_ROWS


def measurements():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, ROWS)
    numbers = np.exp(random.normal(labels[:, None] * [0.3, 1, 0]))
    numbers[random.random(numbers.shape) < 0.1] = np.nan
    return numbers, labels


def subsample_of(numbers, labels):
    return SufficientStatistics(our_training(numbers, labels)).subsample


def test_the_subsample_is_the_same_in_any_unit():
    numbers, labels = measurements()
    subsample = subsample_of(numbers, labels)
    assert len(subsample) == pytest.approx(SUBSAMPLE_ROWS, rel=0.03)
    np.testing.assert_array_equal(
        subsample_of(numbers * [1e200, 1.8, 1e-200] + [0, 32, 0], labels), subsample
    )


@pytest.mark.parametrize("params", [{}, {"numeric": "binned", "alpha": 1}])
def test_row_order_and_threads_change_no_bit(params, monkeypatch):
    numbers, labels = measurements()
    arrays = []
    for threads, order in (("1", slice(None)), ("3", np.random.default_rng(1).permutation(ROWS))):
        monkeypatch.setenv("TELLWHY_THREADS", threads)
        training = our_training(numbers[order], labels[order])
        arrays.append(ALGORITHM.fit(training, ALGORITHM.params(**params)).fitted.arrays)
    np.testing.assert_equal(*arrays)


def test_bins_from_the_subsample_fit_the_classes_as_well_as_those_from_all_rows():
    def log_likelihood(bins):
        counts = bins.categories.counts
        return np.sum(counts * np.log(np.maximum(counts, 1) / counts.sum(1, keepdims=True)))

    statistics = SufficientStatistics(our_training(*measurements()))
    from_all = learn_bins(statistics.training.rows.numbers, statistics.training.labels, 3)
    assert statistics.bins.categories.counts.sum() == from_all.categories.counts.sum()
    assert log_likelihood(statistics.bins) == pytest.approx(log_likelihood(from_all), rel=1e-3)


def test_there_is_no_subsample_where_many_rows_are_equal():
    numbers, labels = measurements()
    assert subsample_of(np.round(numbers, 1), labels) is None


def test_there_is_no_subsample_of_a_few_narrow_slices():
    numbers = np.random.default_rng(0).normal(size=(ROWS, 1))
    numbers[0] = 1000 * ROWS**0.5
    assert subsample_of(numbers, np.arange(ROWS) % 2) is None


def test_there_is_no_subsample_that_would_leave_a_class_out():
    numbers, labels = measurements()
    numbers[:600], labels[:600] = np.nan, 3
    assert subsample_of(numbers, labels) is None


@pytest.mark.parametrize("seed", range(4))
def test_a_very_rare_class_has_its_exact_share_of_the_validation_rows(seed):
    numbers = np.random.default_rng(seed).normal(size=(140_000, 70))
    labels = (np.arange(len(numbers)) % 5000 == 0).astype(int)
    validation = validation_rows(SufficientStatistics(our_training(numbers, labels)), 0)
    assert abs(labels[validation].sum() - len(validation) / 5000) < 1
