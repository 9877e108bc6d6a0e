"""Takes off the apostrophes that keep a spreadsheet from running the cells of a CSV file."""

import polars as pl

from app.datasets.context import Block, ReadContext
from app.datasets.csv_output import FORMULA
from app.datasets.storage.parts import Part


def without_escapes(block: Block, context: ReadContext) -> Block:
    if context.reading.format != "delimited" or not _is_escaped(block.part.all_strings).any():
        return block
    columns = {
        str(index): cells.str.slice(1).zip_with(_is_escaped(cells), cells)
        for index, cells in enumerate(block.part.texts(range(block.part.width)))
    }
    return block._replace(part=Part.of_frame(pl.DataFrame(columns)))


def _is_escaped(cells: pl.Series) -> pl.Series:
    found = cells.str.starts_with("'").fill_null(False)
    return found & cells.str.extract(FORMULA.pattern).is_not_null() if found.any() else found
