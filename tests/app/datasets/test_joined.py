"""Rows keep their values when they are added to a dataset of another dialect."""

import pytest

from app.datasets.ingest import ingest
from app.datasets.model_reading import ModelReading
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from app.datasets.storage import parts
from app.datasets.storage.joined import join
from app.datasets.storage.table import StoredTable
from models.core.data.table import Feature


@pytest.fixture
def stored(tmp_path):
    def store(text, **options):
        (path := tmp_path / "file").write_text(text)
        found = {}
        description = ingest(path, ReadOptions(**options), Limits(), found.__setitem__)
        return StoredTable(description, found.__getitem__)

    return store


def joined(base, added, kind, **reading):
    columns, found = [column.name for column in base.description.columns], {}
    schema = ModelSchema([Feature("x", kind)], None, columns, reading=ModelReading(**reading))
    return join(base, [added], schema, found.__setitem__, found.__getitem__), found


@pytest.mark.parametrize(
    ("base", "added", "kind", "reading", "expected"),
    [
        ("x;n\n1,5;1\n2,25;2", "x,n\n1.234,3\n1234,4", "number", {}, [1.5, 2.25, 1.234, 1234]),
        ("x,n\n1.5,1\n2.25,2", "x;n\n1.234,5;3\n-0,5;4", "number", {}, [1.5, 2.25, 1234.5, -0.5]),
        ("x,n\n10%,1\n5%,2", "x,n\n7%,3\n8,4", "number", {"percent_points": ["x"]}, [10, 5, 7, 8]),
        ("x,n\n1,1\n2,2", "x,n\n-200,3\n4,4", "number", {"missing": ["-200"]}, [1, 2, None, 4]),
        ("x,n\n1,1\n2,2", "x,n\nother,3\n2.0,4", "category", {}, [1, 2, "other", 2]),
        ("x,n\n007,1\n010,2", "x,n\n123,3\n7,4", "category", {}, ["007", "010", "123", "7"]),
        (
            "x,n\nyes,1\nno,2",
            '{"x": true}\n{"x": false}',
            "category",
            {"booleans": {"x": ("no", "yes")}},
            ["yes", "no", "yes", "no"],
        ),
        (
            "x,n\n31/01/24,1\n02/03/24,2",
            "x,n\n12/31/2024 10:30,3\n02/03/2024 00:00,4",
            "date",
            {},
            ["2024-01-31", "2024-03-02", "2024-12-31T10:30:00Z", "2024-02-03"],
        ),
        (
            "x;n\nit was very good;1\nit was not good;2",
            'x,n\n"a ""new"", long\nline",3\n,4',
            "text",
            {},
            ["it was very good", "it was not good", 'a "new", long\nline', None],
        ),
    ],
)
def test_values_survive(stored, base, added, kind, reading, expected):
    table, _ = joined(stored(base), stored(added), kind, **reading)
    assert [row["x"] for row in table.rows(0, 10)] == expected
    assert table.description.columns[0].missing == expected.count(None)


def test_only_the_added_parts_are_stored_and_the_profile_covers_all(stored, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 2000)
    base, added = (
        stored(
            "\n".join(f'{{"x": {n}.5, "kind": "k{n // 500}"}}' for n in range(start, start + 1000))
        )
        for start in (0, 1000)
    )
    table, written = joined(base, added, "number")
    assert len(written) == len(added.description.part_rows) > 1
    assert [row["x"] for row in table.rows(0, 2000)] == [n + 0.5 for n in range(2000)]
    x, kind = (column.profile for column in table.description.columns)
    assert (x.min, x.max, x.distinct, kind.distinct) == (0.5, 1999.5, 2000, 4)
