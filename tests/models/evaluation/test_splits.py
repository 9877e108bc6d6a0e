from dataclasses import replace

import numpy as np
import pytest

from models.core.problems import Problem
from models.core.splits import SplitKey
from models.evaluation.spec import EvaluationSpec
from tests.models.tables import training_of


def sides_of(labels, key=None, seed=0, **spec):
    training = training_of(np.zeros((len(labels), 1)), labels)
    for kind in spec.keys() & {"group_by", "time_by"}:
        training = replace(training, split_key=SplitKey(kind, spec[kind], key))
    splits = EvaluationSpec(**spec).splits(training, seed)
    return [splits.sides(fold) for fold in range(splits.fold_count)]


def test_folds_are_stratified_and_test_every_row_once():
    labels = np.repeat([0, 1, 2], [50, 35, 15])
    sides = sides_of(labels)
    assert sorted(np.concatenate([held for _, held in sides])) == list(range(100))
    for kept, held in sides:
        assert np.bincount(labels[held]).tolist() == [10, 7, 3]
        assert sorted([*kept, *held]) == list(range(100))


def test_a_holdout_is_stratified_and_follows_the_seed():
    labels = np.repeat([0, 1], [980, 20])
    [(_, held)], [(_, other)] = (sides_of(labels, seed=seed, test_share=0.25) for seed in (0, 1))
    assert np.bincount(labels[held]).tolist() == [245, 5]
    assert set(held) != set(other)


@pytest.mark.parametrize(
    ("rows", "held"), [(10_000, [2_000] * 5), (10_005, [2_001]), (500_000, [20_000])]
)
def test_the_default_follows_the_size(rows, held):
    assert [len(side) for _, side in sides_of(np.arange(rows) % 2)] == held


@pytest.mark.parametrize("spec", [{}, {"folds": 3}, {"test_share": 0.01}, {"test_share": 0.99}])
@pytest.mark.parametrize("seed", range(10))
def test_groups_and_times_never_cross_a_split(spec, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 3, 60)
    key = random.permutation(np.concatenate([range(4), random.geometric(0.5, 56)])).astype(float)
    for kept, held in sides_of(labels, key, group_by="g", **spec):
        assert len(kept) and len(held)
        assert not set(key[kept]) & set(key[held])
    for kept, held in sides_of(labels, key, time_by="t", **spec):
        assert key[kept].max() < key[held].min()


def test_the_latest_rows_are_tested_and_undated_ones_only_learnt_from():
    times = np.array([np.nan, *range(10, 0, -1)])
    [(kept, held)] = sides_of([0] * 11, times, time_by="t")
    assert held.tolist() == [1, 2]
    assert 0 in kept


def test_the_default_has_no_more_folds_than_groups():
    assert len(sides_of([0, 1] * 15, np.arange(30) % 3, group_by="g")) == 3


@pytest.mark.parametrize(
    ("key", "spec", "field"),
    [
        ([1] * 6, {"group_by": "g"}, "group_by"),
        ([1, 2] * 3, {"group_by": "g", "folds": 3}, "group_by"),
        ([1] * 6, {"time_by": "t"}, "time_by"),
        ([np.nan] * 6, {"time_by": "t"}, "time_by"),
    ],
)
def test_too_few_groups_or_times_are_refused(key, spec, field):
    with pytest.raises(Problem, match="or more, but there are") as raised:
        sides_of([0, 1] * 3, np.array(key), **spec)
    assert raised.value.loc == ["evaluation", field]
