"""The checks that every algorithm passes, for each task that it serves."""

import copy
import io
from dataclasses import replace

import numpy as np
import orjson
import pytest
from pydantic import TypeAdapter, ValidationError

from models import ALGORITHMS, algorithm_named
from models.core.contract import FitContext, Training
from models.core.data.table import Categorical
from models.core.disclosure import FULL_DISCLOSURE, Disclosure
from models.core.model_file import ModelFile, load_model, save_model
from models.core.problems import Problem
from models.core.samples import sample_table, sample_training, target_for
from tests.models.tables import rows_for, table_of

SHAPES = {
    "mixed": {},
    "numbers": {"numbers": 3, "categories": 0, "texts": 0, "missing": False},
    "wide": {"numbers": 70, "categories": 0, "texts": 0, "missing": False},
    "categories": {"numbers": 0, "categories": 3, "texts": 0},
    "texts": {"numbers": 0, "categories": 0, "texts": 2},
}


SERVED = [(name, task) for name in ALGORITHMS for task in algorithm_named(name).tasks]


@pytest.fixture(params=SERVED, ids="-".join)
def served(request):
    return request.param


@pytest.fixture
def algorithm(served):
    return algorithm_named(served[0])


@pytest.fixture
def task(served):
    return served[1]


@pytest.fixture(params=SHAPES)
def training(request, task):
    return sample_training(120, task=task, **SHAPES[request.param])


@pytest.fixture
def model(algorithm, training):
    return algorithm.fit(training, algorithm.params())


def assert_same(first, second):
    np.testing.assert_array_equal(first.labels, second.labels)
    np.testing.assert_array_equal(first.scores, second.scores)


def saved_and_loaded(algorithm, model):
    file = io.BytesIO()
    save_model(ModelFile(algorithm, model, {}), file)
    return load_model(file).model


def test_examples_fit_and_predict(algorithm, task):
    examples = [example for example in algorithm.examples() if example[0].task == task]
    assert examples
    for training, params in examples:
        assert len(algorithm.fit(training, params).predict(training.rows).labels)


def test_the_thread_count_changes_nothing(algorithm, task, monkeypatch):
    training = sample_training(12_000, task=task, numbers=5, texts=0)
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("TELLWHY_THREADS", threads)
        model = algorithm.fit(training, algorithm.params(), FitContext(seed=7))
        results.append(model.predict(training.rows))
    assert_same(*results)


def test_inputs_stay_untouched(algorithm, training):
    before = copy.deepcopy(training.rows)
    algorithm.fit(training, algorithm.params()).predict(training.rows)
    np.testing.assert_equal(training.rows, before)


def test_saving_preserves_predictions(algorithm, training, model):
    loaded = saved_and_loaded(algorithm, model)
    assert_same(loaded.predict(training.rows), model.predict(training.rows))
    assert loaded.structure() == model.structure()


def test_batches_match_single_rows(training, model):
    batch = model.predict(training.rows)
    for row in range(0, training.rows.size, 7):
        single = model.predict(training.rows.take(np.array([row])))
        assert single.labels[0] == batch.labels[row]
        np.testing.assert_allclose(single.scores[0], batch.scores[row], rtol=1e-12, atol=1e-15)


def test_scores_are_probabilities_intervals_or_distances(task, training, model):
    labels, scores = model.predict(training.rows)
    assert labels.dtype == np.int32
    assert np.all(np.isfinite(scores))
    if task == "regression":
        values, lows, highs = scores.T
        assert np.all((lows <= values) & (values <= highs))
        assert np.mean((values - training.values) ** 2) < 0.6 * training.values.var()
    else:
        assert np.all(scores >= 0)
    if task == "classification":
        np.testing.assert_allclose(scores.sum(1), 1)
        np.testing.assert_allclose(scores[np.arange(len(labels)), labels], scores.max(1))
        assert np.mean(labels == training.labels) > 0.6


def test_every_auto_is_resolved(algorithm, training, model):
    assert model.fitted.params.keys() == algorithm.params.model_fields.keys()
    assert "auto" not in model.fitted.params.values()
    repeated = algorithm.fit(training, algorithm.params(**model.fitted.params))
    assert_same(repeated.predict(training.rows), model.predict(training.rows))


@pytest.mark.parametrize("disclosure", [FULL_DISCLOSURE, Disclosure(shows_rows=False)])
def test_explanations_fit_their_schema(algorithm, training, model, disclosure):
    predictions, reasons = model.explain(training.rows, disclosure)
    assert_same(predictions, model.predict(training.rows))
    assert len(reasons) == training.rows.size
    TypeAdapter(list[algorithm.explanation]).validate_json(orjson.dumps(reasons), extra="forbid")


def test_the_model_shows_its_workings(algorithm, model):
    TypeAdapter(algorithm.structure).validate_json(orjson.dumps(model.structure()), extra="forbid")
    assert model.importance().shape == (len(model.encoding.features),)
    assert model.importance().sum() == pytest.approx(1)
    assert all(export(model) for export in algorithm.exports.values())


@pytest.mark.parametrize("number", [None, 1e308, -1e308, 5e-324])
def test_gaps_and_extremes_get_an_answer(algorithm, task, number):
    model = algorithm.fit(sample_training(task=task), algorithm.params())
    cells = {"number_0": [number], "number_1": [number], "category_0": [None], "text_0": [None]}
    assert np.all(np.isfinite(model.predict(rows_for(model, cells)).scores))


def test_constant_and_empty_columns_do_no_harm(algorithm, task):
    columns = {"x": [0, 1, 2, 10, 11, 12] * 3, "flat": [5] * 18, "empty": [None] * 18}
    columns |= {"blank": [None] * 18, "silent": [""] * 18}
    table = table_of(columns, {"blank": "category", "silent": "text"})
    training = Training.of(table, target_for(task, Categorical.of(list("aaabbb") * 3)))
    labels, scores = algorithm.fit(training, algorithm.params()).predict(training.rows)
    predicted = scores[:, 0] > training.values.mean() if task == "regression" else labels
    assert not set(predicted[:3]) & set(predicted[3:6])


@pytest.mark.parametrize("unit", [2.0**-400, 1000.0, 2.0**600])
def test_a_columns_unit_changes_no_answer(algorithm, task, unit):
    table, target = sample_table(150, numbers=3)
    answers = []
    for factor in (1.0, unit):
        scaled = replace(table, numbers=table.numbers * [factor, 1, 1])
        training = Training.of(scaled, target_for(task, target))
        answers.append(algorithm.fit(training, algorithm.params()).predict(training.rows))
    np.testing.assert_array_equal(answers[0].labels, answers[1].labels)
    np.testing.assert_allclose(answers[0].scores, answers[1].scores, atol=1e-6)


def test_unknown_parameters_are_refused(algorithm):
    with pytest.raises(ValidationError):
        algorithm.params.model_validate({"no_such_parameter": 1})


def test_inconsistent_arrays_are_refused_before_any_kernel(algorithm, training, model):
    for name, array in model.fitted.arrays.items():
        damaged = [array.astype(np.complex128), array[..., None]]
        if array.size and array.dtype.kind == "i" and array.itemsize >= 4:
            damaged.append(np.full_like(array, -(2**30)))
        for wrong in damaged:
            fitted = replace(model.fitted, arrays={**model.fitted.arrays, name: wrong})
            with pytest.raises(Problem, match="not a usable model file"):
                type(model)(training.encoding, training.classes, fitted)
