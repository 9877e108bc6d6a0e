import pytest
from pydantic import ValidationError

from models.core.data.table import Feature
from models.core.problems import Problem
from models.evaluation.spec import EvaluationSpec, Plan, candidates


def test_a_grid_gives_each_combination_once():
    found = candidates(
        "knn", {"scale": "none"}, {"k": [1, 3, 1], "weights": ["uniform", "distance"]}
    )
    assert [each.params for each in found] == [
        {"scale": "none", "k": k, "weights": weights}
        for k in (1, 3)
        for weights in ("uniform", "distance")
    ]


@pytest.mark.parametrize(
    ("params", "grid", "loc", "words"),
    [
        ({"k": 0}, None, ["params", "k"], "greater than"),
        ({"wieghts": "uniform"}, None, ["params", "wieghts"], "Did you mean 'weights'"),
        ({}, {"k": [1, "three"]}, ["grid", "k", 1], "integer"),
        ({}, {"k": []}, ["grid", "k"], "no value"),
        ({"k": 1}, {"k": [2]}, ["grid", "k"], "both"),
        ({}, {"k": list(range(1, 102))}, ["grid"], "limit is 100"),
    ],
)
def test_a_bad_candidate_names_its_place(params, grid, loc, words):
    with pytest.raises(Problem, match=words) as raised:
        candidates("knn", params, grid)
    assert raised.value.loc == loc


@pytest.mark.parametrize(
    "fields",
    [
        {"method": "dataset"},
        {"method": "holdout", "folds": 3},
        {"method": "none", "dataset": "d"},
        {"folds": 3, "test_share": 0.5},
        {"group_by": "a", "time_by": "b"},
        {"fold": 3},
    ],
)
def test_a_spec_that_contradicts_itself_is_refused(fields):
    with pytest.raises(ValidationError):
        EvaluationSpec(**fields)


@pytest.mark.parametrize(
    ("algorithm", "fields", "rows", "loc"),
    [
        ("knn", {"evaluation": {"method": "cross_validation"}}, 4, ["evaluation", "folds"]),
        ("knn", {"evaluation": {"method": "holdout"}}, 1, ["evaluation", "method"]),
        ("kmeans", {"evaluation": {"folds": 2}}, 100, ["evaluation"]),
        ("kmeans", {"metric": "accuracy"}, 100, ["metric"]),
    ],
)
def test_what_is_known_at_once_is_raised_at_once(algorithm, fields, rows, loc):
    with pytest.raises(Problem) as raised:
        Plan(candidates=candidates(algorithm, {}), **fields).check(rows)
    assert raised.value.loc == loc


def test_a_plan_needs_one_candidate_that_can_fit():
    plan, features = Plan(candidates=candidates("knn", {}, {"k": [9, 5]})), [Feature("x", "number")]
    plan.check(6, features)
    with pytest.raises(Problem) as raised:
        plan.check(4, features)
    assert raised.value.loc == ["params", "k"]
