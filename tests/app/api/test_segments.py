"""Customer segments at default settings, and their numbers from one version to the next."""

import csv
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

INPUTS = Path(__file__).parents[2] / "inputs"
FEATURES = ["recency", "orders", "basket", "spend"]
OUTLIERS = [{"recency": 30 + i, "orders": 3, "basket": 5e4, "spend": 15e4} for i in range(5)]


@pytest.fixture(scope="module")
def customers():
    with (INPUTS / "segments.csv").open() as file:
        return [{name: float(row[name]) for name in FEATURES} for row in csv.DictReader(file)]


def clusters(api, job, rows):
    reply = api.predict(f"{job['model']}@{job['version']}", *rows)
    return np.array([prediction["cluster"] for prediction in reply["predictions"]])


@pytest.mark.parametrize("outliers", [[], OUTLIERS])
def test_the_groups_that_logarithms_show_are_found(sqlite_api, customers, outliers):
    logs = scale(np.log([[*row.values()] for row in customers]))
    groups = KMeans(4, n_init=5, random_state=0).fit_predict(logs)
    job = sqlite_api.train("kmeans", rows=customers + outliers)
    assert adjusted_rand_score(groups, clusters(sqlite_api, job, customers)) > 0.97
    assert [warning["code"] for warning in job["warnings"]] == ["outliers"] * bool(outliers)


def test_a_new_version_keeps_the_cluster_numbers(sqlite_api, customers):
    first = sqlite_api.train("kmeans", rows=customers, params={"k": 4})
    before = clusters(sqlite_api, first, customers)
    changes = [{}, {}, {"features": FEATURES[:3]}, {"params": {"k": 5}}]
    for seed, change in enumerate(changes, 1):
        rows = [row for i, row in enumerate(customers) if i % 10 != seed]
        body = {"model": first["model"], "rows": rows, "seed": seed, "params": {"k": 4}} | change
        after = clusters(sqlite_api, sqlite_api.train("kmeans", **body), customers)
        assert np.mean((after == before)[after < 4]) > 0.95


@pytest.mark.parametrize("body", [{}, {"params": {"k": 3}, "evaluation": {"method": "none"}}])
def test_rows_without_groups_always_warn(sqlite_api, body):
    noise = np.random.default_rng(0).normal(size=(300, 8)).tolist()
    job = sqlite_api.train(
        "kmeans", rows=[dict(zip("abcdefgh", row, strict=True)) for row in noise], **body
    )
    assert [warning["code"] for warning in job["warnings"]] == ["weak_clusters"]
