import math

import numpy as np
import pytest

from models.core.calibration import ClassCalibration
from models.naive_bayes import ALGORITHM
from tests.models.naive_bayes.fitting import fit, mixed
from tests.models.tables import rows_for, training_of

CALIBRATED = ClassCalibration(scale=0.6, smoothing=[0, 0, 0], offsets=[0.5, 0, -1])
BOUNDED = ClassCalibration(**CALIBRATED.model_dump() | {"max_log_odds": 1})


def explain(model, columns):
    return model.explain(rows_for(model, columns))


def test_a_reason_worked_by_hand():
    columns = {"body": ["win win", "hello", "hello you"], "colour": ["red", "red", "blue"]}
    model = fit(columns, ["spam", "ham", "ham"], alpha=1)
    _, (reason,) = explain(model, {"body": ["WIN win unknown"], "colour": ["red"]})
    win, red = pytest.approx(2 * math.log((3 / 5) / (1 / 6))), pytest.approx(math.log(4 / 3))
    assert (reason["against"], reason["prior"]) == ("ham", pytest.approx(math.log(1 / 2)))
    assert reason["features"] == [
        {
            "feature": "body",
            "evidence": win,
            "words": [{"word": "win", "count": 2, "evidence": win}],
        },
        {"feature": "colour", "evidence": red, "value": "red"},
    ]


@pytest.mark.parametrize("numeric", ["gaussian", "binned"])
@pytest.mark.parametrize("text", ["multinomial", "bernoulli", "complement"])
@pytest.mark.parametrize(
    "calibration", [ClassCalibration(), CALIBRATED, BOUNDED], ids=["plain", "calibrated", "bounded"]
)
def test_evidence_adds_up_to_the_log_odds(numeric, text, calibration):
    columns, labels = mixed(5)
    model = fit(columns, labels, numeric=numeric, text=text, feature_weights="fitted")
    model = model.with_calibration(calibration)
    predictions, reasons = explain(model, columns)
    for row, (scores, reason) in enumerate(zip(predictions.scores, reasons, strict=True)):
        second, first = np.sort(scores)[-2:]
        assert scores[reason["against"]] == second
        assert reason["log_odds"] == pytest.approx(math.log(first / second), abs=1e-9)
        total = reason["prior"] + sum(feature["evidence"] for feature in reason["features"])
        assert total == pytest.approx(reason["log_odds"])
        for feature in reason["features"]:
            cell = columns[feature["feature"]][row]
            assert cell is not None or feature["evidence"] == 0
            if "words" in feature:
                words = sum(word["evidence"] for word in feature["words"])
                assert words + feature.get("absent_words", 0) == pytest.approx(feature["evidence"])
            else:
                assert feature["value"] == cell


@pytest.mark.parametrize("text", ["multinomial", "bernoulli", "complement"])
def test_the_most_telling_words_lead(text):
    texts = ["the prize is cash", "the prize now", "the lunch is now", "the lunch ok"] * 3
    model = fit({"body": texts}, ["spam", "spam", "ham", "ham"] * 3, text=text)
    telling = model.structure()["features"][0]["telling_words"]
    assert [word["word"] for word in telling["spam"][:2]] == ["prize", "cash"]
    assert [word["word"] for word in telling["ham"][:2]] == ["lunch", "ok"]


def test_bins_of_a_date_are_shown_as_dates():
    training = training_of({"day": [0, 172_800] * 8}, list("ab") * 8, {"day": "date"})
    model = ALGORITHM.fit(training, ALGORITHM.params(numeric="binned", alpha=1))
    early, late = model.structure()["features"][0]["bins"]
    assert early["up_to"] == late["above"] == "1970-01-02T00:00:00Z"
    assert early["likelihoods"] == pytest.approx({"a": 0.9, "b": 0.1})


@pytest.mark.parametrize("params", [{}, {"numeric": "gaussian"}, {"numeric": "binned"}])
def test_importance_follows_the_features_order(params):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 1000)
    columns = {
        "colour": (labels ^ (random.random(1000) < 0.3)).tolist(),
        "noise": random.normal(size=1000),
        "strong": random.normal(labels * 3),
    }
    weak, noise, strong = fit(columns, labels, **params).importance()
    assert strong > 3 * weak > 30 * noise
