"""Detects a file's format from its content, unpacks it, and calls its reader."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from app.datasets.context import Block, ReadContext, unreadable
from app.datasets.options import Format
from app.datasets.readers.archive import only_table, open_archive, read_archive
from app.datasets.readers.arff import read_arff
from app.datasets.readers.decoding import as_utf8, undecodable
from app.datasets.readers.delimited import read_delimited
from app.datasets.readers.documents import document_format, read_bitmap, read_lines, read_text
from app.datasets.readers.json_rows import read_json
from app.datasets.readers.office import is_workbook, not_a_table
from app.datasets.readers.parquet import read_parquet
from app.datasets.readers.workbook import read_workbook
from models.core.problems import Problem

_ReadFunction = Callable[[Path, ReadContext], Iterator[Block]]
_BINARY_READERS: dict[Format, _ReadFunction] = {"excel": read_workbook, "parquet": read_parquet}
_TEXT_READERS: dict[Format, _ReadFunction] = {
    "delimited": read_delimited,
    "json": read_json,
    "arff": read_arff,
    "text": read_text,
    "lines": read_lines,
    "bitmap": read_bitmap,
}
_GZIP, _OLD_EXCEL, _PARQUET = b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_ZIP = b"PK\3\4", b"PK\5\6"
_HEAD_BYTES = 1 << 18
_JSON = r'\s*(?:\{\s*["}]|\[\s*[\[{\]]|\[[^\r\n]*\]\s*(?:[\r\n]\s*\[|\Z))'


def read_file(path: Path, context: ReadContext) -> Iterator[Block]:
    with TemporaryDirectory(prefix="tellwhy-") as folder, ExitStack() as opened:

        @cache  # Listing a zip takes about as long as reading it.
        def open_zip(path: Path) -> zipfile.ZipFile:
            return opened.enter_context(open_archive(path, context))

        try:
            path, found = _unpacked(path, context, Path(folder), open_zip)
            kind = context.options.format or found
            if kind is None or kind in _TEXT_READERS:
                path = as_utf8(path, context, Path(folder))
            context.reading.format = kind = kind or _text_format(path, context)
            if kind == "zip":
                yield from read_archive(open_zip(path), context)
            else:
                yield from (_BINARY_READERS | _TEXT_READERS)[kind](path, context)
        except UnicodeError as error:
            raise undecodable(error, context.reading.encoding) from None
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise unreadable("a compressed file", error) from None


def _first_bytes(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _unpacked(
    path: Path, context: ReadContext, scratch: Path, open_zip: Callable[[Path], zipfile.ZipFile]
) -> tuple[Path, Format | None]:
    """Unpack a gzip, or a zip of one table. Returns the file, and its format or None for text."""
    magic, is_outermost = _first_bytes(path, 5), context.reading.compression is None
    if magic.startswith(_GZIP) and is_outermost:
        context.reading.compression = "gzip"
        with gzip.open(path) as packed:
            return _unpacked(
                _copy(packed, scratch / "unpacked", context), context, scratch, open_zip
            )
    if magic.startswith(_ZIP):
        if is_workbook(archive := open_zip(path)):
            return path, "excel"
        may_be_table = is_outermost and context.options.format != "zip"
        if not (may_be_table and (member := only_table(archive, context))):
            return path, "zip"
        context.reading.compression, context.reading.folder = "zip", member.filename
        with archive.open(member) as stream:
            return _unpacked(
                _copy(stream, scratch / "unpacked", context), context, scratch, open_zip
            )
    if magic.startswith(_OLD_EXCEL):
        return path, "excel"
    return path, "parquet" if magic == _PARQUET else None


def _copy(source: IO[bytes] | gzip.GzipFile, target: Path, context: ReadContext) -> Path:
    with target.open("wb") as file:
        while piece := source.read(1 << 20):
            context.check_unpacked(file.tell() + len(piece))
            file.write(piece)
    return target


def _text_format(path: Path, context: ReadContext) -> Format:
    head = _first_bytes(path, _HEAD_BYTES).decode("utf-8-sig", "ignore")
    if re.match(_JSON, head):
        return "json"
    if re.match(r"(?:\s|%[^\r\n]*+)*+@relation\s", head, re.IGNORECASE):
        return "arff"
    if head.startswith("{\\rtf"):
        raise not_a_table("a rich text document")
    if kind := document_format(head, context):
        return kind
    if re.match(r"\s*(?:<!doctype|<html|<\?xml|%PDF-)", head, re.IGNORECASE):
        raise Problem(
            "unknown_format", "This is a web page, XML or PDF. Export the table as CSV or xlsx."
        )
    if re.match(r"\s*(?://|```).*[\r\n]" + _JSON, head):
        message = "Line 1 is a comment or a code fence, which JSON does not allow. Remove it."
        raise Problem("invalid_json", message)
    return "delimited"
