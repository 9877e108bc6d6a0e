import csv
import io
import json
import random
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from app.datasets.csv_output import csv_line, csv_lines
from app.datasets.description import Description
from app.datasets.storage.downloads import json_lines, write_parquet
from app.datasets.storage.parts import Part
from app.datasets.storage.scored import describe_scored, with_columns
from models.core.data.table import Categorical, Feature
from models.core.problems import Problem
from tests.app.datasets.reading import Dataset, column, decoded, read, read_rows

LONG = "n,half,word\n" + "".join(f"{n},{n / 2},w{n % 3}\n" for n in range(1000))


def parsed(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def test_a_table_holds_each_kind_in_the_order_of_the_features():
    dataset = read("n,day,c,t\n1,1970-01-02,a,x y\n,,,\n2,,,\n")
    kinds = {"t": "text", "day": "date", "c": "category", "n": "number"}
    table, _ = dataset.table([Feature(*pair) for pair in kinds.items()])
    np.testing.assert_array_equal(table.numbers, [[86400, 1], [np.nan, 2]])
    assert table.numbers.flags.c_contiguous
    assert (decoded(table.categories[0]), table.texts) == (["a", None], [["x y", None]])


def test_retyping_loses_nothing():
    assert decoded(column(["1.50", "1.5", "2"]).labels("x")) == ["1.50", 1.5, 2]
    assert column(["1.50", "2"]).table([Feature("x", "text")])[0].texts == [["1.50", "2"]]
    table, _ = column(["01234", "7"]).table([Feature("x", "number")])
    assert table.numbers.tolist() == [[1234], [7]]


def test_a_cell_that_does_not_fit():
    features = [Feature("x", "number")]
    few, many = column(["1"] * 20 + ["seven"]), column(["1", "seven"])
    table, (notice,) = few.table(features)
    assert np.isnan(table.numbers[20, 0])
    assert notice["loc"] == ["rows", 20, "x"]
    for dataset, strict in ((few, True), (many, False)):
        with pytest.raises(Problem, match="of 'x', 'seven' is not a number"):
            dataset.table(features, strict=strict)


def test_an_unknown_column_suggests_the_near_miss():
    with pytest.raises(Problem, match="Did you mean 'half'"):
        read(LONG).labels("halve")


def test_rows_and_tables_cross_parts(small_parts):
    dataset = read(LONG)
    assert [row["n"] for row in dataset.rows(90, 400)] == list(range(90, 490))
    assert dataset.rows(1000, 5) == []
    first, second, third = dataset.description.part_rows[:3]
    rows = range(first, first + second + third)
    table, _ = dataset.table([Feature("half", "number")], range(1, 3))
    assert table.numbers[:, 0].tolist() == [n / 2 for n in rows]
    assert decoded(dataset.labels("word", range(1, 3))) == [f"w{n % 3}" for n in rows]


def test_stray_cells_that_lie_together_are_judged_by_the_whole_column(small_parts):
    cells = [*(n / 7 for n in range(2000)), *["offline"] * 30]
    dataset = read("x,y\n" + "".join(f"{cell},a\n" for cell in cells))
    parts = range(len(dataset.description.part_rows))
    tables, notices = zip(
        *(dataset.table([Feature("x", "number")], parts[n : n + 1]) for n in parts), strict=True
    )
    assert sum(np.isnan(table.numbers).sum() for table in tables) == 30
    assert notices[-1][0]["code"] == "stray_values"
    with pytest.raises(Problem, match="'a' is not a number"):
        dataset.table([Feature("y", "number")], parts[-1:])


def test_a_description_survives_json():
    dataset = read("a;b;c\n1,5;NA;Yes\n2;DE;yes\n")
    again = Description.model_validate_json(dataset.description.model_dump_json())
    assert Dataset(again, dataset.parts).all_rows() == dataset.all_rows()


@pytest.mark.parametrize("labels", [["NA", "1"], [1, 2], [True, False]])
def test_scoring_keeps_the_input_and_adds_columns(labels, small_parts):
    dataset, parts = read(LONG), {}
    for index, rows in enumerate(dataset.description.part_rows):
        new = {
            "word": Categorical(np.arange(rows, dtype=np.int32) % 2, labels),
            "p": np.full(rows, 0.1),
        }
        parts[index] = with_columns(dataset.parts[index], new)
    scored = Dataset(describe_scored(dataset.description, parts.values()), parts)
    assert scored.names == ["n", "half", "word", "word_2", "p"]
    assert repr(scored.cells()[:2]) == repr(
        [[0, 0, "w0", labels[0], 0.1], [1, 0.5, "w1", labels[1], 0.1]]
    )
    assert [row[:3] for row in parsed(b"".join(scored.csv()))] == parsed(LONG.encode())


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        *((cell, "'" + cell) for cell in ["=1+1", "@SUM(A1)", "-2+3", "+cmd", " =1", "＝1"]),
        *((cell, "'" + cell) for cell in ["-5\n=1", "=1\n2", "-5\n"]),
        *((cell, cell) for cell in ["-5", "-1.5e-3", "+10", "-1,234.5", "a=b", "-"]),
    ],
)
def test_text_never_becomes_a_formula(cell, written):
    assert parsed(csv_line([cell]) + csv_lines([Categorical.of([cell])])) == [[written], [written]]
    stored = b"".join(read_rows([{"=x": cell, "y": 1}]).csv())
    assert parsed(stored) == [["'=x", "y"], [written, "1"]]


def test_a_download_has_the_cells_as_they_were_written(small_parts):
    chooser = random.Random(0)
    cells = ["", "7", "-1,50", "0,001", "a,b", 'say "hi"', "two\nlines", "好", "long " * 9 + "one"]
    rows = [["n", "a", "b"], *([str(n), *chooser.choices(cells, k=2)] for n in range(500))]
    csv.writer(file := io.StringIO(), delimiter=";").writerows(rows)
    dataset = read(file.getvalue(), header=True)
    assert "," in {Part(data).decimal for data in dataset.parts.values()}
    csv.writer(expected := io.StringIO()).writerows(rows)
    assert b"".join(dataset.csv()).decode() == expected.getvalue()


def test_the_api_can_use_the_light_modules_without_polars():
    modules = ", ".join(f"app.datasets.{n}" for n in ("description", "model_schema", "csv_output"))
    code = f"import sys, {modules}; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_columns_parquet_type_covers_all_its_parts(small_parts, tmp_path):
    rows = [{"n": n, "label": 1, "day": "2024-01-31", "late": None} for n in range(400)]
    rows.append({"n": 0.5, "label": "one", "day": "2024-01-31T10:00:00Z", "late": "x"})
    rows += [rows[-1] | {"label": "two"}] * 30
    dataset = read_rows(rows)
    assert len(dataset.parts) > 1
    write_parquet(dataset, tmp_path / "out")
    found = pl.read_parquet(tmp_path / "out")
    assert found.row(0) == (0, "1", datetime(2024, 1, 31, tzinfo=UTC), None)
    assert found.row(400) == (0.5, "one", datetime(2024, 1, 31, 10, tzinfo=UTC), "x")
    lines = b"".join(json_lines(dataset, index) for index in dataset.parts).splitlines()
    assert [*map(json.loads, lines)] == dataset.all_rows()


def test_numbers_are_written_in_full_and_whole_ones_without_a_point():
    numbers = np.array([[1.0, 0.1 + 0.2], [-20.0, 1e-300], [10.05, 1e300]])
    rows = parsed(csv_lines([np.arange(3, dtype=np.int32), *numbers.T]))
    assert [row[:2] for row in rows] == [["0", "1"], ["1", "-20"], ["2", "10.05"]]
    assert [float(row[2]) for row in rows] == numbers[:, 1].tolist()
