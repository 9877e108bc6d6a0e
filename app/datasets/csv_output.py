"""Writes CSV that is safe from formula injection when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from models.core.data.labels import Label, label_text
from models.core.data.table import Categorical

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


def csv_line(cells: Iterable[Label]) -> bytes:
    output = io.StringIO()
    csv.writer(output).writerow(
        escape_formula(cell) if isinstance(cell, str) else label_text(cell) for cell in cells
    )
    return output.getvalue().encode()


def csv_lines(columns: Iterable[NDArray[Any] | Categorical]) -> bytes:
    """The rows of these columns, which have no missing values."""
    rows = zip(*map(_cells, columns), strict=True)
    return b"\r\n".join([*map(b",".join, rows), b""])


def _cells(column: NDArray[Any] | Categorical) -> list[bytes]:
    if isinstance(column, Categorical):
        texts = [csv_line([value]).removesuffix(b"\r\n") for value in column.values]
        return [texts[code] for code in column.codes.tolist()]
    # orjson writes numbers many times as fast as Python does.
    numbers = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
    return (numbers[1:-1] + b",").replace(b".0,", b",").split(b",")[: len(column)]
