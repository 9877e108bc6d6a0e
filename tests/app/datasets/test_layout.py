import pytest

from tests.app.datasets.reading import read, refusal
from tests.app.datasets.test_prediction import for_model

TABLE = "name,size,weight\nAnn,1,2.5\nBob,3,4.5\nCy,5,6.5\n"
ROWS = [["Ann", 1, 2.5], ["Bob", 3, 4.5], ["Cy", 5, 6.5]]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("a,b\n1,2\n", True),
        ("1,2\n3,4\n", False),
        ("1,2,3\n4,5,6\n", False),
        ("1,2,x\n", False),
        ("oops,2,3\n1,2,3\n4,5,6\n", False),
        (",value\n0,1.5\n1,2.5\n", True),
        ("colour,class\nred,yes\nred,yes\nblue,no\nblue,no\n", True),
        ("red,yes\nred,yes\nred,yes\nblue,no\n", False),
        ("green,yes\nred,yes\nred,yes\nblue,no\nblue,no\n", False),
        ("country,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n", True),
        ("0,1,2\n0.5,0.25,0.1\n0.7,0.1,0.2\n", True),
        (",".join(map(str, range(400, 520, 10))) + "\n" + "0.5," * 11 + "0.5\n", True),
        ("A-1,red\nA-2,blue\nA-3,green\n", False),
        ("text,label\nwin a big prize now,spam\nsee you at the lunch,ham\n", True),
        ("I like it a lot,good\nwin a big prize now,spam\nsee you at the lunch,ham\n", False),
        (",,,7\n1,2,3,4\n5,6,7,8\n", False),
        ("1,2,3\n1.5,2.5,3.5\n4.5,1.5,2.5\n", False),
        (",0,1\n0,7,2\n1,5,3\n", True),
        ("A,B,class\nA,B,y\nB,A,n\nA,A,y\n", True),
        ("x,y,label\nx,o,win\no,x,lose\nx,x,win\no,o,lose\n", True),
        ("spam,text\nspam,win money now\nham,see you at lunch\n", True),
        ("1,,\n1,2,3\n5,6,7\n", False),
    ],
)
def test_a_first_row_that_looks_like_the_rest_is_data(text, header):
    dataset = read(text)
    assert dataset.reading.header == header
    assert dataset.description.row_count == text.count("\n") - header


@pytest.mark.parametrize("text", ["0,1,2\n10,200,300\n", "oops,a\n1,a\n2,b\n"])
def test_a_header_that_could_be_data_is_reported(text):
    assert "header=false" in read(text).warnings["header_guessed"]


def test_a_header_that_nothing_shows_is_reported():
    text = "Ann,Paris\nBob,Rome\n"
    assert "header=false" in read(text).warnings["header_guessed"]
    assert read(text, header=False).cells() == [["Ann", "Paris"], ["Bob", "Rome"]]


@pytest.mark.parametrize(
    "text",
    [
        "Report\n\n" + TABLE,
        "Report,,\n,,\n" + TABLE,
        "Report, first quarter\n" + TABLE,
        "Report, 2024, first quarter\n\n" + TABLE,
        TABLE + "Rows in all:,3\n",
        "Exported:,2024-01-31\nBy:,Ann\n\n" + TABLE,
        "# made by a tool, version 2\n" + TABLE,
        TABLE + "\nSource: the office\nAll rights reserved\n",
        TABLE + "Source: the office,,\n",
        TABLE + "Total,9,13.5\n",
        TABLE.replace("Cy", "\nSecond part\nname,size,weight\nCy"),
    ],
)
def test_titles_and_notes_are_skipped_and_reported(text):
    dataset = read(text)
    assert (dataset.names, dataset.cells()) == (["name", "size", "weight"], ROWS)
    assert dataset.warnings.keys() & {"skipped_title", "skipped_notes"}


def test_skipping_can_be_overridden():
    assert read(TABLE + "Total,9,13.5\n", skip_footer=0).description.row_count == 4
    assert read("x,y,z\n" + TABLE, skip_rows=1, skip_footer=1).cells() == ROWS[:2]


@pytest.mark.parametrize(
    "text",
    [
        TABLE + "Dee,,\n",
        TABLE + "Mary Ann,,\n",
        TABLE + "Total,4,3.5\n",
        "x,y\n1,a\n2,b\n3,c\nNA,\n",
    ],
)
def test_a_last_row_that_only_resembles_a_footer_is_kept(text):
    dataset = read(text)
    assert (dataset.description.row_count, dataset.warnings) == (4, {})


def test_rows_of_nothing_but_a_text_are_kept():
    assert read("text,label,note\n" + "".join(f"a b {n},,\n" for n in range(9))).rows(8, 1)


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("name,size,weight\n,cm,kg\n", "skip_rows=0 and header_rows=2", ["size cm", "weight kg"]),
        (",old,new\nname,kg,kg\n", "skip_rows=0 and header_rows=2", ["old kg", "new kg"]),
    ],
)
def test_a_header_of_two_rows(text, options, names):
    text += TABLE.partition("\n")[2] * 2
    assert options in refusal(text).message
    dataset = read(text, skip_rows=0, header_rows=2)
    assert (dataset.names[1:], dataset.cells()) == (names, ROWS * 2)


def test_names_are_trimmed_filled_in_and_made_unique():
    dataset = read(' a ,,a,a_2,"two\nlines"\n1,2,3,4,5\n')
    assert dataset.all_rows() == [{"a": 1, "column_2": 2, "a_3": 3, "a_2": 4, "two lines": 5}]


def test_row_names_with_no_header_cell():
    dataset = read('"x" "y"\n"r1" 1 2\n"r2" 3 4\n')
    assert dataset.rows(0, 1) == [{"column_1": "r1", "x": 1, "y": 2}]
    assert "names 2 of 3 columns" in dataset.warnings["short_header"]


def test_names_that_spaces_cut_apart_are_not_used():
    dataset = read("sepal length petal length\n5.1 1.4\n4.9 1.3\n")
    assert (dataset.names, list(dataset.warnings)) == (["column_1", "column_2"], ["skipped_title"])


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("1,5 2,5\n3,5 4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("# x y\n1 2\n3 4\n", [[1, 2], [3, 4]]),
        ("| a | b |\n|---|---|\n| 1 | x |\n", [[1, "x"]]),
        ("x\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("x\n1,234.5\n2,345.5\n", [[1234.5], [2345.5]]),
        ("due date\n1 Jan 2024\n2 Jan 2024\n", [["2024-01-01"], ["2024-01-02"]]),
        ("x\nroom 1\nroom 2\n", [["room 1"], ["room 2"]]),
        ("x\nhi, Ann\nbye, Bob\nno\n", [["hi, Ann"], ["bye, Bob"], ["no"]]),
        ("size   colour\nbig    red\nsmall  blue\n", [["big", "red"], ["small", "blue"]]),
        ("Report\n5.1 3.5 a\n4.9 3.1 b\n", [[5.1, 3.5, "a"], [4.9, 3.1, "b"]]),
        ("tags,n\na;b,1\nc;d,2\n", [["a;b", 1], ["c;d", 2]]),
        ('1.0   8\t"a b"\n2.0   4\t"c"\n', [[1, 8, "a b"], [2, 4, "c"]]),
        ("city\nNew York\nLos Angeles\nRome\n", [["New York"], ["Los Angeles"], ["Rome"]]),
        ('a,b\n1, "x,y" \n2,"z"\n', [[1, "x,y"], [2, "z"]]),
        ('a,b\n1,5" disk\n2,"say \\"hi\\""\n', [[1, '5" disk'], [2, 'say "hi"']]),
        ('a,b\n1,"Hi" he said\n2,x\n', [[1, '"Hi" he said'], [2, "x"]]),
        ('a\tb\n1\t"open\n2\tshut"\n', [[1, '"open'], [2, 'shut"']]),
    ],
)
def test_delimiters_and_quotes(text, cells):
    assert read(text).cells() == cells


def test_the_dialect_can_be_given():
    assert read("a:b\n1:'x:y'\n", delimiter=":", quote="'").cells() == [[1, "x:y"]]
    assert read("a,b\nc,d\n", delimiter="none", header=False).cells() == [["a,b"], ["c,d"]]


@pytest.mark.parametrize("rows", [20, 2000])
@pytest.mark.parametrize(
    ("fault", "code"),
    [("1,2 3", "short_rows"), ("1,oops,3", "stray_values"), ("a,b,c", "skipped_notes")],
)
def test_a_fault_is_reported_with_its_line(fault, code, rows, small_parts):
    good = '"x\ny",2,3\n' * rows
    assert f"line {2 * rows + 2}" in read(f"a,b,c\n{good}{fault}\n{good}").warnings[code]


@pytest.mark.parametrize("rows", [20, 2000])
@pytest.mark.parametrize(
    ("fault", "code"), [("1,2,3,4", "ragged_row"), ('1,"2,2,3', "unclosed_quote")]
)
def test_a_broken_row_is_refused_with_its_line(fault, code, rows, small_parts):
    good = "1,2,3\n" * rows
    problem = refusal(f"a,b,c\n{good}{fault}\n{good}")
    assert problem.code == code
    assert f"line {rows + 2}" in problem.message


def test_a_quoted_cell_may_span_parts(small_parts):
    long = "line\n" * 1000 + "end"
    assert read(f'a,b\n1,5" disk\n2,"{long}"\n3,x\n').values("b") == ['5" disk', long, "x"]


@pytest.mark.parametrize("text", ["", "\n \n", "a,b\n", ",,\n,,\n", "[]", '{"rows": []}'])
def test_no_rows(text):
    assert refusal(text).code == "no_rows"


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("region,2022\nNorth,-14.62\nSouth,8.31\nEast,-25.04\n", True),
        ("region,2022\nNorth,14\nSouth,8\n", True),
        ("Peru,2000\nChad,1500\nMali,3100\n", False),
    ],
)
def test_one_year_over_other_numbers_is_a_close_call(text, header):
    dataset = read(text)
    assert (dataset.reading.header, list(dataset.warnings)) == (header, ["header_guessed"])


def test_dates_over_numbers_are_names():
    dataset = read("region,1/22/20,1/23/20\nNorth,1,2\nSouth,3,4\n")
    assert (dataset.names, dataset.warnings) == (["region", "1/22/20", "1/23/20"], {})


@pytest.mark.parametrize("mark", ["**", "(D)", "withheld", "n.a."])
def test_a_first_row_of_withheld_numbers_is_data(mark):
    rows = "".join(f"WA,Town {n},{n * 7},0.{n}\n" for n in range(18))
    dataset = read(f"state,area,staff,share\nOH,Eastfield,{mark},{mark}\n{rows}")
    assert dataset.rows(0, 1) == [
        {"state": "OH", "area": "Eastfield", "staff": None, "share": None}
    ]
    assert dataset.description.row_count == 19


@pytest.mark.parametrize(
    "second",
    [",Response,Response,", "$,-,,", "Unit,,,kg", "kg,text,text,kg", ",Yes or no,In years,"],
)
def test_a_second_row_of_answers_or_units_is_refused(second):
    rows = "".join(f"{n * 37},{'No' if n % 3 else 'Yes'},18-29,{n % 4}\n" for n in range(12))
    text = f"id,Do you cook?,Age,size\n{second}\n{rows}"
    assert "header_rows=2" in refusal(text).message
    assert read(text, header_rows=2).description.row_count == 12


@pytest.mark.parametrize(
    "notes",
    [
        "Source: the office,,\n",
        "* estimated,,\nAll rights,,\n",
        ",,\nProvisional,,\n",
        "Figures may not add up.,,\n",
    ],
)
@pytest.mark.parametrize("rows", [3, 300])
def test_notes_under_a_column_of_texts(notes, rows, small_parts):
    table = "".join(f"Bank of Town {n},{n * 3},a\n" for n in range(rows))
    dataset = read(f"name,size,kind\n{table}{notes}")
    assert (dataset.description.row_count, list(dataset.warnings)) == (rows, ["skipped_notes"])


@pytest.mark.parametrize("end", ["Source: the office,\n", "```\n"])
def test_a_note_gets_no_prediction(end):
    table, notices = for_model(f"zip,age\nnear the town hall,30\nby the old mill,40\n{end}")
    assert (len(table), [notice["code"] for notice in notices]) == (2, ["skipped_notes"])


def test_a_last_text_with_no_label_is_a_row():
    dataset = read("text,label\nwin a prize now,spam\nsee you at lunch,ham\ncall me at six,\n")
    assert dataset.values("label") == ["spam", "ham", None]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        (
            "'1-9','left',7\n'1-9','both, in turn',9\n",
            [["1-9", "left", 7], ["1-9", "both, in turn", 9]],
        ),
        ("'a';'b'\n'it''s';1\n'x';2\n", [["it's", 1], ["x", 2]]),
        ("a,b\nx,1\ny,2\n'x, y',3\n", [["x", 1], ["y", 2], ["x, y", 3]]),
        ("a b\n'x y' 1\n'z' 2\n", [["x y", 1], ["z", 2]]),
        ("a,b\n'tis,1\n'90s,2\nO'Neil,3\n", [["'tis", 1], ["'90s", 2], ["O'Neil", 3]]),
        ("a,b\nx,1\ny,2\n'z',3\n", [["x", 1], ["y", 2], ["'z'", 3]]),
        ("a,b\n\"['x', 'y', 'z']\",1\n", [["['x', 'y', 'z']", 1]]),
    ],
)
def test_single_quotes_and_apostrophes(text, cells):
    assert read(text).cells() == cells


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("1\t2\t3\n4\t\t5\t6\n7\t8\t9\n", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("a\tb\nNew York\t1\nRome\t\t2\n", [["New York", 1], ["Rome", 2]]),
        ("a\tb\tc\n1\t\t3\n4\t5\n", [[1, None, 3], [4, 5, None]]),
        ("1\t\t3\n\t5\t6\n", [[1, None, 3], [None, 5, 6]]),
    ],
)
def test_a_run_of_tabs_is_one_only_if_that_makes_the_rows_even(text, cells):
    assert read(text).cells() == cells


NOTES = [[f"name {n}", n + 0.5, f"note {n}"] for n in range(400)]


def lines_of(rows):
    return ["name,size,note", *(",".join(map(str, row)) for row in rows)]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("row", [0, 200, 399])
@pytest.mark.parametrize("cell", ["one\rtwo", "one\r\rtwo\rthree"])
@pytest.mark.parametrize("column", [0, 2])
def test_a_carriage_return_stays_in_its_cell(small_parts, end, row, cell, column):
    rows = [list(cells) for cells in NOTES]
    rows[row][column] = cell
    dataset = read(end.join(lines_of(rows)))
    assert (dataset.names, dataset.cells()) == (["name", "size", "note"], rows)
    # In the first or the last column, its other side might have been a note.
    assert dataset.warnings.keys() == {"short_rows"}
    assert dataset.warnings["short_rows"].startswith(f"A carriage return in line {row + 2} ")


def test_pasted_files_bring_no_warning():
    dataset = read("x\r,y\n1\r,2\n3\r,5\n4\r,7\n")
    assert (dataset.values("x"), dataset.warnings) == ([1, 3, 4], {})


def test_a_carriage_return_in_a_middle_column_is_in_no_doubt():
    dataset = read("a,b,c\n1,x,2\n3,y\rz,4\n5,x,6\n")
    assert (dataset.values("b"), dataset.warnings) == (["x", "y\rz", "x"], {})


@pytest.mark.parametrize("row", ["7,no\rSource: a survey", "7,\rDraft", "Second wave\r7,no"])
@pytest.mark.parametrize("below", ["", "8,yes\n"])
def test_a_note_beside_a_carriage_return_never_joins_a_number_or_a_category(row, below):
    text = "size,sold\n" + "1,yes\n2,no\n" * 3 + f"{row}\n{below}"
    assert refusal(text).message.startswith("Line 8 holds a carriage return")


@pytest.mark.parametrize("first_name", ["name", ""])
@pytest.mark.parametrize("ends", ["\r\n\n\n\n\n", "\r\n\r\n\r\n", "\r\r\n\r\n\n"])
def test_a_title_before_a_carriage_return_is_no_part_of_a_name(first_name, ends):
    lines = ["Weights", f"{first_name},size,weight", *TABLE.splitlines()[1:], "Di,7,8.5"]
    dataset, clean = read("".join(map(str.__add__, lines, ends))), read("\n".join(lines))
    assert (dataset.all_rows(), dataset.warnings) == (clean.all_rows(), clean.warnings)


def test_a_note_after_the_header_and_a_carriage_return_is_no_part_of_a_name():
    dataset = read(TABLE.replace("\n", "\rAll in metric units\n", 1))
    assert (dataset.names, dataset.cells()) == (["name", "size", "weight"], ROWS)


@pytest.mark.parametrize("place", [1, 2])
def test_a_carriage_return_may_be_in_every_line_of_pasted_files(place):
    cells = [line.split(",") for line in lines_of(NOTES)]
    dataset = read("".join(f"{','.join(c[:place])}\r,{','.join(c[place:])}\n" for c in cells))
    assert (dataset.names, dataset.cells()) == (["name", "size", "note"], NOTES)


@pytest.mark.parametrize("ends", [["\r"], ["\r\r\n"], ["\n\r"], ["\r", "\n"], ["\n", "\r", "\r\n"]])
def test_a_carriage_return_between_whole_rows_ends_a_line(small_parts, ends):
    text = "".join(line + ends[n % len(ends)] for n, line in enumerate(lines_of(NOTES)))
    assert read(text).cells() == read(text.rstrip() + "\n").cells() == NOTES


def test_a_file_of_only_carriage_returns_may_have_short_rows_or_one_column():
    assert read("a,b\r1,x\r2,y\r3\r4,z\r").values("a") == [1, 2, 3, 4]
    assert read("a\r1\r2\r3\n").values("a") == [1, 2, 3]


@pytest.mark.parametrize("text", ["word\nred\ngre\ren\nblue\n", "a,b,c\n1,x,y\n2,p\rq\n3,x,y\n"])
def test_a_carriage_return_is_named_where_the_width_does_not_settle_it(text):
    assert refusal(text).message.startswith("Line 3 holds a carriage return")


def test_a_carriage_return_does_not_split_a_line_that_is_a_text():
    assert read("one\rtwo\r\nthree\r\n", format="lines").values("text") == ["one\rtwo", "three"]
    assert read("one\rtwo\n", format="lines").values("text") == ["one", "two"]
