"""Reads one sheet of an xlsx, xlsb, xls or ods workbook."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from app.datasets.context import HEAD_ROWS, Block, Line, ReadContext, Row, in_blocks, unreadable
from app.datasets.readers.layout.body import TableBody
from app.datasets.readers.layout.table_start import find_layout
from app.datasets.readers.sheet_span import check_span, check_spans
from models.core.data.labels import label_text
from models.core.messages import hint, listed, shown
from models.core.problems import Problem


def read_workbook(path: Path, context: ReadContext) -> Iterator[Block]:
    check_spans(path, context)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose_sheet(workbook, context)
    except CalamineError as error:
        raise unreadable("a workbook", error) from None
    context.reading.sheet = sheet.name
    context.check_width(sheet.width)
    check_span(sheet.width * sheet.height, context)  # An xlsx need not give its cells' places.
    rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
    decimal = context.options.decimal or "."
    lines = (Line(number, _texts(cells, decimal)) for number, cells in rows)
    lines = (line for line in lines if line.number > (context.options.skip_rows or 0))
    head = list(islice((line for line in lines if any(line.cells)), HEAD_ROWS))
    layout = find_layout(head, context)
    body = TableBody(layout, context)
    data = (line for line in chain(head, lines) if line.number >= layout.start)
    yield from in_blocks(body.rows(data, is_last=True))
    body.report()


def _choose_sheet(workbook: CalamineWorkbook, context: ReadContext) -> CalamineSheet:
    names, wanted = workbook.sheet_names, context.options.sheet
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        choices |= {name.strip().casefold(): name for name in names}
        if (name := choices.get(wanted.strip().casefold())) is None:
            raise Problem(
                "unknown_sheet", f"There is no sheet {shown(wanted)}. {hint(wanted, names)}"
            )
        return load(name)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    fullest = None
    for sheet in map(load, visible or names):
        if sheet.width > 1 and sheet.height > 1:
            fullest = sheet
            break
        if fullest is None or sheet.height > fullest.height:
            fullest = sheet
    if fullest is None:
        raise Problem("no_rows", "The workbook has no sheets.")
    if len(visible) > 1:
        message = f"Read the sheet {fullest.name!r} of {listed(names)}. Set sheet to read another."
        context.warn("several_sheets", message)
    return fullest


def _texts(cells: Sequence[object], decimal: str) -> Row:
    """Empty for a blank row, of which a sheet with one far cell has very many."""
    return [] if cells.count("") == len(cells) else [_text(cell, decimal) for cell in cells]


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", decimal)
    return label_text(cell) if isinstance(cell, bool) else str(cell)
