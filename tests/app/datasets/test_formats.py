import gzip
import io
import json

import openpyxl
import polars as pl
import pydantic
import pytest

from app.datasets.options import ReadOptions
from app.datasets.readers.sheet_span import xlsx_span
from models.core.problems import Problem, TooLarge
from tests.app.datasets.reading import read, read_rows, refusal, zipped
from tests.app.datasets.workbooks import ods, xls, xlsb


def workbook(**sheets):
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for place, value in cells.items():
            sheet[place] = value
    book.save(output)
    return output.getvalue()


def parquet(**columns):
    output = io.BytesIO()
    pl.DataFrame(columns).write_parquet(output)
    return output.getvalue()


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Müller", "cp1252"), ("北京", "gbk"), ("東京", "cp932"), ("Москва", "cp1251")],
)
def test_one_word_far_down_shows_the_encoding(word, encoding):
    text = "n,city\n" + "1,plain\n" * 50_000 + f"2,{word}\n"
    assert read(text.encode(encoding)).rows(50_000, 1) == [{"n": 2, "city": word}]


@pytest.mark.parametrize("words", [["Café", "naïve"], ["€5", "£6"]])
def test_a_few_western_words_are_windows_1252(words):
    text = f"n,x\n1,{words[0]}\n2,{words[1]}\n"
    assert read(text.encode("cp1252")).cells() == read(text).cells()


def test_the_encoding_can_be_given():
    data = "n,city\n1,Αθήνα\n".encode("iso-8859-7")
    assert read(data, encoding="iso-8859-7").cells() == [[1, "Αθήνα"]]
    assert refusal(data, encoding="utf-8").code == "wrong_encoding"


@pytest.mark.parametrize("option", [{"encoding": "rot13"}, {"delimiter": "ab"}, {"heading": 1}])
def test_bad_options(option):
    with pytest.raises(pydantic.ValidationError):
        ReadOptions(**option)


@pytest.mark.parametrize(
    "value",
    [
        {"data": [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}], "total": 2},
        {"rows": [{"b": "x", "a": 1}, {"a": 2, "b": "y"}], "total": 2},
        {"columns": ["a", "b"], "index": [0, 1], "data": [[1, "x"], [2, "y"]]},
        {"rows": [[1, "x"], [2, "y"]], "columns": ["a", "b"]},
        {"rows": 2, "data": [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]},
        {"a": [1, 2], "b": ["x", "y"]},
        {"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": "y"}},
        {"0": {"a": 1, "b": "x"}, "1": {"a": 2, "b": "y"}},
        [["a", "b"], [1, "x"], [2, "y"]],
    ],
)
def test_shapes_of_json(value):
    assert read(json.dumps(value)).all_rows() == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


def test_nested_json_and_late_keys(small_parts):
    dataset = read_rows([{"a": {"b": 1}}] * 300 + [{"a": {"b": 2}, "tags": ["x"]}])
    assert dataset.all_rows()[::300] == [{"a.b": 1, "tags": None}, {"a.b": 2, "tags": '["x"]'}]
    assert "300" in dataset.warnings["absent_key"]


def test_a_key_that_first_comes_late_in_a_part_stays_in_its_row():
    dataset = read_rows([{"a": n} | ({"b": True} if n == 1234 else {}) for n in range(2000)])
    assert dataset.values("a") == list(range(2000))
    assert dataset.values("b") == [None] * 1234 + [True] + [None] * 765


def test_a_json_row_of_nulls_is_a_row():
    assert read_rows([{"x": 1}, {"x": None}, {"x": 3}]).values("x") == [1, None, 3]


@pytest.mark.parametrize("rows", [[[1, 2], [3]], [{"a": 1}, [1]], [{"a": 1}, 5]])
def test_uneven_json_rows(rows):
    with pytest.raises(Problem) as caught:
        read_rows(rows)
    assert caught.value.loc == ["rows", 1]


@pytest.mark.parametrize("text", ['[{"a": 1}, {"a": ', '{"a": 1}\n{a: 2}', '[{"a": 1}] x'])
def test_broken_json(text):
    assert refusal(text).code == "invalid_json"


@pytest.mark.parametrize("odd", [10**30, float("inf"), "}, {", [{"x": 1}, {"x": 2}]])
@pytest.mark.parametrize(("start", "between", "end"), [("[", ",\n", "]"), ("", "\r\n", "\n")])
def test_rows_parsed_in_bulk_are_those_parsed_one_by_one(odd, start, between, end, monkeypatch):
    rows = [json.dumps({"n": n / 7, "x": odd if n > 20 else "é"}) for n in range(40)]
    text = start + between.join(rows) + end
    broken = text.replace('"n": 5.0,', '"n": 5.0')
    expected = read(text).parts, refusal(broken).message
    monkeypatch.setattr("app.datasets.readers.json_rows._BULK_CHARACTERS", 50)
    assert (read(text).parts, refusal(broken).message) == expected


def test_sheets():
    table = {"B3": "a", "C3": "b", "B4": 1, "C4": 2.5}
    data = workbook(Notes={"A1": "Read me"}, First=table, Second=table | {"B4": 7})
    assert read(data).all_rows() == [{"a": 1, "b": 2.5}]
    assert (read(data).reading.skip_rows, read(data).reading.sheet) == (2, "First")
    assert "'Second'" in read(data).warnings["several_sheets"]
    assert read(data, sheet="second").values("a") == read(data, sheet="3").values("a") == [7]
    assert "'Notes'" in refusal(data, sheet="Third").message


@pytest.mark.parametrize("write", [xls, xlsb, ods])
def test_other_kinds_of_workbook(write):
    data = write(
        [["Prices"], ["city", "price"], ["Zürich", 1.5], ["北京 <&>", -2], ["Total", -0.5]]
    )
    dataset = read(data)
    assert dataset.all_rows() == [
        {"city": "Zürich", "price": 1.5},
        {"city": "北京 <&>", "price": -2},
    ]
    assert (dataset.reading.format, dataset.reading.sheet) == ("excel", "Data")
    assert dataset.warnings.keys() == {"skipped_title", "skipped_notes"}
    assert refusal(data[:600]).code == "unreadable_file"


@pytest.mark.parametrize("filler", [0, *range(2**20 - 24, 2**20, 5)])
def test_a_sheet_spans_the_cells_that_hold_something(filler):
    cells = b'<c r="AB7" t="n"><v>1</v></c><c r="ZZ900" s="1"/><row r="800"><c r="C12"><v>2</v></c>'
    assert xlsx_span(io.BytesIO(b" " * filler + cells)) == 28 * 12


def test_numbers_typed_as_text_in_a_sheet():
    data = workbook(Data={"A1": "a", "B1": "b", "A2": "12,5", "B2": "2.967", "A3": 1.5, "B3": 4})
    assert read(data, decimal=",").cells() == [[12.5, 2967], [1.5, 4]]
    mixed = read(workbook(Data={"A1": "a", "B1": "b", "A2": "12,5", "B2": "2.967"}))
    assert "'2.967'" in mixed.warnings["ambiguous_numbers"]


def test_parquet_keeps_its_types():
    dataset = read(parquet(y=["1", "2"], flag=[True, None], point=[{"x": 1.5}, {"x": 2.5}]))
    assert dataset.labels("y").values == ["1", "2"]
    assert (dataset.values("flag"), dataset.values("point.x")) == ([True, None], [1.5, 2.5])
    assert refusal(parquet(tags=[[1], [2]])).code == "unsupported_column"


def test_arff():
    head = "% note\n@relation r\n@attribute 'a b' real\n@attribute c {NA,'x,y'}\n@data\n"
    dataset = read(head + "1, 'x,y' % why\n?,NA\n{0 5}\n{1 'x,y'}\n")
    assert dataset.cells() == [[1, "x,y"], [None, "NA"], [5, "NA"], [0, "x,y"]]
    assert "Line 6" in refusal(head + "1,NA,3\n").message


@pytest.mark.parametrize(
    ("names", "options", "labels"),
    [
        (["mail/ham/1.txt", "mail/spam/1.txt"], {}, ["ham", "spam"]),
        (["pos/1_9.txt", "neg/2_1.txt"], {}, ["pos", "neg"]),
        (["pos/1_9.txt", "neg/2_1.txt"], {"label_from": "name"}, [1, 2]),
        (["ham/1.txt", "spam/1.txt", "index.csv"], {}, ["ham", "spam"]),
        (["mail/ham/1.txt", "mail/LICENSE", "mail/spam/1.txt"], {}, ["ham", "spam"]),
        (["all/cat_1.txt", "all/dog_1.txt"], {}, ["cat", "dog"]),
        (["train/好/1", "train/坏/1", "test/好/1"], {"folder": "train"}, ["好", "坏"]),
        (["a/1.txt", "b/1.txt", "README.md", "__MACOSX/a/._1", "a/.DS_Store"], {}, ["a", "b"]),
    ],
)
def test_labels_in_a_zip(names, options, labels):
    dataset = read(zipped(dict.fromkeys(names, "some words")), **options)
    assert dataset.cells() == [[label, "some words"] for label in labels]


def test_bitmaps_become_pixels():
    files = {"0_1.txt": "01\r\n10\r\n", "1_1.txt": "11\n00"}
    assert read(zipped(files)).cells() == [[0, 0, 1, 1, 0], [1, 1, 1, 0, 0]]
    assert "2_1.txt" in refusal(zipped(files | {"2_1.txt": "110\n001"})).message


def test_a_text_of_ones_and_zeros_is_not_a_bitmap():
    assert read(zipped({"a/1": "10 11", "b/1": "hi"})).values("text") == ["10 11", "hi"]


def test_too_many_files_are_refused_before_they_are_listed(monkeypatch):
    monkeypatch.setattr("zipfile.ZIP_FILECOUNT_LIMIT", 1)
    data = zipped({"a/1": "x", "b/1": "y"})
    assert read(data).description.row_count == 2
    monkeypatch.delattr("app.datasets.readers.archive.ZipFile")
    assert isinstance(refusal(data, {"max_archive_members": 1}), TooLarge)


def test_a_zip_of_tables_needs_a_choice():
    data = zipped({"train.csv": "a,b\n1,2\n", "test.csv": "a,b\n3,4\n"})
    assert "'train.csv', 'test.csv'" in refusal(data).message
    assert read(data, folder="test.csv").cells() == [[3, 4]]
    assert refusal(data, folder="other").code == "unknown_folder"


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (bytes(range(256)) * 4, "unknown_format"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(50), "unknown_format"),
        (b"<!DOCTYPE html><p>Sign in</p>", "unknown_format"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "unreadable_file"),
        (zipped({"a/1.txt": "x"})[:-9], "unreadable_file"),
        (parquet(a=[1])[:-9], "unreadable_file"),
    ],
    ids=["binary", "image", "page", "gzip", "zip", "parquet"],
)
def test_files_that_cannot_be_read(data, code):
    assert refusal(data).code == code


@pytest.mark.parametrize(
    ("limit", "value", "make"),
    [
        ("max_upload_bytes", 5, lambda: "a,b\n1,2\n"),
        ("max_unpacked_bytes", 999, lambda: gzip.compress(b"1,2\n" * 999)),
        ("max_unpacked_bytes", 999, lambda: zipped({"a/1": "x" * 999, "b/1": "x"})),
        ("max_unpacked_bytes", 999, lambda: parquet(a=[0] * 9999)),
        ("max_archive_members", 1, lambda: zipped({"a/1": "x", "b/1": "y"})),
        ("max_columns", 2, lambda: "a,b,c\n1,2,3\n"),
        ("max_columns", 2, lambda: '[{"a": 1, "b": 2}, {"c": 3}]'),
        ("max_cell_characters", 9, lambda: "a,b\n1," + "x" * 10),
        ("max_cell_characters", 9, lambda: "a,b\n" + "1,x\n" * 30_000 + "1," + "x" * 10),
        ("max_cell_characters", 9, lambda: json.dumps([{"a": "x" * 10}])),
        ("max_json_depth", 2, lambda: '[{"a": {"b": {"c": 1}}}]'),
        ("max_json_depth", 16, lambda: "[" * 100_000),
        ("max_sheet_cells", 10**6, lambda: workbook(Far={"A1": 1, "XFD1000000": 2})),
    ],
)
def test_limits(limit, value, make):
    problem = refusal(make(), {limit: value})
    assert isinstance(problem, TooLarge)
    assert f"TELLWHY_{limit.upper()}" in problem.message


def test_arff_values_may_be_parted_by_spaces():
    head = "@relation r\n@attribute a numeric\n@attribute b real\n@attribute y string\n@data\n"
    dataset = read(head + "1 2 p\n3  ? 'q r'\n5, 6 s\n")
    assert dataset.cells() == [[1, 2, "p"], [3, None, "q r"], [5, 6, "s"]]


@pytest.mark.parametrize(
    "text", ['{"a": [1, 2], "b": [1]}', '{"columns": ["a", "b"], "data": [[1, 2], [1]]}']
)
def test_json_arrays_of_different_lengths_are_refused_as_such(text):
    assert "from 1 to 2 values" in refusal(text).message
