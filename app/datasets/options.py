"""The user's options for reading a file, and the service's limits on it."""

import io
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from models.core.problems import TooLarge

Format = Literal["delimited", "json", "excel", "parquet", "arff", "zip", "text", "lines", "bitmap"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]
PercentMeaning = Literal["fraction", "points"]

SPACES = " "
WIDE_SPACES = "  "
NO_DELIMITER = "\x1f"
DELIMITERS = {
    "comma": ",",
    "tab": "\t",
    "\\t": "\t",
    "semicolon": ";",
    "bar": "|",
    "space": SPACES,
    "spaces": WIDE_SPACES,
    "none": NO_DELIMITER,
}
LINES_REMEDY = " Set format=lines if each line is one text."


class ReadOptions(BaseModel):
    """Overrides for what is otherwise decided from the file's content."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Format | None = Field(
        None,
        description="The file's format. `text` reads the whole file as one text, `lines` each "
        "line as one, and `bitmap` lines of 0 and 1 as one row of pixels.",
    )
    encoding: str | None = Field(None, description="The text encoding, such as `windows-1252`.")
    delimiter: str | None = Field(
        None,
        description="One character, or `comma`, `tab`, `semicolon`, `bar`, `space` (one or "
        "more), `spaces` (two or more) or `none` (a single column).",
    )
    quote: Literal['"', "'", "none"] | None = Field(
        None, description="The mark around cells that hold the delimiter, or `none`."
    )
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    header_rows: int | None = Field(
        None, ge=1, le=20, description="Rows in the header; their cells are joined into names."
    )
    skip_rows: int | None = Field(
        None, ge=0, le=100_000, description="Lines to skip above the table."
    )
    skip_footer: int | None = Field(
        None, ge=0, le=100, description="Rows to skip at the end; 0 keeps notes and totals."
    )
    decimal: DecimalMark | None = Field(
        None, description="The decimal mark. The other of the two separates thousands."
    )
    date_order: DateOrder | None = Field(None, description="How to read a date like 01/02/2024.")
    percent: PercentMeaning | None = Field(
        None, description="Whether the text 10% is 0.1 (`fraction`) or 10 (`points`)."
    )
    missing: list[str] | None = Field(
        None, max_length=100, description="More values that mean missing, such as `-200`."
    )
    default_missing: bool | None = Field(
        None, description="`false` keeps `?`, `NA`, `null` and the like as words."
    )
    merge_spellings: bool | None = Field(
        None, description="`false` keeps `Yes` and `YES` as different categories."
    )
    sheet: str | None = Field(None, description="A workbook's sheet: its name, or number from 1.")
    folder: str | None = Field(None, description="The folder, or the one file, to read in a zip.")
    label_from: Literal["folder", "name"] | None = Field(
        None, description="In a zip, label each file by its folder, or by its name up to `_`."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None or given in DELIMITERS.values():
            return given
        mark = DELIMITERS.get(given.lower(), given)
        if mark != WIDE_SPACES and (len(mark) != 1 or not mark.isascii() or mark in "\"'\r\n\0"):
            raise ValueError(f"use one ASCII character or one of: {', '.join(DELIMITERS)}")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("use an encoding such as utf-8, windows-1252 or gbk") from None
        return given


class Limits(BaseModel):
    """Each is set above what users bring, and keeps memory and time bounded."""

    max_upload_bytes: int = Field(
        2 << 30, gt=0, description="The largest file that can be uploaded."
    )
    max_unpacked_bytes: int = Field(
        4 << 30,
        gt=0,
        description="The largest size of a file once it is unpacked, and of a stored dataset. A "
        "sheet takes 32 bytes for each cell that it spans.",
    )
    max_archive_members: int = Field(200_000, gt=0, description="The most files in a zip.")
    max_columns: int = Field(20_000, gt=0, description="The most columns in a table.")
    max_cell_characters: int = Field(1_000_000, gt=0, description="The longest cell or text.")
    max_sheet_cells: int = Field(
        50_000_000,
        gt=0,
        description="The most cells that a workbook's sheet may span. In an xls or ods file, all "
        "the sheets count together. An ods sheet counts twice, as does an xls sheet with formulas.",
    )
    max_json_depth: int = Field(16, gt=0, description="The deepest nesting in a JSON row.")

    def enforce(self, limit: str, found: int, subject: str) -> None:
        if found > getattr(self, limit):
            raise self.exceeded(limit, subject)

    def exceeded(self, limit: str, subject: str) -> TooLarge:
        return TooLarge(
            "too_large",
            f"{subject} is over the limit of {getattr(self, limit):,}. "
            f"Send less, or raise TELLWHY_{limit.upper()}.",
        )
