"""Exports of models that jobs trained, beside the service's own answers."""

import csv
import io
import math
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest

from tests.algorithms import EXPORTED, quick_params
from tests.app.fruit import problem, train_fruit
from tests.harness.engines import (
    DIALECTS,
    ENGINES,
    assert_same_answers,
    onnx_columns,
    run_onnx,
    run_sql,
)

SQL_TYPES = {"age": "INTEGER", "paid": "BOOLEAN", "member": "BOOLEAN", "zone": "FLOAT8"}
SQL_TYPES |= {"town": "TEXT", "day": "DATE"}
AWKWARD = ["it's", 'say "no"', "back\\slash\\", "'); DROP TABLE x; --", "two\r\nlines", "%s ? $1 é"]


def customers(row_count, seed):
    """Columns in which -200 and `unknown` mark a gap, and a number that depends on them all."""
    random = np.random.default_rng(seed)
    age, day = random.integers(18, 80, row_count), random.integers(0, 900, row_count)
    paid, member, zone, town = (random.integers(0, count, row_count) for count in (2, 2, 4, 3))
    signal = age / 20 + paid + member + zone % 2 + town + (day % 7 < 2)
    return {
        "age": np.where(random.random(row_count) < 0.1, -200, age).tolist(),
        "paid": paid.tolist(),
        "member": np.array(["no", "yes"])[member].tolist(),
        "zone": zone.tolist(),
        "town": np.array(["Ely", "Rye", "unknown"])[town].tolist(),
        "day": [str(date(2021, 1, 1) + timedelta(days)) for days in day.tolist()],
    }, signal + random.normal(0, 0.3, row_count)


def as_rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def served(api, model, columns):
    """The service's answers, as a scoring job's columns."""
    rows = []
    for answer in api.predict(model, *as_rows(columns))["predictions"]:
        first, second = answer.values()
        rows.append([first, *(second.values() if isinstance(second, dict) else [second])])
    return [list(column) for column in zip(*rows, strict=True)]


def export(api, model, **options):
    return api.get(f"/v1/models/{model}/export", params=options)


def tree_of(api, columns, target, **body):
    """A tree that learns all its rows by heart."""
    params = {"pruning": "none", "min_rows_leaf": 1, "shrinkage": 0}
    return api.train(
        "decision-tree", rows=as_rows(columns) * 6, target=target, params=params, **body
    )["model"]


@pytest.fixture(scope="module")
def dataset(sqlite_api):
    columns, signal = customers(300, 0)
    columns |= {"amount": signal.tolist(), "churns": (signal > 6).tolist()}
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return sqlite_api.upload(text.getvalue(), missing=["-200", "unknown"])["id"]


@pytest.fixture(scope="module", params=EXPORTED, ids="-".join)
def model(request, sqlite_api, dataset):
    algorithm, task = request.param
    body = {
        "classification": {"target": "churns", "costs": {"true": 3}},
        "regression": {"target": "amount", "coverage": 0.8},
        "clustering": {},
    }[task]
    body |= {"dataset": dataset, "features": [*SQL_TYPES], "types": {"zone": "category"}}
    return sqlite_api.train(algorithm, params=quick_params(algorithm), **body)["model"]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_export_reads_and_answers_as_the_service_does(request, sqlite_api, model, engine):
    columns = customers(60, 1)[0]
    columns["paid"] = [*map(bool, columns["paid"])]
    columns["member"] = [cell == "yes" for cell in columns["member"]]
    columns["zone"] = [*map(float, columns["zone"])]
    columns["town"][10], columns["zone"][11] = "Hull", 9.5
    for row, cells in enumerate(columns.values()):
        cells[row] = None
    expected = served(sqlite_api, model, columns)
    if engine == "onnx":
        columns["day"] = [
            day and datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
            for day in columns["day"]
        ]
        found = onnx_columns(run_onnx(export(sqlite_api, model, format="onnx").content, columns)[0])
    else:
        sql = export(sqlite_api, model, format="sql", dialect=engine, table="input").text
        found = run_sql(request, engine, sql, columns, SQL_TYPES)[1][len(columns) :]
    assert_same_answers(found, expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_names_and_values_stay_text(request, sqlite_api, engine):
    labels = [*AWKWARD, "Yes", "yes", "é" * 40 + "a", "é" * 40 + "b"]
    name, table = "a \"b\" 'c' \\ -- ;", 'step_1"; DROP TABLE x; --'
    columns = {name: labels[1:] + labels[:1], "prediction": [1] * 10, "v1": [2] * 10}
    model = tree_of(
        sqlite_api,
        columns | {"y": labels},
        "y",
        features=[*columns],
        types={name: "category", "y": "category"},
    )
    expected = served(sqlite_api, model, columns)
    assert expected[0] == labels
    if engine == "onnx":
        outputs, metadata = run_onnx(export(sqlite_api, model, format="onnx").content, columns)
        assert [*outputs] == ["prediction_2", "probabilities"]
        assert metadata == {"probabilities": sorted(labels)}
        found = onnx_columns(outputs)
    else:
        sql = export(sqlite_api, model, dialect=engine, table=table).text
        types = {name: "TEXT", "prediction": "INTEGER", "v1": "INTEGER"}
        names, found = run_sql(request, engine, sql, columns, types, table)
        assert names[:4] == [*columns, "prediction_2"]
        assert len(set(names)) == len(names)
        assert "probability_yes" + "_2" * (engine != "postgres") in names
        found = found[len(columns) :]
    assert_same_answers(found, expected)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_nul_in_a_category_does_not_cut_it_short(request, sqlite_api, dialect):
    columns = {"x": ["a\0b", "a", "c"]}
    model = tree_of(sqlite_api, columns | {"y": ["p", "q", "r"]}, "y")
    if dialect == "postgres":  # Its text cannot hold one.
        columns["x"].pop(0)
    sql = export(sqlite_api, model, dialect=dialect).text
    found = run_sql(request, dialect, sql, columns, {"x": "TEXT"})[1]
    assert_same_answers(found[1:], served(sqlite_api, model, columns))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_columns_are_read_as_numbers_and_dates(request, sqlite_api, dialect):
    zone, start = timezone(timedelta(hours=-7)), datetime(2024, 1, 1, tzinfo=UTC)
    times = [start + timedelta(hours=5 * step) for step in range(12)]
    rows = [{"x": step, "at": time.isoformat()} for step, time in enumerate(times)]
    model = sqlite_api.train("kmeans", rows=rows, features=["x", "at"], params={"k": 2})["model"]
    columns = {
        "x": ["3", " 4.5", "", "NA", "1e1"],
        "at": [
            "2024-01-02",
            "2024-01-02 03:04:05.5",
            times[3].astimezone(zone).isoformat(),
            "",
            "?",
        ],
    }
    plain = {"x": [3, 4.5, None, None, 10], "at": [*columns["at"][:3], None, None]}
    sql = export(sqlite_api, model, dialect=dialect).text
    found = run_sql(request, dialect, sql, columns, {"x": "TEXT", "at": "TEXT"})[1]
    assert_same_answers(found[2:], served(sqlite_api, model, plain))
    numbers = plain | {"x": [math.nan, math.inf, -math.inf, None, 10]}
    found = run_sql(request, dialect, sql, numbers, {"x": "FLOAT8", "at": "TEXT"})[1]
    assert_same_answers(found[2:], served(sqlite_api, model, plain | {"x": [None] * 4 + [10]}))


def test_names_that_an_engine_cannot_tell_apart_are_refused(sqlite_api):
    model = tree_of(sqlite_api, {"size": [1, 2], "Size": [4, 3], "y": ["p", "q"]}, "y")
    for dialect in ("sqlite", "duckdb"):
        refusal = problem(export(sqlite_api, model, dialect=dialect), 422, "cannot_export")
        assert "'size' and 'Size'" in refusal["detail"]
    assert export(sqlite_api, model, dialect="postgres").is_success


def test_the_route_answers_inert_text_and_refuses_what_it_cannot_do(sqlite_api):
    model = train_fruit(sqlite_api)["model"]
    reply = export(sqlite_api, model, table="fruit", schema="main")
    assert 'FROM "main"."fruit" AS t' in reply.text
    assert reply.headers["content-type"] == "text/plain; charset=utf-8"
    assert reply.headers["x-content-type-options"] == "nosniff"
    for options in ({"format": "pmml"}, {"dialect": "x"}, {"table": ""}):
        problem(export(sqlite_api, model, **options), 422, "invalid_request")
    problem(export(sqlite_api, model, format="onnx", table="x"), 422, "invalid_request")
    problem(export(sqlite_api, model, table="a\0b"), 422)
    knn = train_fruit(sqlite_api, "knn")["model"]
    assert "knn" in problem(export(sqlite_api, knn, format="onnx"), 422, "cannot_export")["detail"]
