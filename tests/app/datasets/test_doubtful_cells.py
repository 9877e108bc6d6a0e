"""Columns that typing could misread: each gets its right type, or a warning that says why not."""

import polars as pl
import pytest

from app.datasets.inference.dates import guess_century
from models.core.data.table import Feature
from tests.app.datasets.reading import Dataset, column, decoded
from tests.app.datasets.test_prediction import for_model

BIRTHS = [f"3/15/{year}" for year in range(50, 95, 4)]


def test_births_are_in_the_past():
    dataset = column(BIRTHS)
    assert dataset.values("x") == [f"{year}-03-15" for year in range(1950, 1995, 4)]
    assert "1950 to 1994" in dataset.warnings["two_digit_years"]


@pytest.mark.parametrize(
    "years",
    [range(1930, 2006), range(1928, 2028), range(2020, 2046), [1945], [2031], [1940, 1995], [2024]],
)
def test_two_digit_years_stay_together_and_near_the_present(years):
    century = guess_century(pl.Series([f"15-Mar-{year % 100:02}" for year in years]), 2027)
    assert century.years == (min(years), max(years))


def test_a_dataset_stored_with_no_century_keeps_its_dates():
    dataset = column(["3/15/69", "3/15/70"])
    dataset.description.column("x").rules.last_year = None
    assert Dataset(dataset.description, dataset.parts).values("x") == ["2069-03-15", "1970-03-15"]


def test_infinities_are_reported_and_missing():
    dataset = column(["inf", "-Infinity", "inf", "0.5", "1.5"])
    assert (dataset.types["x"], dataset.values("x")) == ("number", [None] * 3 + [0.5, 1.5])
    assert "3 of the cells" in dataset.warnings["infinite_values"]
    assert dataset.table([Feature("x", "number")])[1] == []
    assert column(["inf", "sup"]).values("x") == ["inf", "sup"]
    table, notices = for_model("age,zip\ninf,1\n")
    assert (str(table.numbers[0, 0]), notices[0]["code"]) == ("nan", "infinite_values")


@pytest.mark.parametrize(
    ("cells", "code", "words"),
    [
        (["$56.7M", "$18.3M", "$537K"], "numbers_with_units", "'$18.3M'"),
        (["USD 5", "USD 7.5", "USD 9", "free"], "numbers_with_units", "'USD 5'"),
        (["2021-05-06 14:00:00 EDT", "2021-12-07 09:30:00 EST"], "unread_dates", "EDT"),
        (["Thu, 06 May 2021 14:00:00 GMT"], "unread_dates", "weekday"),
        (["Thu May  6 14:00:00 2021"], "unread_dates", "weekday"),
        ([f"2024-01-{n}" for n in range(10, 28)] + ["soon", "never"], "mostly_dates", "'soon'"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "mostly_dates", "'01/15/2024'"),
        (["1", "2", "3", "low", "high"], "mostly_numbers", "'low'"),
    ],
)
def test_a_type_that_most_cells_nearly_have_is_named(cells, code, words):
    dataset = column(cells)
    assert (dataset.values("x"), list(dataset.warnings)) == (cells, [code])
    assert words in dataset.warnings[code]


@pytest.mark.parametrize(
    "pair",
    [["1.1", "1.10"], ["10E1", "1E2"], ["1,1", "1,10"], ["9007199254740992", "9007199254740993"]],
)
@pytest.mark.parametrize("before", [1, 30_000])
def test_codes_that_are_one_number_are_reported_and_stay_apart_as_categories(pair, before):
    dataset = column(["2"] * before + pair * (before // 100 + 1))
    assert f"'{pair[0]}' and '{pair[1]}'" in dataset.warnings["values_merged"]
    assert len({*decoded(dataset.labels("x"))[-2:]}) == 2


@pytest.mark.parametrize(
    "cells",
    [
        ["7", "7.0", "7.00", "+7", " 7"],
        ["1,000", "1000", "1e3", "1,000.5"],
        ["$10", "10", "$10.00"],
        ["0", "-0.0", "0.00"],
        ["10.10.10.10", "10.10.10.11", "10.10.12.10"],
        ["1st", "2nd", "3rd"],
        ["A1", "B22", "C3"],
        ["0280-XJGEX", "7590-VHVEG", "5575-GNVDE"],
        ["18.00.00", "19.00.00", "20.00.00"],
        ["18-29", "30-44", "45-60"],
    ],
)
def test_ordinary_columns_get_no_warning(cells):
    assert column(cells).warnings == {}


def test_mixed_currencies_are_reported():
    assert "'$', '¥', '€'" in column(["$10", "€10", "¥12"]).warnings["mixed_currencies"]


def test_na_among_regions_is_a_region_and_among_other_codes_is_reported():
    assert column(["NA", "EU", "APAC"]).values("x") == ["NA", "EU", "APAC"]
    dataset = column(["NA", "YES", "NO"])
    assert dataset.values("x") == [None, "YES", "NO"]
    assert "default_missing=false" in dataset.warnings["ambiguous_missing"]
