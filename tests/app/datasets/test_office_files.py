import io
import zipfile

import pytest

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


def test_an_xls_is_held_to_the_limit_on_cells():
    assert isinstance(refusal(xls(TABLE), {"max_sheet_cells": 5}), TooLarge)
