import csv
import io
import json

import numpy as np
import pytest

from tests.app.datasets.reading import decoded, read, refusal
from tests.shared_data import shared_file

# Rows, whether there is a header, and the first letter of each column's type.
TABLES = {
    "adult/adult.data": (32561, False, "ncncncccccnnncc"),
    "adult/adult.test": (16281, False, "ncncncccccnnncc"),
    "chinese-text/waimai_10k.csv": (11987, True, "nt"),
    "clustering/birch1.data.gz": (100000, False, "nn"),
    "clustering/s1.data.gz": (5000, False, "nn"),
    "covertype/train.csv": (15120, True, "i" + "n" * 55),
    "iris/iris.data": (150, False, "nnnnc"),
    "letter/letter-recognition.data": (20000, False, "c" + "n" * 16),
    "messy/AirQualityUCI.csv": (9357, True, "dc" + "n" * 13),
    "messy/Algerian_forest_fires_dataset_UPDATE.csv": (244, True, "cc" + "n" * 11 + "c"),
    "messy/Auto.csv": (397, True, "n" * 8 + "t"),
    "messy/FY09_EDU_Recipients_by_State.csv": (52, True, "ciinnnnnn"),
    "messy/bikes.csv": (310, True, "dncnnnnnnc"),
    "messy/ecoli.data": (336, False, "innnnnnnc"),
    "messy/penguins_raw.csv": (344, True, "ccccccccdnnnncnnt"),
    "messy/spam.csv": (5572, True, "ctttt"),
    "messy/utf16_ex.txt": (43, True, "cccdttctttt"),
    "mlia/datingTestSet.txt": (1000, False, "nnnc"),
    "mlia/datingTestSet2.txt": (1000, False, "nnnn"),
    "mlia/email.zip": (50, True, "ct"),
    "mlia/lenses.txt": (24, False, "ccccc"),
    "mlia/testSet.txt": (80, False, "nn"),
    "mlia/testSet2.txt": (60, False, "nn"),
    "mnist/mnist_5k.csv.gz": (5000, False, "n" * 785),
    "mushroom/agaricus-lepiota.data": (8124, False, "c" * 23),
    "sms/SMSSpamCollection": (5574, False, "ct"),
    "titanic/test.csv": (418, True, "intcnnncncc"),
    "titanic/train.csv": (891, True, "inntcnnncncc"),
    "watermelon/watermelon2_0_Ch.txt": (17, True, "iccccccc"),
    "watermelon/watermelon2_0a_Ch.txt": (17, True, "iccccccc"),
    "watermelon/watermelon3_0_Ch.csv": (17, True, "iccccccnnc"),
    "watermelon/watermelon3_0_gbk.csv": (17, True, "iccccccnnc"),
    "weka/ReutersGrain-test.arff": (604, True, "tc"),
    "weka/ReutersGrain-train.arff": (1554, True, "tc"),
    "weka/contact-lenses.arff": (24, True, "ccccc"),
    "weka/credit-g.arff": (1000, True, "cnccnccnccncnccncnccc"),
    "weka/diabetes.arff": (768, True, "n" * 8 + "c"),
    "weka/soybean.arff": (683, True, "c" * 36),
    "weka/vote.arff": (435, True, "c" * 17),
    "weka/weather.nominal.arff": (14, True, "ccccc"),
    "wine-quality/winequality-red.csv": (1599, True, "n" * 12),
    "xlsx/Raisin_Dataset.xlsx": (900, True, "n" * 7 + "c"),
}
SPECTRUM = (
    "comma_in_quotes empty empty_crlf escaped_quotes json newlines newlines_crlf "
    "quotes_and_newlines simple simple_crlf utf8"
)


@pytest.mark.parametrize("name", TABLES)
def test_each_table_reads_with_no_options(name):
    dataset = read(shared_file(name))
    columns = dataset.description.columns
    types = "".join(column.type[0] for column in columns)
    assert (dataset.description.row_count, dataset.reading.header, types) == TABLES[name]
    table, notices = dataset.table([column.feature for column in columns])
    missing = [column.missing for column in columns if column.feature.is_numeric]
    assert np.isnan(table.numbers).sum(axis=0).tolist() == missing
    missing = [column.missing for column in columns if column.used_as == "category"]
    assert [(coded.codes < 0).sum() for coded in table.categories] == missing
    assert not notices


@pytest.mark.parametrize("name", SPECTRUM.split())
def test_cells_match_the_csv_spectrum(name):
    text = b"".join(read(shared_file(f"csv-spectrum/csvs/{name}.csv")).csv()).decode()
    expected = json.loads(shared_file(f"csv-spectrum/json/{name}.json").read_bytes())
    assert list(csv.DictReader(io.StringIO(text, newline=""))) == expected


@pytest.mark.parametrize(("folder", "rows"), [("trainingDigits", 1934), ("testDigits", 946)])
def test_handwritten_digits(folder, rows):
    dataset = read(shared_file("mlia/digits.zip"), folder=folder)
    assert dataset.description.row_count == rows
    assert dataset.names == ["label", *(f"pixel_{n}" for n in range(1, 1025))]
    assert sorted(dataset.labels("label").values) == list(range(10))


def test_emails_in_two_encodings():
    dataset = read(shared_file("mlia/email.zip"))
    assert decoded(dataset.labels("label")) == ["ham"] * 25 + ["spam"] * 25
    assert len(set(dataset.values("text")[25:])) == 16
    assert {c for text in dataset.values("text") for c in text if not c.isascii()} <= set("’–—®")


def test_bare_quotes_stay_in_messages():
    path = shared_file("sms/SMSSpamCollection")
    lines = path.read_bytes().decode().rstrip("\n").split("\n")
    assert read(path).values("column_2") == [line.split("\t")[1].strip() for line in lines]


def test_a_number_marks_missing_cells_however_it_is_written():
    dataset = read(shared_file("messy/AirQualityUCI.csv"), missing=["-200"])
    assert all(c.profile.min > -200 for c in dataset.description.columns if c.type == "number")
    assert dataset.description.column("T").missing == 366
    assert dataset.description.column("Date").profile.max == "2005-04-04"


def test_titles_and_a_repeated_header_are_reported():
    dataset = read(shared_file("messy/Algerian_forest_fires_dataset_UPDATE.csv"))
    assert sorted(dataset.labels("Classes").values) == ["fire", "not fire"]
    assert "lines 126, 127" in dataset.warnings["skipped_notes"]


def test_thousands_and_codes():
    row = read(shared_file("messy/FY09_EDU_Recipients_by_State.csv")).cells()[0]
    assert row[2:4] == ["01", 6718]


def test_legacy_encodings():
    assert "Côte-Sainte-Catherine" in read(shared_file("messy/bikes.csv")).names
    assert "Hugo Chávez" in read(shared_file("messy/utf16_ex.txt")).cells()[0]
    gbk, utf8 = (read(shared_file(f"watermelon/watermelon3_0_{n}.csv")) for n in ("gbk", "Ch"))
    assert gbk.all_rows()[1:] == utf8.all_rows()[1:]


def test_a_header_of_several_rows_is_refused_with_options_that_work():
    path = shared_file("messy/tabela202.csv")
    assert "skip_rows=2 and header_rows=3" in refusal(path).message
    dataset = read(path, skip_rows=2, header_rows=3)
    assert list(dataset.types.values())[-2:] == ["number", "number"]
    assert dataset.cells()[-1][2] == "Urbana"
