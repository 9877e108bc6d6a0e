"""Runs exports in the engines that they are for."""

import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import psycopg
import pytest

DIALECTS = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow), "duckdb"]
ENGINES = [*DIALECTS, "onnx"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def connect(request, dialect):
    if dialect == "postgres":
        url = request.getfixturevalue("postgres").new_database()
        return psycopg.connect(url, autocommit=True, cursor_factory=psycopg.RawCursor)
    return sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()


def run_sql(request, dialect, sql, columns, types, table="input"):
    """Puts {name: cells} in a table whose columns have these SQL types, and runs the statement.

    Returns the result's names, and its columns, with the rows in the order that they were given.
    """
    declared = ", ".join(f"{quoted(name)} {types[name]}" for name in columns)
    marks = [f"${at + 1}" if dialect == "postgres" else "?" for at in range(len(columns) + 1)]
    rows = [(at, *row) for at, row in enumerate(zip(*columns.values(), strict=True))]
    with closing(connect(request, dialect)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"CREATE TABLE {quoted(table)} (place INTEGER, {declared})")
        cursor.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join(marks)})", rows)
        found = sorted(cursor.execute(sql).fetchall(), key=lambda row: row[0])
        names = [column[0] for column in cursor.description]
    assert [row[0] for row in found] == list(range(len(rows)))
    return names[1:], [list(column) for column in zip(*found, strict=True)][1:]


def run_onnx(file, columns):
    """Returns the outputs by name, and the file's metadata."""
    onnx.checker.check_model(file, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feeds = onnxruntime.InferenceSession(file, options), {}
    for given in session.get_inputs():
        cells = columns[given.name]
        if given.type == "tensor(string)":
            feeds[given.name] = np.array([["" if c is None else str(c)] for c in cells], object)
        else:
            feeds[given.name] = np.array(cells, float)[:, None]
    names = [output.name for output in session.get_outputs()]
    metadata = session.get_modelmeta().custom_metadata_map
    outputs = dict(zip(names, session.run(None, feeds), strict=True))
    return outputs, {key: json.loads(value) for key, value in metadata.items()}


def onnx_columns(outputs):
    """The outputs as a scoring job's columns."""
    first, second = outputs.values()
    return [first.tolist(), *second.reshape(len(first), -1).T.tolist()]


def assert_same_answers(found, expected):
    """Each is a list of columns: labels, clusters or numbers, then numbers."""
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        if isinstance(theirs[0], float):
            np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-6)
        else:
            assert ours == theirs
