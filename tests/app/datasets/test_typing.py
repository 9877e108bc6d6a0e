import random

import numpy as np
import pytest

from app.datasets.inference.table_types import TypeInference
from tests.app.datasets.reading import column, decoded, read, read_rows


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "3"], [1, None, 3]),
        (["1.50", "2e3", "-.5", "+4", "7.0"], [1.5, 2000, -0.5, 4, 7]),
        (["1,234.5", "12", "1,00,000"], [1234.5, 12, 100000]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1\u00a0234,5", "2"], [1234.5, 2]),
        (["$1,200.50", "-$3", "(4.5)", "−6", "７", "12%"], [1200.5, -3, -4.5, -6, 7, 0.12]),
        (["1", "?", "NA", "-", "#DIV/0!", "NaN"], [1, None, None, None, None, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers(cells, values):
    dataset = column(cells)
    assert (dataset.types["x"], dataset.values("x")) == ("number", values)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "10115", "75001"],
        ["+4930123456", "+3312345678"],
        ["NA", "DE", "FR"],
        ["None", "Some", "None"],
        ["a", "A", "a"],
        ["Aa", "AA", "aa"],
        ["1", "2", "3+"],
        ["1.2.3", "1.2.10"],
        ["1,2,3", "4,5,6"],
        ["2024-13-45", "2024-02-30"],
    ],
)
def test_categories_keep_their_text(cells):
    dataset = column(cells)
    assert (dataset.types["x"], dataset.values("x")) == ("category", cells)


def test_missing_markers_can_be_added_and_turned_off():
    cells = ["NA", "red", "unknown"]
    assert column(cells).values("x") == [None, "red", "unknown"]
    assert column(cells, missing=["unknown"]).values("x") == [None, "red", None]
    assert column(cells, default_missing=False).values("x") == cells
    assert column(["1", "NA"], default_missing=False).values("x") == ["1", "NA"]


def test_an_ambiguous_number_is_reported_and_can_be_settled():
    assert column(["1,234", "5"]).values("x") == [1234, 5]
    assert "decimal=," in column(["1,234", "5"]).warnings["ambiguous_numbers"]
    settled = column(["1,234", "5"], decimal=",")
    assert (settled.values("x"), settled.warnings) == ([1.234, 5], {})


def test_other_columns_settle_an_ambiguous_number():
    assert read("a;b\n1.234;0,5\n987;2,25\n").cells() == [[1234, 0.5], [987, 2.25]]
    assert read("a;b\n1.234;0.5\n987;2.25\n").cells() == [[1.234, 0.5], [987, 2.25]]
    assert read("a;b\n1.5;0,5\n987;2,25\n").cells() == [[1.5, 0.5], [987, 2.25]]


def test_decimal_commas_that_start_late(small_parts):
    dataset = read("a\tb\n" + "1\t2\n" * 100 + "1,5\t2\n" * 900)
    assert dataset.values("a") == [1] * 100 + [1.5] * 900
    assert dataset.table([dataset.description.columns[0].feature])[0].numbers.sum() == 1450


@pytest.mark.parametrize(
    ("numbers", "words", "kind"),
    [(9, 1, "number"), (8, 1, "category"), (98, 2, "number"), (97, 3, "category")],
)
def test_the_allowance_for_stray_words(numbers, words, kind):
    dataset = column(["5"] * numbers + ["oops"] * words)
    assert dataset.types["x"] == kind
    code = "stray_values" if kind == "number" else "mostly_numbers"
    assert f"'oops' in line {numbers + 2}" in dataset.warnings[code]


def test_infinity_is_a_stray_word():
    assert column(["1"] * 99 + ["inf", "1e999"]).values("x")[-2:] == [None, None]


def test_numbers_with_units_are_pointed_out():
    assert "'1 kg'" in column([f"{n} kg" for n in range(1, 9)]).warnings["numbers_with_units"]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2024-01-31", "2024-01-31"),
        ("1/31/24", "2024-01-31"),
        ("31-Jan-24", "2024-01-31"),
        ("January 31, 2024", "2024-01-31"),
        ("2024年1月31日", "2024-01-31"),
        ("31.01.2024 14:05", "2024-01-31T14:05:00Z"),
        ("1/31/2024 2:05:09 PM", "2024-01-31T14:05:09Z"),
        ("2024-01-31T14:05:00.25+05:30", "2024-01-31T08:35:00.250000Z"),
        ("2024-01-31 14:05:00 UTC", "2024-01-31T14:05:00Z"),
    ],
)
def test_dates(cell, value):
    dataset = column([cell, "1969-12-31"])
    assert (dataset.values("x"), dataset.warnings) == ([value, "1969-12-31"], {})


def test_fractions_of_a_second_may_differ_in_length():
    fractions = [".125", ".5", "", ".000125", ".250000000"]
    dataset = column([f"2024-01-31 14:05:09{fraction}" for fraction in fractions])
    endings = [".125000Z", ".500000Z", "Z", ".000125Z", ".250000Z"]
    assert dataset.values("x") == [f"2024-01-31T14:05:09{ending}" for ending in endings]


def test_ambiguous_dates_are_reported_and_can_be_settled():
    cells = ["01/02/2024", "03/04/2024"]
    assert "date_order" in column(cells).warnings["ambiguous_dates"]
    assert column(cells, date_order="day_first").values("x")[0] == "2024-02-01"
    assert column(cells, date_order="month_first").values("x")[0] == "2024-01-02"


def test_one_late_date_settles_the_order(small_parts):
    dataset = column(["01/02/2024"] * 500 + ["13/02/2024"])
    assert (dataset.values("x")[0], dataset.warnings) == ("2024-02-01", {})


def test_spellings_merge_into_the_commonest():
    cells = ["Yes", "yes", "Yes", "ＹＥＳ", "no", "NO ", "no"]
    dataset = column(cells)
    assert dataset.values("x") == ["Yes"] * 4 + ["no"] * 3
    assert "'yes' as 'Yes'" in dataset.warnings["spellings_merged"]
    top = dataset.description.column("x").profile.top
    assert [(entry.value, entry.count) for entry in top] == [("Yes", 4), ("no", 3)]
    assert len(set(column(cells, merge_spellings=False).values("x"))) == 5


@pytest.mark.parametrize(
    ("cells", "kind", "used_as"),
    [
        (range(5, 15), "id", "number"),
        ([3, 1, 2, 9, 8, 7, 4, 5, 6, 0], "id", "number"),
        (range(9), "number", "number"),
        (range(0, 20, 2), "number", "number"),
        ([1, 1, *range(3, 11)], "number", "number"),
        ([f"A-{n * 7}" for n in range(10)], "id", "category"),
        ([f"{n:03}" for n in range(10)], "id", "category"),
        ([f"名{n}" for n in range(10)], "category", "category"),
        (["win money now", "see you at lunch"], "text", "text"),
        (["win money now", "claim your prize", "see you later", "how are you"] * 9, "text", "text"),
        (["New York", "Los Angeles", "San Jose"], "category", "category"),
        (["very high", "very low"], "category", "category"),
        (["送餐很快味道很好", "等了两个小时才送到", "非常难吃再也不点了"], "text", "text"),
    ],
)
def test_ids_and_texts(cells, kind, used_as):
    info = column(cells).description.column("x")
    assert (info.type, info.used_as) == (kind, used_as)


def test_a_profile_of_numbers():
    profile = column([*range(0, 202, 2), 100, 100, ""]).description.column("x").profile
    assert (profile.min, profile.max, profile.distinct, profile.whole) == (0, 200, 101, True)
    assert profile.quantiles["50"] == 100


def test_a_long_column_is_profiled_from_a_fair_sample():
    rng = np.random.default_rng(0)
    lines = (f"{x},{n % 2},k{n}\n" for n, x in enumerate(rng.random(60_000)))
    measure, rhythm, code = read("a,b,c\n" + "".join(lines)).description.columns
    assert measure.profile.distinct == 60_000
    assert measure.profile.quantiles["25"] == pytest.approx(0.25, abs=0.02)
    assert (rhythm.profile.distinct, code.profile.distinct, code.type) == (2, 60_000, "id")


@pytest.mark.parametrize("late", ["word", "01234", "2024-01-31", "NA", "inf"])
@pytest.mark.parametrize("count", [3, 300])
def test_a_type_does_not_depend_on_where_the_parts_end(late, count, request):
    rng = random.Random(0)
    cells = [str(rng.randrange(10, 15)) for _ in range(900)] + [late] * count
    whole = column(cells)
    request.getfixturevalue("small_parts")
    for parted in (column(cells), column(cells[::-1])):
        assert len(parted.parts) > 1
        assert parted.description.columns == whole.description.columns
    assert column(cells).description.warnings == whole.description.warnings


@pytest.mark.parametrize("labels", [[1, 2], ["1", "2"], [True, False], [1.5, "a"], ["+10", "-10"]])
def test_json_labels_keep_their_types(labels):
    found = decoded(read_rows([{"y": label} for label in labels]).labels("y"))
    assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]


def test_inline_rows_are_taken_as_they_are():
    rows = [["NA", "?"], ["Asia", 1], ["ASIA", 2], [None, 3]]
    assert read_rows(rows).cells() == [["NA", None], *rows[1:]]
    assert read_rows([["a", "b"], ["c", 1]]).description.row_count == 2


def test_json_numbers_may_be_strings():
    dataset = read_rows([[7, "+10"], [7.0, "-10"], ["7", "+10"]])
    assert dataset.types == {"column_1": "number", "column_2": "category"}
    assert dataset.values("column_1") == [7, 7, 7]


def test_whole_labels_from_a_file_are_integers():
    labels = column(["1", "1.0", "2.000000e+00", ""]).labels("x")
    assert (decoded(labels), labels.values) == ([1, 1, 2, None], [1, 2])


def test_float_labels_keep_their_type_however_small():
    labels = [1e-5, 1.5e-7, 0.25, 1.5e22]
    assert decoded(read_rows([{"y": label} for label in labels]).labels("y")) == labels


def test_a_column_of_ids_does_not_make_the_file_be_read_twice(monkeypatch):
    passes, add = [], TypeInference.add
    monkeypatch.setattr(TypeInference, "add", lambda self, block: passes.append(add(self, block)))
    dataset = read("id,size\n" + "".join(f"{n},{n % 7}.5\n" for n in range(1, 50)))
    assert (dataset.types, len(passes)) == ({"id": "id", "size": "number"}, 1)
