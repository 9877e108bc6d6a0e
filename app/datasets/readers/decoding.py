"""Bytes to text."""

from pathlib import Path

import chardet

from app.datasets.intake import Intake
from models.core.problems import Problem

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))] + ["gb18030"]
_PIECE_BYTES = 1 << 20


def encoding_of(data: bytes, intake: Intake) -> str | None:
    """None if the bytes are not text."""
    if given := intake.options.encoding:
        return given
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_UNICODE + _WINDOWS, compat_names=False
    )["encoding"]
    return "utf-8" if found == "ascii" else found


def as_utf8(path: Path, intake: Intake, scratch: Path) -> Path:
    """The file itself if it is UTF-8, else a copy that is."""
    encoding = intake.reading.encoding = encoding_of(_telling_bytes(path), intake)
    if encoding is None:
        raise Problem(
            "unknown_format",
            "This is not a format that can be read: send delimited text, JSON, a workbook, "
            "Parquet, ARFF or a zip of labelled files. If it is text, set encoding.",
        )
    if encoding in ("utf-8", "utf-8-sig"):
        return path
    copy = scratch / "utf-8"
    with path.open(encoding=encoding, newline="") as source, copy.open("wb") as target:
        while text := source.read(_PIECE_BYTES):
            target.write(text.encode())
    return copy


def undecodable(error: UnicodeError, encoding: str | None) -> Problem:
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = f" near {bytes(error.object[max(error.start - 20, 0) : error.end + 10])!r}"
    return Problem(
        "wrong_encoding",
        f"The data is not valid {encoding or 'Unicode'} text{near}. Save it as UTF-8, or set "
        "encoding.",
    )


def _telling_bytes(path: Path) -> bytes:
    """All of a small file; of a large one, the first few MB that are not plain ASCII."""
    pieces: list[bytes] = []
    with path.open("rb") as file:
        while len(pieces) < 4 and (piece := file.read(_PIECE_BYTES)):
            if not pieces or not piece.isascii() or b"\0" in piece:
                pieces.append(piece + file.readline(_PIECE_BYTES))
                if b"\0" in piece:
                    return b"".join(pieces)[: len(pieces) * _PIECE_BYTES]
    return b"".join(pieces)
