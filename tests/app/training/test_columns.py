import random
from datetime import date, timedelta

import pytest

from app.training.columns import ColumnSelector
from tests.app.datasets.reading import read

TENS = range(1000, 3000, 10)


def chosen(name, cells, asked=None, types=None):
    lines = (f"{cell},{n % 7},{n % 2}\n" for n, cell in enumerate(cells))
    description = read(f"{name},other,y\n" + "".join(lines)).description
    features, warnings = ColumnSelector(description, types or {}).features(asked, "y", ())
    return {feature.name: feature.type for feature in features}, warnings


@pytest.mark.parametrize(
    "cells", [TENS, TENS[::-1], random.Random(0).sample(TENS, 200), range(7, 300_000, 10)]
)
def test_a_column_in_even_steps_is_learnt_from_with_a_warning(cells):
    features, [warning] = chosen("entry", cells)
    assert features == {"entry": "number", "other": "number"}
    assert (warning["code"], warning["loc"]) == ("row_counter", ["columns", "entry"])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dose", TENS),
        ("Caffeine (mg)", TENS),
        ("days_since_launch", TENS),
        ("date", [f"{date(2023, 1, 1) + timedelta(day):%Y%m%d}" for day in range(365)]),
        ("entry", TENS[:20]),
        ("entry", [*TENS, *TENS]),
        ("entry", [n * n for n in range(200)]),
        ("entry", [n / 4 for n in range(200)]),
    ],
)
def test_times_doses_and_measurements_are_features_with_no_warning(name, cells):
    assert chosen(name, cells) == ({name: "number", "other": "number"}, [])


@pytest.mark.parametrize("job", [{"asked": ["entry", "other"]}, {"types": {"entry": "number"}}])
def test_a_job_that_names_the_column_gets_no_warning(job):
    assert chosen("entry", TENS, **job) == ({"entry": "number", "other": "number"}, [])
