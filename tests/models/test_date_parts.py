import io

import numpy as np
import pandas as pd
import pytest

from models import algorithm_named
from models.core.contract import Training
from models.core.data.date_parts import with_parts
from models.core.data.dates import FIRST_SECOND, LAST_SECOND
from models.core.data.table import Categorical, Feature, Table
from models.core.model_file import ModelFile, load_model, save_model
from tests.algorithms import CLASSIFIERS

DAY = 86_400
AT = [Feature("at", "date")]


def derived(seconds, target=True):
    table = Table(AT, np.array(seconds, float)[:, None])
    training = Training.of(table, np.arange(len(table), dtype=float) if target else None)
    return [feature.name for feature in training.encoding.features[1:]]


def test_parts_agree_with_the_calendar():
    edges = pd.to_datetime(["2000-12-31 23:59", "2100-12-31 00:00", "1969-12-31 23:00"])
    drawn = np.random.default_rng(0).integers(FIRST_SECOND, LAST_SECOND, 20_000)
    seconds = np.append(drawn, edges.as_unit("s").asi8)
    found = with_parts(seconds[:, None].astype(float), np.array([[0, 0], [0, 1], [0, 2]]))
    dates = pd.DatetimeIndex(seconds.astype("datetime64[s]"))
    expected = [seconds, dates.hour, dates.day_of_week + 1, dates.day_of_year]
    np.testing.assert_array_equal(found.T, expected)


def test_a_missing_date_has_missing_parts():
    assert np.isnan(with_parts(np.array([[np.nan]]), np.array([[0, 0], [0, 1], [0, 2]]))).all()


def test_only_parts_that_vary_and_repeat_are_derived():
    assert derived(np.arange(60) * 3600) == ["hour of `at`"]
    assert derived(np.arange(400) * DAY) == ["weekday of `at`", "day of the year of `at`"]
    assert derived([np.nan, np.nan]) == []
    assert derived(np.arange(400) * DAY, target=False) == []


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_saved_classifier_knows_the_weekends_of_a_later_year(name):
    algorithm = algorithm_named(name)
    days = np.arange(1100)
    weekend = ((days + 3) % 7 >= 5).astype(np.int32)
    table = Table(AT, days[:, None] * float(DAY))
    training = Training.of(table.take(days[:1000]), Categorical(weekend[:1000], [False, True]))
    file = io.BytesIO()
    save_model(ModelFile(algorithm, algorithm.fit(training, algorithm.params()), {}), file)
    model = load_model(file).model
    assert list(model.encoding.inputs) == AT
    labels = model.predict(model.encoding.encode(table.take(days[1000:]))[0]).labels
    np.testing.assert_array_equal(labels, weekend[1000:])
