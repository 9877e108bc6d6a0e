"""One table of random values, and ways in which different programs and countries write it."""

import csv
import io
import json
import random
from dataclasses import dataclass, field
from datetime import date

import openpyxl
import polars as pl

FEATURES = ["weight", "rate", "day", "member", "region"]


def random_rows(seed, count):
    """In the first row, the weight fits either decimal mark and the day either order."""
    chooser, rows = random.Random(seed), []
    for n in range(count):
        row = {
            "weight": chooser.randrange(1001, 4000, 2) / (1000 if n % 2 == 0 else 100),
            "rate": chooser.randrange(1, 1000) / 1000,
            "day": date(2024, chooser.randint(1, 12), chooser.randint(13, 28)),
            "member": chooser.random() < 0.5,
            "region": chooser.choice(["north", "south", "@east"]),
        }
        if n % 3 == 0:
            row["day"] = date(2024, *chooser.sample([2, 11], 2))
        signs = row["weight"] > 4, row["rate"] > 0.5, row["day"].month > 6, row["member"]
        if n % 4 == 3:
            row[chooser.choice(FEATURES)] = None
        rows.append(row | {"y": "high" if sum(signs) + chooser.random() > 2.5 else "low"})
    return rows


@dataclass
class Delimited:
    delimiter: str
    decimal: str
    dates: str
    booleans: tuple
    missing: str
    options: dict = field(default_factory=dict)

    def cell(self, name, value):
        if value is None:
            return self.missing
        if name == "rate":
            return f"{value:.1%}".replace(".", self.decimal)
        if name == "weight":
            return str(value).replace(".", self.decimal)
        if name == "day":
            return value.strftime(self.dates)
        return self.booleans[value] if name == "member" else value

    def write(self, rows):
        writer = csv.writer(file := io.StringIO(), delimiter=self.delimiter)
        writer.writerow(rows[0])
        writer.writerows([self.cell(*cell) for cell in row.items()] for row in rows)
        return file.getvalue().encode()


class JsonLines:
    options = None

    def cell(self, name, value):
        return value.isoformat() if isinstance(value, date) else value

    def write(self, rows):
        return "\n".join(json.dumps(row, default=str) for row in rows).encode()


class Parquet(JsonLines):
    def write(self, rows):
        pl.DataFrame(rows).write_parquet(file := io.BytesIO())
        return file.getvalue()


class Workbook(JsonLines):
    def write(self, rows):
        book = openpyxl.Workbook()
        for cells in [rows[0], *(row.values() for row in rows)]:
            book.active.append(list(cells))
        for cell in book.active["B"]:
            cell.number_format = "0.0%"
        book.save(file := io.BytesIO())
        return file.getvalue()


DIALECTS = {
    "american": Delimited(",", ".", "%m/%d/%Y", ("False", "True"), "NA"),
    "british": Delimited(",", ".", "%d/%m/%Y", ("no", "yes"), "-200", {"missing": "-200"}),
    "german": Delimited(";", ",", "%d.%m.%Y", ("0", "1"), ""),
    "french": Delimited("\t", ",", "%d/%m/%Y", ("N", "Y"), "néant", {"missing": "néant"}),
    "jsonl": JsonLines(),
    "parquet": Parquet(),
    "workbook": Workbook(),
}
