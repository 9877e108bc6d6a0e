"""What the defaults learn from each kind of column, and how they use held-out rows."""

import copy
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from models.boosted_trees import ALGORITHM
from models.core.contract import FitContext
from models.core.problems import Problem
from models.core.samples import sample_training
from models.core.splits import SplitKey
from models.evaluation.evaluate import evaluate
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from tests.models.boosted_trees.boosting import PLAIN, boosted, plain, regression_of, values_for
from tests.models.tables import labels_for, rows_for, table_of, training_of


def folds_of(training, **params):
    folds = []
    model = boosted(training, FitContext(on_fold=lambda *fold: folds.append(fold)), **params)
    return model, folds


@pytest.mark.parametrize("as_cell", [lambda code: f"c{code}", float])
def test_many_levels_are_learnt_whether_named_or_numbered(as_cell):
    random = np.random.default_rng(0)
    effects, codes = random.normal(size=1000), random.integers(1000, size=12_000)
    values = effects[codes] + random.normal(0, 0.3, len(codes))
    model = boosted(regression_of({"code": [*map(as_cell, codes)]}, values), leaves=8)
    found = values_for(model, {"code": [*map(as_cell, range(1001))]})
    assert np.std(found[:-1] - effects) < 0.2
    assert abs(found[-1]) < 0.5


def test_a_level_for_each_row_is_not_mistaken_for_knowledge():
    random = np.random.default_rng(0)
    training = regression_of({"id": [f"r{n}" for n in range(100_000)]}, random.normal(size=100_000))
    assert boosted(training, leaves=8).estimate(training.rows).scores[:, 0].std() < 0.05


def test_a_measurement_is_not_taken_for_a_code():
    random = np.random.default_rng(0)
    ages = random.integers(18, 90, 5000)
    model = plain(regression_of({"age": ages}, ages / 20 + random.normal(size=5000)))
    assert len(model.ensemble.columns.features) == 1


def test_words_too_rare_to_split_on_still_count():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=900)
    texts = [
        " ".join(f"w{2 * n + label}" for n in random.integers(400, size=6)) for label in labels
    ]
    model = boosted(training_of({"t": texts[:600]}, labels[:600], {"t": "text"}))
    assert np.mean(labels_for(model, {"t": texts[600:]}) == labels[600:]) > 0.97


def test_intervals_cover_and_widen_with_the_noise():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, 4000)
    values = 5 * x + random.normal(0, 0.1 + x)
    plan = Plan(candidates=candidates("boosted-trees", {}), task="regression")
    model = Experiment(plan, regression_of({"x": x[:2000]}, values[:2000])).run().model
    tested = evaluate(model, table_of({"x": x[2000:]}), values[2000:], 0)[0]
    narrow, wide = np.diff(model.predict(rows_for(model, {"x": [0.05, 0.95]})).scores[:, 1:])
    assert 0.88 <= tested["interval_coverage"] <= 0.93
    assert wide > 3 * narrow


def test_bags_hold_out_whole_groups():
    groups = np.arange(200) // 10
    training = replace(sample_training(200), split_key=SplitKey("group_by", "g", groups))
    _, folds = folds_of(training)
    assert sorted(np.concatenate([held for held, _ in folds])) == [*range(200)]
    assert all(set(np.bincount(groups[held])) <= {0, 10} for held, _ in folds)


def test_by_time_it_chooses_on_the_latest_rows_and_then_learns_from_them():
    times = np.arange(300.0)
    values = (times > 100) + (times > 260) * 5.0
    training = regression_of({"t": times}, values, split_key=SplitKey("time_by", "t", times))
    model, ((held, _),) = folds_of(training)
    assert held.tolist() == [*range(240, 300)]
    assert model.fitted.params["bags"] == 1
    assert values_for(model, {"t": [290]})[0] > 4


def test_a_folds_model_does_no_better_than_chance_on_noise_that_it_held_out():
    random = np.random.default_rng(0)
    codes = [f"c{n}" for n in random.integers(400, size=1200)]
    values = random.normal(size=1200)
    training = regression_of({"code": codes, "note": codes}, values, {"note": "text"})
    model, folds = folds_of(training, rounds=30, leaves=16, learning_rate=0.3)
    estimates = np.empty(1200)
    for held, fitted in folds:
        of_fold = type(model)(training.encoding, (), fitted)
        estimates[held] = of_fold.estimate(training.rows.take(held)).scores[:, 0]
    assert np.corrcoef(estimates, values)[0, 1] < 0.1


def test_balanced_weights_raise_the_rare_classes_odds_by_their_weight():
    training = training_of({"x": np.arange(100) % 7}, ["a"] * 90 + ["b"] * 10)
    odds = [
        np.divide(*plain(training, class_weights=weights).predict(training.rows).scores.T)
        for weights in ("none", "balanced")
    ]
    assert odds[0] / odds[1] == pytest.approx(9)


def test_progress_rises_to_the_end():
    shares = []
    boosted(sample_training(200), FitContext(progress=shares.append), bags=1)
    assert len(shares) > 3
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("row_count", [1, 2, 3])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_smallest_tables_get_a_model(row_count, task):
    training = sample_training(row_count, task=task, missing=False)
    answers, reasons = boosted(training).explain(training.rows)
    assert np.isfinite(answers.scores).all()
    assert len(reasons) == row_count


def test_a_blend_must_leave_some_weight():
    booster = {"weight": 1.0, "row_share": 1.0, "column_share": 1.0, "cuts": "best"}
    booster |= {name: PLAIN[name] for name in PLAIN.keys() - {"bags"}} | {"start": "constant"}
    with pytest.raises(ValidationError, match="less than 1"):
        ALGORITHM.params(blend=[booster])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("node_missing_branches", lambda array: np.full_like(array, -1)),
        ("lookup_starts", lambda array: array[::-1]),
        ("linear_highs", lambda array: array - 1e9),
        ("tree_outputs", lambda array: array + 100),
        ("node_columns", lambda array: array[::-1]),
        ("node_row_counts", lambda array: array * 1e-30),
        ("node_row_counts", np.ones_like),
        ("tree_roots", lambda array: array[::-1]),
        ("tree_roots", lambda array: np.append(0, array[:-1])),
        ("tree_roots", lambda array: array + (array > 0)),
        ("tree_roots", lambda array: array * 10**6),
    ],
)
def test_a_model_file_that_boosting_cannot_have_written_is_refused(name, change):
    model = plain(sample_training(), leaves=4)
    arrays = {**model.fitted.arrays, name: change(model.fitted.arrays[name])}
    with pytest.raises(Problem, match="not a usable model file"):
        type(model)(model.encoding, model.classes, replace(model.fitted, arrays=arrays))


def test_a_model_knows_roughly_how_much_memory_it_holds():
    fitted = plain(sample_training(2000), rounds=200, leaves=30, min_rows_leaf=2)
    tracemalloc.start()
    model = type(fitted)(fitted.encoding, fitted.classes, copy.deepcopy(fitted.fitted))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert model.memory_bytes == pytest.approx(held, rel=0.25)


def test_a_fit_keeps_no_target_mean_for_each_row_and_class(monkeypatch):
    monkeypatch.setenv("TELLWHY_THREADS", "1")
    random, size = np.random.default_rng(0), 200_000
    columns = {name: random.choice(list("abcdefgh"), size).tolist() for name in "uvwxyz"}
    training = training_of(columns, random.integers(0, 5, size))
    plain(sample_training())  # Compiling takes memory too.
    tracemalloc.start()
    plain(training)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * len(columns) * 5 * 8


def test_a_hundred_classes_are_learnt():
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(100, 8)), np.arange(1200) % 100
    cells = centres[labels] + random.normal(0, 0.2, (1200, 8))
    model = boosted(training_of(cells[:1000], labels[:1000]), rounds=2, learning_rate=0.1)
    assert np.mean(labels_for(model, cells[1000:]) == labels[1000:]) > 0.95


def test_too_many_classes_for_the_rows_are_refused_at_once():
    with pytest.raises(Problem, match="merge some classes"):
        boosted(training_of(np.zeros((50_001, 1)), np.arange(50_001) % 1000))


def test_an_unseen_category_is_not_taken_for_the_rows_that_have_none():
    """Old cars, which are cheap, have neither a make nor a weight. Each rare make occurs once."""
    makes = [*(f"rare {n}" for n in range(100)), *[None] * 100, *["a", "b"] * 200]
    weights = np.repeat([1.0, np.nan, 1.0], [100, 100, 400])
    prices = np.repeat([100.0, 0.0, 50.0], [100, 100, 400])
    model = boosted(regression_of({"make": makes, "weight": weights.tolist()}, prices))
    found = values_for(model, {"make": ["new", None], "weight": [1.0, np.nan]})
    assert found == pytest.approx([100, 0], abs=5)
