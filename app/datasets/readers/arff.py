"""Weka's ARFF, dense or sparse. Its declarations give the columns' types."""

import re
from collections.abc import Iterator
from pathlib import Path

from app.datasets.context import Block, Heading, Line, ReadContext, Row, in_blocks
from models.core.data.table import FeatureType
from models.core.problems import Problem

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,\t]*)\s*(?:[,\t]|$)")
# Spaces may part the values as commas do.
_WORD = re.compile(rf"{_QUOTED}|[^,\s]+")
_SPARSE_VALUE = re.compile(rf"([0-9]{{1,9}})\s+({_QUOTED}|[^,}}]*)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]+)(.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|\s%.*")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES: dict[str, FeatureType | None] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "{": "category",
    "string": None,
    "date": "date",
}


def read_arff(path: Path, context: ReadContext) -> Iterator[Block]:
    context.unit = "line"
    with path.open(encoding="utf-8-sig") as file:
        stripped = enumerate(map(str.strip, file), 1)
        lines = ((n, _uncommented(line)) for n, line in stripped if line and line[0] != "%")
        zeros = _read_attributes(lines, context)
        yield from in_blocks(Line(number, _row(number, line, zeros)) for number, line in lines)


def _uncommented(line: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or "", line) if "%" in line else line


def _read_attributes(lines: Iterator[tuple[int, str]], context: ReadContext) -> Row:
    """Record the headings, and return what a sparse row means by leaving each cell out."""
    zeros: Row = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if line.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.match(line)
        if not found or found[2].lower() not in _TYPES:
            raise _invalid(number, "is not a numeric, nominal, string or date attribute")
        kind = _TYPES[found[2].lower()]
        context.headings.append(Heading(_value(found[1]), kind))
        context.check_width(len(context.headings))
        first = _VALUE.findall(found[3].removesuffix("}"))[0]
        zeros.append(_value(first) if kind == "category" else "0" if kind == "number" else "")
    return zeros


def _row(number: int, line: str, zeros: Row) -> Row:
    if line.startswith("{"):
        cells = zeros.copy()
        for index, value in _SPARSE_VALUE.findall(line):
            if int(index) >= len(cells):
                raise _invalid(number, f"names attribute {index} of only {len(cells)}")
            cells[int(index)] = _value(value)
        return cells
    has_quotes = "'" in line or '"' in line or "\t" in line
    values = _VALUE.findall(line)[:-1] if has_quotes else line.removesuffix(",").split(",")
    if len(values) != len(zeros) and len(words := _WORD.findall(line)) == len(zeros):
        return list(map(_value, words))
    if len(values) != len(zeros):
        raise _invalid(number, f"needs a value for each attribute: {len(zeros)}, not {len(values)}")
    return list(map(_value, values)) if has_quotes or "?" in line else values


def _value(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
    return "" if text == "?" else text


def _invalid(number: int, fault: str) -> Problem:
    return Problem("invalid_arff", f"Line {number} of the ARFF file {fault}. Correct it.")
