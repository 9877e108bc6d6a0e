"""CSV that a spreadsheet can open without running anything that a user wrote."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from models.core.data.labels import Label, label_text

# Text that starts like a formula gets an apostrophe, unless it is only a signed number.
FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
SIGNED_NUMBER = r"^ *[+-][$€£¥]?[0-9., ]*(?:[eE][+-]?[0-9]+)?[%$€£¥]? *$"


def as_text(cell: Label | None) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else label_text(cell)
    is_formula = re.match(FORMULA, cell) and not re.fullmatch(SIGNED_NUMBER, cell)
    return "'" + cell if is_formula else cell


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Label | None]] = ()) -> bytes:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in rows)
    return output.getvalue().encode()
