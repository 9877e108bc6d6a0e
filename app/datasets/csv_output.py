"""Writes CSV that is safe from formula injection when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from models.core.data.labels import Label, label_text

_SIGNED_NUMBER = r" *[+-][$€£¥]?[0-9., ]*(?:[eE][+-]?[0-9]+)?[%$€£¥]? *"
FORMULA = re.compile(rf"(?s)^'*(?:{_SIGNED_NUMBER}|([\t\r]|\s*[=+\-@＝＋－＠]).*)$")
"""Its group matches in text that starts like a formula, unless that is only a signed number.

Apostrophes in front do not count, so that escaping can always be undone.
"""


def escape_formula(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it."""
    found = FORMULA.fullmatch(text)
    return "'" + text if found and found[1] else text


def unescape_formula(text: str) -> str:
    """The text that `escape_formula` was given."""
    return text[1:] if text.startswith("'") and escape_formula(text) != text else text


def _cell_text(cell: Label | None) -> str:
    if isinstance(cell, str):
        return escape_formula(cell)
    return "" if cell is None else label_text(cell)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Label | None]] = ()) -> bytes:
    return csv_lines([header, *rows])


def csv_lines(rows: Iterable[Sequence[Label | None]]) -> bytes:
    output = io.StringIO()
    csv.writer(output).writerows(map(_cell_text, row) for row in rows)
    return output.getvalue().encode()
