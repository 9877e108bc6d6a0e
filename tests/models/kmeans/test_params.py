"""Given centres, and parameters that cannot be met."""

import pytest
from pydantic import ValidationError

from models.core.problems import Problem
from models.kmeans import ALGORITHM
from tests.models.kmeans.fitting import fit

COLUMNS = {"z": [0, 2, 100, 102], "colour": ["red", "red", "blue", "blue"]}


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
@pytest.mark.parametrize(
    "init",
    [
        [[90, "blue"], [5, "red"]],
        [{"colour": "Blue ", "z": 90.0}, {"z": "5", "colour": None}],
    ],
)
def test_given_centres_are_in_the_datas_units_and_keep_their_order(scale, init):
    model, _ = fit(COLUMNS, init=init, scale=scale)
    assert model.structure()["centroids"] == [
        {"z": 101, "colour": "blue"},
        {"z": 1, "colour": "red"},
    ]
    assert model.fitted.params == {"k": 2, "max_iterations": 500, "scale": scale, "init": init}


def test_given_centres_are_not_improved_upon():
    corners = {"x": [0, 0, 10, 10], "y": [0, 1, 0, 1]}
    assert fit(corners, init=[[5, 0], [5, 1]], scale="none")[0].structure()["inertia"] == 100
    assert fit(corners, k=2, scale="none")[0].structure()["inertia"] == 1


def test_dates_go_in_and_come_out_as_iso_8601():
    seconds = [-62_135_596_800, -62_135_596_800, 0, 2 * 86_400]
    model, _ = fit({"day": seconds}, {"day": "date"}, init=[["1970-01-01"], ["0100-01-01T00:00Z"]])
    assert model.structure()["centroids"] == [
        {"day": "1970-01-02T00:00:00Z"},
        {"day": "0001-01-01T00:00:00Z"},
    ]


def test_an_unseen_category_in_a_centre_is_reported():
    (warning,) = fit(COLUMNS, init=[[0, "red"], [99, "green"]])[0].fitted.warnings
    assert warning["loc"] == ["params", "init", 1, "colour"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 5}, "k is 5 but there are 4 rows"),
        ({"k": 3, "init": [[0, "red"]]}, "k is 3 but init gives 1 centre;"),
        ({"init": [[0, "red"], [1]]}, r"init\[1\] has 1 value but there are 2 features"),
        ({"init": [{"z": 0, "color": "red"}]}, "names 'color', which is not a feature"),
        ({"init": [{"z": 0}]}, "lacks the feature 'colour'"),
        ({"init": [["seven", "red"]]}, "give a number"),
        ({"init": [[True, "red"]]}, "give a number"),
        ({"init": [["1e999", "red"]]}, "give a number"),
        ({"init": [[10**400, "red"]]}, "give a number"),
    ],
)
def test_parameters_that_do_not_fit_the_table(params, message):
    with pytest.raises(Problem, match=message):
        fit(COLUMNS, **params)


@pytest.mark.parametrize(
    "params",
    [{"k": 0}, {"k": 2.5}, {"max_iterations": 0}, {"init": []}, {"init": [[float("nan")]]}],
)
def test_parameters_out_of_bounds(params):
    with pytest.raises(ValidationError):
        ALGORITHM.params(**params)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"k": 2}, "there is 1 row;"), ({"init": [[0, 1]]}, "has 2 values but there is 1 feature;")],
)
def test_one_row_or_feature_is_in_the_singular(params, message):
    with pytest.raises(Problem, match=message):
        fit({"x": [0]}, **params)
