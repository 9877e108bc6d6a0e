import io
import struct
import zipfile
from functools import partial

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from app.datasets.readers import sheet_span
from models.core.problems import TooLarge
from tests.app.datasets.reading import read, refusal, zipped
from tests.app.datasets.test_formats import workbook
from tests.app.datasets.workbooks import (
    compound_file,
    ods,
    ods_cell,
    ods_of,
    ods_row,
    office_file,
    xls,
    xls_cell,
    xls_of,
    xls_record,
    xls_section,
    xlsb,
)

OPEN_XML = "application/vnd.openxmlformats-officedocument."
WORD = office_file(OPEN_XML + "wordprocessingml.document.main+xml", {"word/document.xml": "<a/>"})
SLIDES = office_file(OPEN_XML + "presentationml.presentation.main+xml", {"ppt/slides.xml": "<a/>"})
TABLE = [["a", "y"], [1, "p"], [2, "q"]]
HEADER = ods_row(ods_cell("a") + ods_cell("y"))


def moved(cells, folder):
    """An xlsx whose parts are in `folder`, and not in xl/."""
    with zipfile.ZipFile(io.BytesIO(workbook(Data=cells))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    return zipped({n.replace("xl/", folder): p.replace("xl/", folder) for n, p in parts.items()})


@pytest.mark.parametrize("folder", ["", "book/"])
def test_a_workbook_may_keep_its_parts_anywhere(folder):
    cells = {"A1": "a", "B1": "y", "A2": 1, "B2": "p"}
    assert read(moved(cells, folder)).all_rows() == [{"a": 1, "y": "p"}]


@pytest.mark.parametrize(("name", "write"), [("t.xls", xls), ("t.xlsb", xlsb), ("t.ods", ods)])
def test_a_workbook_may_be_zipped_with_a_note(name, write):
    assert read(zipped({name: write(TABLE), "about.txt": "Our data"})).cells() == TABLE[1:]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (WORD, "a Word document"),
        (zipped({"letter.docx": WORD}), "a Word document"),
        (compound_file(b"", "WordDocument"), "a Word document"),
        (SLIDES, "a PowerPoint presentation"),
        (compound_file(b"", "PowerPoint Document"), "a PowerPoint presentation"),
        (compound_file(b"", "EncryptedPackage"), "an Office file with a password"),
        (office_file("application/vnd.ms-visio.drawing.main+xml", {"a.xml": ""}), "a document"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.text"}), "an OpenDocument text"),
        (zipped({"Index/Document.iwa": "", "Metadata/a": ""}), "a Numbers"),
        (rb"{\rtf1\ansi a,b\par 1,2}", "a rich text document"),
    ],
    ids=range(10),
)
def test_other_documents_are_refused_by_name(data, kind):
    problem = refusal(data)
    assert problem.code == "unknown_format"
    assert problem.message.startswith(f"This is {kind}")


@pytest.mark.parametrize(
    ("make", "limits", "setting"),
    [
        (lambda: ods_of(ods_row(ods_cell(1, 50), 10**6)), {}, "SHEET_CELLS"),
        (
            lambda: ods_of(
                HEADER + ods_row(ods_cell(None), 10**6) + ods_row(ods_cell(None, 49) + ods_cell(1))
            ),
            {},
            "SHEET_CELLS",
        ),
        (lambda: ods_of(HEADER + ods_row(ods_cell("x" * 9999, 2), 10**6)), {}, "UNPACKED_BYTES"),
        (lambda: xlsb(TABLE, top=10**6, left=99), {}, "SHEET_CELLS"),
        (lambda: moved({"A1": 1, "XFD1000000": 2}, ""), {}, "SHEET_CELLS"),
        (lambda: workbook(A={"Z1000000": 2}), {"max_unpacked_bytes": 50 << 20}, "UNPACKED_BYTES"),
    ],
)
def test_a_huge_sheet_is_refused_before_it_loads(make, limits, setting, monkeypatch):
    monkeypatch.delattr("app.datasets.readers.workbook.CalamineWorkbook")
    problem = refusal(make(), limits)
    assert isinstance(problem, TooLarge)
    assert setting in problem.message


@pytest.mark.parametrize("piece_bytes", [7, 100, 1 << 20])
def test_a_sheet_at_the_limit_is_read(piece_bytes, monkeypatch):
    monkeypatch.setattr(sheet_span, "_PIECE_BYTES", piece_bytes)
    # LibreOffice pads a formatted sheet to its full size.
    rows = ods_row(ods_cell(1, 2) + ods_cell(None, 16_000), 2)
    padded = ods_of(HEADER + rows + ods_row(ods_cell(None, 16_000), 10**6))
    for data, span in ((padded, 12), (xlsb([["a", "y" * 200], [1, 1], [1, 1]]), 6)):
        assert read(data, {"max_sheet_cells": span}).cells() == [[1, 1], [1, 1]]
        with monkeypatch.context() as patch:
            patch.delattr("app.datasets.readers.workbook.CalamineWorkbook")
            assert isinstance(refusal(data, {"max_sheet_cells": span - 1}), TooLarge)


def test_a_shared_string_counts_once_for_each_cell(monkeypatch):
    def sharing(long_cells):
        """A column of 200 cells. openpyxl would write each string in its cell."""
        with zipfile.ZipFile(io.BytesIO(workbook(Data={}))) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        strings = "".join(f"<si><t>{text}</t></si>" for text in ("name", "x" * 9999, "short"))
        indices = enumerate([0] + [1] * long_cells + [2] * (200 - long_cells), 1)
        rows = "".join(f'<row><c r="A{n}" t="s"><v>{index}</v></c></row>' for n, index in indices)
        sheet = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        shared = {"xl/sharedStrings.xml": f"<sst>{strings}</sst>"}
        return zipped(parts | shared | {"xl/worksheets/sheet1.xml": sheet})

    limits = {"max_unpacked_bytes": 10**6}
    assert read(sharing(50), limits, header=True).description.row_count == 200
    monkeypatch.delattr("app.datasets.readers.workbook.CalamineWorkbook")
    assert isinstance(refusal(sharing(150), limits), TooLarge)


def test_an_xls_is_measured_by_all_its_sheets_before_it_loads(monkeypatch):
    # An embedded chart keeps its points in records like a sheet's.
    chart = xls_section(0x20, xls_cell(60_000, 200, 1))
    cells = [xls_cell(r, c, value) for r, row in enumerate(TABLE) for c, value in enumerate(row)]
    run = xls_record(0xBD, struct.pack("<HH12xH", 0, 2, 3))
    data = xls_of([chart + b"".join(cells), run])
    assert read(data, {"max_sheet_cells": 10}).cells() == TABLE[1:]
    monkeypatch.delattr("app.datasets.readers.workbook.CalamineWorkbook")
    assert isinstance(refusal(data, {"max_sheet_cells": 9}), TooLarge)
    far_corners = xls_of([xls_cell(0, 0, 1) + xls_cell(65_535, 255, 1)] * 3)
    assert "SHEET_CELLS" in refusal(far_corners).message


def test_a_shared_string_of_an_xls_counts_once_for_each_cell(monkeypatch):
    # The first has a run of styles, and goes on in a second record with wider characters.
    first = xls_record(0xFC, struct.pack("<8xHBH", 4, 0x8, 1) + b"na")
    second = b"\1" + "me".encode("utf-16-le") + bytes(4) + struct.pack("<HB", 900, 0) + b"x" * 900
    cells = (xls_record(0xFD, struct.pack("<H4xI", row, row > 0)) for row in range(101))
    data = xls_of([b"".join(cells)], first + xls_record(0x3C, second))
    assert read(data, header=True).values("name") == ["x" * 900] * 100
    monkeypatch.delattr("app.datasets.readers.workbook.CalamineWorkbook")
    assert isinstance(refusal(data, {"max_unpacked_bytes": 90_003}), TooLarge)


@pytest.mark.parametrize("size", [9, 600, 1100, 1560])
def test_an_xls_that_was_cut_short_is_refused(size):
    assert refusal(xls(TABLE)[:size]).code in ("unreadable_file", "unknown_format", "no_rows")


def test_an_xls_with_a_password_is_named_as_such():
    assert "password" in refusal(xls_of([xls_cell(65_535, 65_535, 1)], xls_record(0x2F))).message


def test_an_xls_that_claims_more_bytes_than_it_has_is_refused():
    data = bytearray(xls(TABLE))
    # The last sector leads back to the first, and the directory gives the workbook 10 MB.
    struct.pack_into("<i", data, 512 + 4 * 9, 2)
    struct.pack_into("<Q", data, 1024 + 128 + 120, 10**7)
    assert "larger than the file" in refusal(bytes(data)).message


def dated_xlsx(cells, form, from_1904):
    book, output = openpyxl.Workbook(), io.BytesIO()
    if from_1904:
        book.epoch = CALENDAR_MAC_1904
    for row, cell in enumerate(["day", *cells], 1):
        book.active.append([cell, "shop" if row == 1 else row % 2])
        book.active.cell(row, 1).number_format = form
    book.save(output)
    return output.getvalue()


def dated_xls(cells, form, from_1904, formulas=False):
    """The first column has the first style, which is `form`; the second column holds words."""
    is_built_in = form == "mm-dd-yy"
    text = struct.pack("<HH?", 164, len(form), True) + form.encode("utf-16-le")
    shared = xls_record(0x22, struct.pack("<H", from_1904)) + xls_record(0x41E, text)
    shared += xls_record(0xE0, struct.pack("<2xH16x", 14 if is_built_in else 164))
    records = b""
    for row, cell in enumerate(["day", *cells]):
        if formulas and isinstance(cell, int | float):
            records += xls_record(0x6, struct.pack("<H4xd6xHBH", row, cell, 3, 0x1E, 1))
        elif cell is not None:
            records += xls_cell(row, 0, cell)
        records += xls_cell(row, 1, "ab"[row % 2] if row else "shop")
    return xls_of([records], shared)


@pytest.mark.parametrize("write", [dated_xlsx, dated_xls, partial(dated_xls, formulas=True)])
@pytest.mark.parametrize("form", ["mm-dd-yy", "[$-409]d mmm yyyy;@", 'yyyy"年"m"月"d"日"'])
@pytest.mark.parametrize("from_1904", [False, True])
def test_cells_that_are_formatted_as_dates_are_dates(write, form, from_1904):
    day = 43860 if from_1904 else 45322
    dataset = read(write([day, day + 1.5, None, "2024-03-01", "tbd", *[day] * 5], form, from_1904))
    dates = ["2024-01-31", "2024-02-01T12:00:00Z", None, "2024-03-01", None, *["2024-01-31"] * 5]
    assert (dataset.types["day"], dataset.values("day")) == ("date", dates)
    assert "'tbd' in row 6" in dataset.warnings["stray_values"]


@pytest.mark.parametrize("write", [dated_xlsx, dated_xls])
def test_a_format_with_the_word_days_makes_no_date(write):
    assert read(write([45322, 7, 7], '0 "days"', False)).values("day") == [45322, 7, 7]
