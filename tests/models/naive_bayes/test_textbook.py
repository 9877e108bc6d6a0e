"""Given parameters give the textbook model."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

from models.core.problems import Problem
from models.naive_bayes.model import BayesModel
from tests.models.naive_bayes.fitting import fit, mixed, probabilities
from tests.models.tables import labels_for, table_of


@pytest.mark.parametrize("params", [{}, {"alpha": 1}, {"alpha": 0}])
def test_an_unseen_category_gives_the_prior(params):
    model = fit({"colour": ["red"] * 3 + ["blue"]}, ["yes"] * 3 + ["no"], **params)
    rows, unseen = model.encoding.encode(table_of({"colour": ["green", "blue"]}))
    labels, scores = model.predict(rows)
    assert scores[0].tolist() == pytest.approx([0.25, 0.75])
    assert [model.classes[label] for label in labels] == ["yes", "no"]
    assert unseen[0].values == ["green"]


def test_zero_variance_gives_finite_probabilities():
    model = fit({"x": [1, 1, 2, 2]}, list("AABB"))
    assert labels_for(model, {"x": [2, 1, 1.6]}) == list("BAB")
    assert 0.99 < probabilities(model, {"x": [2]})[0, 1] < 1


def test_a_huge_column_does_not_blur_a_tiny_one():
    columns = {"huge": [1e12, -1e12] * 4, "tiny": [1e-9, 2e-9] * 2 + [8e-9, 9e-9] * 2}
    model = fit(columns, list("aaaabbbb"))
    assert probabilities(model, {"huge": [0], "tiny": [8e-9]})[0, 1] > 0.999


def test_a_constant_column_says_nothing_however_far_the_value():
    model = fit({"flat": [0.1] * 7, "x": [0, 1, 2, 5, 6, 7, 8]}, list("aaabbbb"))
    near, far = probabilities(model, {"flat": [0.1, 1e300], "x": [3, 3]})
    np.testing.assert_array_equal(near, far)


def test_a_gap_is_left_out_in_training_and_in_predicting():
    model = fit({"x": [1, None, 3, 7, 9]}, list("aaabb"))
    assert model.structure()["features"][0]["gaussians"]["a"] == {"mean": 2, "deviation": 1}
    assert probabilities(model, {"x": [None]})[0].tolist() == pytest.approx([0.6, 0.4])


def test_balanced_classes_have_equal_priors():
    model = fit({"x": [1, 2, 3, 7]}, list("aaab"), class_weights="balanced")
    assert probabilities(model, {"x": [None]})[0].tolist() == pytest.approx([0.5, 0.5])


def test_thousands_of_words_do_not_underflow():
    model = fit({"body": ["good fine", "bad poor"]}, ["yes", "no"])
    assert probabilities(model, {"body": ["good bad " * 5000 + "fine"]})[0, 1] == pytest.approx(
        2 / 3
    )


def test_gaussians_match_scikit_learn():
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, 9000)
    numbers = random.normal(labels[:, None], 1 + labels[:, None], (9000, 5))
    theirs = naive_bayes.GaussianNB(var_smoothing=0).fit(numbers, labels).predict_proba(numbers)
    model = fit(numbers, labels, numeric="gaussian")
    np.testing.assert_allclose(probabilities(model, numbers), theirs, atol=1e-12)


def test_categories_match_scikit_learn():
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 200)
    codes = (labels[:, None] + random.integers(0, 3, (200, 2))) % 4
    theirs = naive_bayes.CategoricalNB(alpha=0.5).fit(codes, labels).predict_proba(codes)
    columns = {"colour": codes[:, 0].tolist(), "code": codes[:, 1].tolist()}
    np.testing.assert_allclose(probabilities(fit(columns, labels, alpha=0.5), columns), theirs)


@pytest.mark.parametrize("text", ["multinomial", "bernoulli", "complement"])
def test_texts_match_scikit_learn(text):
    # The classes are equal in size, since scikit-learn's complement model has no prior.
    columns, labels = mixed(0, 90)
    texts = [f"{cell} w3" for cell in columns["body"]]
    counts = CountVectorizer().fit_transform(texts)
    theirs = getattr(naive_bayes, f"{text.title()}NB")(alpha=0.7).fit(counts, labels)
    model = fit({"body": texts}, labels, alpha=0.7, text=text)
    np.testing.assert_allclose(probabilities(model, {"body": texts}), theirs.predict_proba(counts))


@pytest.mark.parametrize("numeric", ["gaussian", "binned"])
@pytest.mark.parametrize("text", ["multinomial", "bernoulli", "complement"])
def test_a_mixed_model_is_the_product_of_its_columns(numeric, text):
    columns, labels = mixed(1, 5000)
    params = {"alpha": 1, "numeric": numeric, "text": text}
    priors = np.bincount(labels) / len(labels)
    product = priors * math.prod(
        probabilities(fit({name: cells}, labels, **params), {name: cells}) / priors
        for name, cells in columns.items()
    )
    whole = probabilities(fit(columns, labels, **params), columns)
    np.testing.assert_allclose(whole, product / product.sum(1, keepdims=True), atol=1e-12)


@pytest.mark.parametrize("numeric", ["auto", "gaussian", "binned"])
def test_extreme_training_values_get_answers(numeric):
    columns = {"x": [-1.7e308, 1.7e308] * 20, "y": [0, 5e-324] * 20, "z": [1e308, 1.7e308] * 20}
    model = fit(columns, list("ab") * 20, numeric=numeric)
    assert labels_for(model, columns)[:2] == ["a", "b"]
    assert np.isfinite(model.importance()).all()


def test_inconsistent_counts_and_unsettled_parameters_are_refused():
    columns, labels = mixed(0)
    model = fit(columns, labels, text="bernoulli", numeric="binned")
    fitted, arrays = model.fitted, model.fitted.arrays
    for damaged in (
        replace(fitted, params=fitted.params | {"alpha": "auto"}),
        replace(fitted, params=fitted.params | {"numeric": "gaussian"}),
        replace(fitted, arrays=arrays | {"text_counts": arrays["text_counts"] * 0}),
        replace(fitted, arrays=arrays | {"bins_per_column": arrays["bins_per_column"] + 1}),
    ):
        with pytest.raises(Problem, match="not a usable model file"):
            BayesModel(model.encoding, model.classes, damaged)
