"""With `bags: 1` it is the textbook's algorithm: worked by hand, and beside scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tests.models.boosted_trees.boosting import plain, regression_of, values_for
from tests.models.tables import rows_for, training_of


def test_two_stumps_worked_by_hand():
    # The mean is 5. The first stump parts {1, 2} from {3, 4} by ∓4, and half of that leaves the
    # errors -3, -1, 1, 3. The second parts them alike by ∓2.
    training = regression_of({"x": [1, 2, 3, 4]}, [0, 2, 8, 10])
    model = plain(training, rounds=2, learning_rate=0.5)
    assert values_for(model, {"x": [-9, 2.5, 2.51, 99]}) == pytest.approx([2, 2, 8, 8])


def test_l2_shrinks_a_leaf_as_rows_with_no_error_would():
    model = plain(regression_of({"x": [1, 2, 3, 4]}, [0, 2, 8, 10]), l2=2.0)
    assert values_for(model, {"x": [1, 4]}) == pytest.approx([5 - 8 / 4, 5 + 8 / 4])


def test_a_newton_step_worked_by_hand():
    # At p = 1/2 each row has a gradient of ±1/2 and a hessian of 1/4, so the step is ±2.
    model = plain(training_of({"x": [1, 2, 3, 4]}, list("aabb")))
    scores = model.predict(rows_for(model, {"x": [1, 4]})).scores
    assert scores[:, 1] == pytest.approx(1 / (1 + np.exp([2, -2])))


@pytest.mark.parametrize("missing_value", [0, 10])
def test_missing_values_join_the_side_that_they_resemble(missing_value):
    training = regression_of({"x": [1, 2, 3, 4, None]}, [0, 0, 10, 10, missing_value])
    found = values_for(plain(training), {"x": [1, 4, None]})
    assert found == pytest.approx([0, 10, missing_value], abs=1e-6)


def test_being_missing_can_be_the_whole_split():
    model = plain(regression_of({"x": [1, 2, None, None]}, [0, 0, 10, 10]))
    assert values_for(model, {"x": [-1e300, 1e300, None]}) == pytest.approx([0, 0, 10], abs=1e-6)


def test_where_training_had_none_a_missing_value_goes_with_most_rows():
    model = plain(regression_of({"x": [1, 2, 3, 4]}, [0, 8, 8, 8]))
    assert values_for(model, {"x": [None]}) == pytest.approx([8])


def test_no_leaf_has_fewer_rows_than_asked():
    random = np.random.default_rng(0)
    training = regression_of(random.random((300, 3)), random.standard_cauchy(300))
    forest = plain(training, rounds=5, leaves=40, min_rows_leaf=17).ensemble.forest
    assert forest.weights.min() == 17


@pytest.mark.parametrize("class_count", [0, 2])
def test_it_agrees_with_scikit_learn(class_count):
    random = np.random.default_rng(0)
    cells = random.integers(40, size=(1500, 4)).astype(float)
    signal = np.sin(cells[:, 0] / 5) + cells[:, 1] * cells[:, 2] / 800 + random.normal(0, 0.5, 1500)
    cells[random.random(cells.shape) < 0.1] = np.nan
    cells += 0.5  # Whole numbers might be taken for codes.
    same = {"max_iter": 10, "max_leaf_nodes": 6, "l2_regularization": 1, "min_samples_leaf": 1}
    ours = {"rounds": 10, "leaves": 6, "learning_rate": 0.1, "l2": 1.0}
    if class_count:
        training = training_of(cells, signal > 0.5)
        theirs = (
            HistGradientBoostingClassifier(**same).fit(cells, signal > 0.5).predict_proba(cells)
        )
    else:
        training = regression_of(cells, signal)
        theirs = HistGradientBoostingRegressor(**same).fit(cells, signal).predict(cells)[:, None]
    found = plain(training, **ours).estimate(training.rows).scores[:, : theirs.shape[1]]
    np.testing.assert_allclose(found, theirs, atol=1e-4)


def test_the_walk_and_the_scan_give_the_same_bits():
    random = np.random.default_rng(0)
    cells = np.where(random.random((2500, 3)) < 0.1, np.nan, random.normal(size=(2500, 3)))
    training = training_of(cells, random.integers(3, size=2500))
    model = plain(training, rounds=3, leaves=300, learning_rate=0.3)
    batch = model.predict(training.rows).scores
    parts = [model.predict(training.rows.between(i, i + 10)).scores for i in range(0, 2500, 10)]
    np.testing.assert_array_equal(np.concatenate(parts), batch)


def test_sharing_one_trees_histograms_among_threads_changes_nothing(monkeypatch):
    random = np.random.default_rng(0)
    cells = random.normal(size=(40_000, 40))
    training, found = regression_of(cells, cells[:, 0] * cells[:, 1]), []
    for threads in ("1", "3"):
        monkeypatch.setenv("TELLWHY_THREADS", threads)
        found.append(plain(training, rounds=2, leaves=8).fitted.arrays)
    np.testing.assert_equal(*found)
