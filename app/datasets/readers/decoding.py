"""Detects a file's text encoding, and converts the file to UTF-8."""

import re
from collections.abc import Iterable
from pathlib import Path

import chardet

from app.datasets.context import ReadContext
from models.core.messages import shown
from models.core.problems import Problem

_UTF8 = ("utf-8", "utf-8-sig")
_UNICODE = ["ascii", *_UTF8, "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))] + ["gb18030"]
# Added to its confidence: a short text fits several code pages, and this one is the commonest.
_CP1252_BONUS = 0.025
_PIECE_BYTES = 1 << 18
_SAMPLE_BYTES = 1 << 15


def encoding_of(pieces: Iterable[bytes], context: ReadContext) -> str | None:
    """The encoding that the user gave, else the detected one; None if the bytes are not text."""
    if given := context.options.encoding:
        return given
    if not (sample := _non_ascii_sample(pieces)):
        return "utf-8"
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_UNICODE + _WINDOWS, compat_names=False
    )
    best = max(found, key=lambda f: f["confidence"] + _CP1252_BONUS * (f["encoding"] == "cp1252"))
    encoding = "utf-8" if best["encoding"] == "ascii" else best["encoding"]
    is_weak_guess = len(sample) < 100 or best is not found[0]
    is_doubtful = encoding in _WINDOWS and found[0]["encoding"] != "cp1252" and is_weak_guess
    if is_doubtful and not any(notice["code"] == "encoding_guessed" for notice in context.warnings):
        text = shown(sample.decode(str(encoding), "replace"))
        message = f"Read as {encoding}, which gives {text}. If that is garbled, set encoding."
        context.warn("encoding_guessed", message)
    return encoding


def _non_ascii_sample(pieces: Iterable[bytes]) -> bytes:
    """The words that are not ASCII. Among a table's digits, the detector would overlook them."""
    words: dict[bytes, None] = {}
    for index, piece in enumerate(pieces):
        if index == 0 and b"\0" in piece:  # UTF-16 or not text: neither has such words.
            return piece[: 2 * _SAMPLE_BYTES]
        if not piece.isascii():
            lines = b"\n".join(line for line in piece.splitlines() if not line.isascii())
            words.update((w, None) for w in re.split(rb"[\0-/;]+", lines) if not w.isascii())
            if index > 0 or sum(map(len, words)) > _SAMPLE_BYTES:
                break
    return b" ".join(words)


def as_utf8(path: Path, context: ReadContext, scratch: Path) -> Path:
    """The file itself if it is UTF-8, else a copy that is."""
    with path.open("rb") as file:
        pieces = iter(lambda: file.read(_PIECE_BYTES) + file.readline(1 << 24), b"")
        encoding = context.reading.encoding = encoding_of(pieces, context)
    if encoding is None:
        raise Problem(
            "unknown_format",
            "This is not a format that can be read: send delimited text, JSON, a workbook, "
            "Parquet, ARFF or a zip of labelled files. If it is text, set encoding.",
        )
    if encoding in _UTF8:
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
