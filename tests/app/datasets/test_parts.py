import csv
import io
import random
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from app.datasets.storage.parts import Part
from tests.app.datasets.reading import read

ODD_CELLS = [
    *["0", "-0", "-0.0", "0.000", "1.50", "1.5", "007", "+7", ".5", "5.", "-", "-.5", "1e5", "1,5"],
    *["144115188075855871", "144115188075855872", "9" * 40, "0." + "0" * 20, "0." + "0" * 21],
    *["", "NA", "a b", " a ", '"', '""', 'say "hi"', "a\nb", "a\r\nb", "\r", ";", "\0", "好"],
    *["\ufeffmark", "x^", "#1", "1 ", "1.2.3"],
]


def cells_of(part):
    columns = [cells.fill_null("").to_list() for cells in Part(part.data).texts(range(part.width))]
    return [list(row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("width", [1, 2, 7])
def test_every_cell_comes_back_as_it_was_written(width):
    chooser = random.Random(width)
    rows = [chooser.choices(ODD_CELLS, k=width) for _ in range(500)]
    assert cells_of(Part.of_rows(rows, width)) == rows
    for cell in ODD_CELLS:
        assert cells_of(Part.of_rows([[cell] * width], width)) == [[cell] * width]


def test_a_part_has_the_documented_bytes():
    page = (Path(__file__).parents[3] / "docs/stored-formats.md").read_text()
    header, body = re.findall(r"```(?:json|hex)\n(.*?)```", page, re.S)[:2]
    data, rows = header.encode() + bytes.fromhex(body), [["-1.50", "a"], ["7", ""]]
    assert Part.of_rows(rows, 2).data == data
    assert cells_of(Part(data)) == rows


def test_more_strings_than_are_remembered_stay_apart():
    rows = [[f"w{n}", f"w{n % 70_000}"] for n in range(200_000)]
    assert cells_of(Part.of_rows(rows, 2)) == rows


def test_a_decimal_becomes_the_nearest_float():
    chooser = random.Random(0)
    digits = [chooser.randrange(10 ** chooser.choice([3, 15, 16, 17, 17])) for _ in range(60_000)]
    padded = [(f"{n:021}", chooser.randrange(1, 21)) for n in digits]
    cells = [f"{int(text[:-places])}.{text[-places:]}" for text, places in padded]
    halfway = [f"{2**52 + n}.5" for n in range(9)] + [f"{2**53 + n}" for n in range(-4, 9)]
    cells += [*halfway, *(f"-{chooser.random()!r}" for _ in range(20_000)), "-0.0", "1e-7"]
    part = Part.of_rows([[cell] for cell in cells], 1)
    assert part.columns[0].tobytes() == np.array([float(cell) for cell in cells]).tobytes()
    assert cells_of(part) == [[cell] for cell in cells]


@pytest.mark.parametrize(("delimiter", "quote"), [(",", '"'), (";", "'"), ("\t", None)])
def test_what_is_packed_is_what_the_csv_module_reads(delimiter, quote):
    chooser, packed_count = random.Random(1), 0
    pieces = [delimiter, delimiter, "\n", "\r\n", "\r", '"', "'", " ", "1", "0", "-", ".", ",", "a"]
    for _ in range(6000):
        text = "".join(chooser.choices(pieces, k=chooser.randrange(1, 9))) + "\n"
        if not (packed := Part.of_text(text.encode(), 2, delimiter, quote)):
            continue
        part, lines = packed
        rows = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            quotechar=quote,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        found = cells_of(part)
        assert unpadded(found) == unpadded(rows), repr(text)
        assert lines[-1] == text.count("\n")
        packed_count += 1
    assert packed_count > 300


def unpadded(rows):
    return [[cell.lstrip(" ") for cell in row] for row in rows]


def test_counts_hold_when_strings_are_listed_many_times():
    # So many different strings keep pushing each other out of the packer's memory.
    values = np.random.default_rng(0).integers(5000, size=(60_000, 12))
    text = "".join(",".join(f"k{value}" for value in row) + "\n" for row in values.tolist())
    dataset = read(text, header=False)
    assert len(Part(dataset.parts[0]).all_strings) > 12 * 5000 * 3
    for column, cells in zip(dataset.description.columns, values.T, strict=True):
        counts = np.bincount(cells)
        assert column.profile.distinct == np.count_nonzero(counts)
        assert [top.count for top in column.profile.top] == sorted(counts, reverse=True)[:10]


def test_floats_are_packed_as_their_text_would_be():
    random = np.random.default_rng(0)
    odd = [0.0, -0.0, 1e-5, 9e-6, 1.2345678901234e-5, 0.1 + 0.2, 1e13, 1e14, 1e16, 1e300, np.inf]
    columns = [[1.5, value, None] for value in odd]
    columns += [random.normal(0, 10.0**n, 3).round(p) for n in range(-5, 17) for p in range(18)]
    frame = pl.DataFrame({str(n): pl.Series(values) for n, values in enumerate(columns)})
    for mixed in (frame, frame.with_columns(pl.lit("a,b").alias("7"), pl.lit(None).alias("20"))):
        rows = list(csv.reader(io.StringIO(mixed.write_csv(include_header=False))))
        assert cells_of(Part.of_frame(mixed)) == rows


def test_short_floats_take_little_room_and_nan_is_missing():
    frame = pl.DataFrame({"y": ["a", "b"], "short": [0.25, np.nan], "long": [1 / 3, np.nan]})
    part = Part.of_frame(frame)
    assert part.header["types"] == ["|u1", "<u2", "<f8"]
    np.testing.assert_array_equal(part.columns[1:], [[0.25, np.nan], [1 / 3, np.nan]])
