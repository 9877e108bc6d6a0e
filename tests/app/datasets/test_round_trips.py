"""Generated tables, saved in many ways, come back as they were."""

import csv
import gzip
import io
import json
import random
from datetime import date, timedelta

import openpyxl
import polars as pl
import pytest

from models.core.problems import Problem
from tests.app.datasets.reading import read, zipped

TYPES = {
    "amount": "number",
    "città": "category",
    "count": "number",
    "day": "date",
    "note": "text",
    "zip": "category",
    "label": "category",
}
WORDS = ["café", "très", 'say "no"', "a,b", "c;d", "it's", "two\nlines", "bar|", "plain", "5%"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]


def generate(rng):
    def row():
        cells = [
            round(rng.uniform(-5000, 5000), 2),
            rng.choice(["Zürich", "São Paulo", "None"]),
            rng.randrange(100_000),
            date(2020, 1, 1) + timedelta(rng.randrange(2000)),
            " ".join(rng.choices(WORDS, k=6)),
            rng.choice(["01234", "10115", "00501"]),
        ]
        return [None if rng.random() < 0.05 else cell for cell in cells] + [rng.choice(["y", "n"])]

    return [row() for _ in range(rng.randrange(40, 120))]


def as_json(rows):
    return [[c.isoformat() if isinstance(c, date) else c for c in row] for row in rows]


def as_delimited(rows, rng):
    delimiter, missing, dates = rng.choice(",;\t|"), rng.choice(["", "?", "NA"]), rng.choice(DATES)
    marks = str.maketrans(".,", ",.") if delimiter == ";" and rng.random() < 0.7 else {}
    thousands, padding = rng.choice(["", ","]), rng.choice(["", "", " "])

    def spelt(cell):
        if isinstance(cell, int | float):
            return format(cell, thousands).translate(marks)
        return cell.strftime(dates) if isinstance(cell, date) else cell or missing

    lines = [[padding + spelt(cell) + padding for cell in row] for row in [list(TYPES), *rows]]
    if rng.random() < 0.3:
        lines.insert(rng.randrange(1, len(lines)), rng.choice([[], [""] * len(TYPES)]))
    if rng.random() < 0.3:
        lines = [[*line, ""] for line in lines]
    if rng.random() < 0.3:
        lines = [["Quarterly report"], [], *lines, [], ["Source: the office"]]
    output = io.StringIO()
    if rng.random() < 0.2:
        output.write(f"sep={delimiter}\n")
    line_end = rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_ALL if line_end == "\r" else rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    writer = csv.writer(output, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows(lines)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
    data = output.getvalue().encode(encoding)
    return rng.choice([data, data, gzip.compress(data), zipped({"table.csv": data})])


def as_objects(rows, rng):
    objects = [dict(zip(TYPES, row, strict=True)) for row in as_json(rows)]
    lines = "\n".join(map(json.dumps, objects))
    return rng.choice([json.dumps(objects, indent=1), json.dumps({"rows": objects}), lines])


def as_parquet(rows, rng):
    output = io.BytesIO()
    pl.DataFrame(rows, schema=list(TYPES), orient="row").write_parquet(output)
    return output.getvalue()


def as_workbook(rows, rng):
    workbook, output = openpyxl.Workbook(), io.BytesIO()
    margin = [None] * rng.randrange(3)
    for row in [*rng.choice([[], [[]], [[], ["Report"], []]]), list(TYPES), *rows]:
        workbook.active.append(margin + row)
    workbook.save(output)
    return output.getvalue()


def as_arff(rows, rng):
    kinds = {"number": "numeric", "category": "{any}", "date": "date", "text": "string"}
    lines = ["@relation r", *(f"@attribute {n} {kinds[t]}" for n, t in TYPES.items()), "@data"]
    lines += [",".join("?" if c is None else repr(c) for c in row) for row in as_json(rows)]
    return "\n".join(lines)


def check(write, seed):
    rng = random.Random(seed)
    rows = generate(rng)
    dataset = read(write(rows, rng))
    assert dataset.types == TYPES
    assert dataset.cells() == as_json(rows)
    return dataset


@pytest.mark.parametrize("seed", range(30))
def test_delimited(seed):
    check(as_delimited, seed)


@pytest.mark.parametrize("seed", range(100, 115))
def test_delimited_in_many_parts(seed, small_parts):
    assert len(check(as_delimited, seed).parts) > 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("write", [as_objects, as_parquet, as_workbook, as_arff])
def test_other_formats(write, seed, small_parts):
    check(write, seed)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("header", [True, False])
def test_aligned_with_spaces(seed, header, small_parts):
    rng = random.Random(seed)
    words, width = rng.choice([(["a", "b"], 0), (["a", "b"], 9), (["New York", "Rome"], 12)])
    rows = [[round(rng.gauss(0, 9), 2), rng.choice(words), rng.randrange(9)] for _ in range(300)]
    lines = [["x", "y", "z"]] * header + rows
    text = "\n".join(" ".join(str(cell).rjust(width) for cell in row) for row in lines)
    assert read(text).cells() == rows


@pytest.mark.parametrize("write", [as_delimited, as_objects, as_parquet, as_workbook, as_arff])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write, small_parts):
    refused = 0
    for seed in range(25):
        rng = random.Random(seed)
        data = write(generate(rng)[:30], rng)
        data = bytearray(data.encode() if isinstance(data, str) else data)
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 20, 9999])] = bytes([rng.choice(b'",\n\r\0{[\xff1')])
        try:
            dataset = read(bytes(data))
        except Problem:
            refused += 1
        else:
            assert len(dataset.all_rows()) == dataset.description.row_count
    assert refused
