import pytest

from app.datasets.ingest import read_for_model
from app.datasets.model_schema import ModelSchema
from app.datasets.options import Limits, ReadOptions
from models.core.data.table import Feature
from models.core.problems import Problem, TooLarge
from tests.app.datasets.reading import decoded, read, with_file, zipped

FEATURES = [Feature("age", "number"), Feature("zip", "category")]
KNOWN = ["id", "zip", "age", "label"]
TEXT = [Feature("message", "text")]
PIXELS = [Feature(f"pixel_{n}", "number") for n in range(1, 5)]


def for_model(content, features=FEATURES, known=KNOWN, categories=None, **options):
    arguments = (
        ReadOptions(**options),
        Limits(),
        ModelSchema(features, "label", known, categories),
        5,
    )
    return with_file(content, lambda path: read_for_model(path, *arguments))


@pytest.mark.parametrize(
    "content",
    [
        "age,zip\n30,10115\n",
        "ZIP ;other; Age\n10115;x;30,0",
        "Report\n\nid,zip,age,label\n1,10115,30,\n",
        "30,10115",
        "1,10115,30\n",
        "1,10115,30,yes\n",
        "1,10115,30,\n",
        '[{"zip": "10115", "age": "30"}]',
        '{"zip": 10115, "age": 30}',
        "[[30, 10115]]",
    ],
)
def test_one_row_in_any_arrangement(content):
    table, _ = for_model(content)
    assert table.numbers.tolist() == [[30]]
    assert str(decoded(table.categories[0])[0]) == "10115"


def test_one_row_of_words_is_data_unless_it_names_the_columns():
    features = [Feature("colour", "category"), Feature("size", "category")]
    for content in ("red,big\n", "size,colour\nbig,red\n"):
        table, notices = for_model(content, features, ["colour", "size", "label"])
        assert ([decoded(c) for c in table.categories], notices) == ([["red"], ["big"]], [])


def test_rows_with_missing_cells_keep_their_places():
    table, _ = for_model(",01234\n,10115\n")
    assert decoded(table.categories[0]) == ["01234", "10115"]


@pytest.mark.parametrize(
    ("cell", "known", "expected"),
    [("NA", ["DE", "NA"], "NA"), ("NA", ["red"], None), ("+1", ["+1", "x"], "+1"), ("+1", [1], 1)],
)
def test_the_models_categories_decide_what_a_cell_is(cell, known, expected):
    table, _ = for_model(f"age,zip\n30,{cell}\n", categories={"zip": known})
    assert decoded(table.categories[0]) == [expected]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("agee,zip\n30,10115\n", "missing_column", "Did you mean 'agee'"),
        ("1,2,3,4,5,6\n", "wrong_width", "6 columns"),
        ("age,zip\n30,1\nseven,2\n", "invalid_cell", "row 2 of 'age'"),
        ("age,zip\nseven,\n1,2\n3,4\n5,6\n", "invalid_cell", "row 1 of 'age'"),
        ("age,zip\n1,2\n3,4\n5,6\nseven\n", "invalid_cell", "row 4 of 'age'"),
        ("age,zip\n", "no_rows", "no rows"),
    ],
)
def test_refusals(content, code, words):
    with pytest.raises(Problem, match=words) as caught:
        for_model(content)
    assert caught.value.code == code


def test_too_many_rows():
    with pytest.raises(TooLarge, match="scoring job"):
        for_model("30,10115\n" * 6)


def test_an_ambiguous_date_is_not_guessed():
    model = [Feature("day", "date")], ["day", "label"]
    with pytest.raises(Problem, match="date_order"):
        for_model("day\n02/01/1970\n", *model)
    assert for_model("day\n02/01/1970\n", *model, date_order="day_first")[0].numbers == 86400


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("Hello, world", {}, ["Hello, world"]),
        ("Hi Ann,\n\nSee you, Bob\n", {}, ["Hi Ann,\n\nSee you, Bob"]),
        ("one, two\nthree\n", {"format": "lines"}, ["one, two", "three"]),
        ('message\n"one, two"\nthree\n', {}, ["one, two", "three"]),
        ("message\nwell, one two\nand, three four\n", {}, ["well, one two", "and, three four"]),
        ("message\nwin 100 now\nsee 200 then\n", {}, ["win 100 now", "see 200 then"]),
        ("message of the day\nis this\n", {}, ["message of the day\nis this"]),
        ("label,message\nham,one two\n", {}, ["one two"]),
        ("ham\tone two\nspam\tthree\n", {}, ["one two", "three"]),
        (zipped({"1.txt": "one", "2.txt": "two"}), {}, ["one", "two"]),
    ],
    ids=range(10),
)
def test_files_for_a_model_of_one_text(content, options, texts):
    assert for_model(content, TEXT, ["label", "message"], **options)[0].texts == [texts]


GREETINGS = "Hello, my invoice is wrong\nWell, my parcel is late\nHi, where is my parcel\n"
ONE_TEXT = ModelSchema(TEXT, "label", ["label", "message"], classes=["ham", "junk mail"])


def texts_to_score(content, **options):
    dataset = read(content, **options)
    ONE_TEXT.check_unlabelled(dataset.description)
    return [row["message"] for row in dataset.matched(ONE_TEXT, with_target=False).rows(0, 9)]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (GREETINGS, "ambiguous_texts"),
        ("my invoice is wrong, thanks\nmy parcel is late, sadly\n", "ambiguous_texts"),
        ("invoice 12\nparcel 13\n", "ambiguous_texts"),
        ("invoice 12 wrong\nparcel 13 late\n", "wrong_width"),
        ("invoice wrong\nmy parcel is late\nwhere is my parcel\n", "missing_column"),
        (GREETINGS * 2 + "So, my parcel, then, is late\n", "ragged_row"),
        (GREETINGS * 2 + '"Late" again, I see, he said\n', "unclosed_quote"),
        ("Hello, my invoice is wrong\n", "no_rows"),
    ],
    ids=range(8),
)
def test_plain_lines_are_never_scored_in_pieces(content, code):
    with pytest.raises(Problem, match="Set format=lines") as caught:
        texts_to_score(content)
    assert caught.value.code == code
    assert texts_to_score(content, format="lines") == content.splitlines()


def test_plain_lines_are_never_predicted_in_pieces():
    with pytest.raises(Problem, match="Set format=lines"):
        for_model(GREETINGS, TEXT, ONE_TEXT.columns)
    arguments = ReadOptions(), Limits(), ONE_TEXT, 5
    table, _ = with_file("ham,see you\n" * 3, lambda path: read_for_model(path, *arguments))
    assert table.texts == [["see you"] * 3]


@pytest.mark.parametrize(
    ("start", "options"),
    [
        ("", {}),
        ("HAM,", {}),
        ("junk mail, ", {}),
        ("other\t", {}),
        ("7,", {}),
        ("other,", {"format": "delimited"}),
    ],
)
def test_a_table_of_texts_needs_no_header(start, options):
    texts = ["my invoice is wrong", "the parcel is very late", "where is it now then please"]
    assert texts_to_score("".join(f"{start}{text}\n" for text in texts), **options) == texts


def test_texts_beside_a_placeholder_for_the_class_need_no_header():
    texts = [f"my invoice number {n} is wrong" for n in range(8)]
    assert texts_to_score("".join(f"new,{text}\n" for text in texts)) == texts


def test_quotes_that_join_plain_lines_are_reported():
    content = 'my invoice is all wrong\n"my parcel is late\nand it is lost too"\nwhere is it now\n'
    assert "line 2 join several lines" in read(content).warnings["one_text"]
    assert not read("message\n" + content).warnings


def test_a_bare_bitmap_is_one_row():
    known = ["label", *(feature.name for feature in PIXELS)]
    assert for_model("01\r\n10\r\n", PIXELS, known)[0].numbers.tolist() == [[0, 1, 1, 0]]
    assert len(for_model("0,1,1,0\n1,1,1,1\n", PIXELS, known)[0]) == 2
    with pytest.raises(Problem, match="trained on 4 pixels"):
        for_model("011\n100\n", PIXELS, known)


def test_a_stored_dataset_is_matched_under_the_models_names():
    for content in ("Label,AGE,zip\nyes,30,01234\n", "1,01234,30,yes\n"):
        dataset = read(content)
        matched = dataset.matched(ModelSchema(FEATURES, "label", KNOWN), with_target=True)
        rows = matched.rows(0, 9)
        assert rows == [{"age": 30, "zip": "01234", "label": "yes"}]


def test_a_row_with_no_value_is_reported():
    table, (notice,) = for_model("age,zip\n-,\n30,10115\n")
    assert (len(table), notice["code"], notice["loc"]) == (2, "blank_rows", ["rows", 0])
