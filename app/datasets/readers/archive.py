"""A zip of labelled files: each is one row."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from posixpath import basename, dirname
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from app.datasets.intake import Block, Heading, Intake, Line, in_blocks, unreadable
from app.datasets.readers.decoding import encoding_of
from app.datasets.readers.documents import bitmap_lines, pixel_headings, text_heading
from models.core.messages import listed, shown
from models.core.problems import Problem

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet", ".arff", ".data")
_CLUTTER = re.compile(r"(?i)(^|/)(\.[^/.]|__MACOSX/|thumbs\.db$|desktop\.ini$|readme(\.\w+)?$)")
_SPLIT = re.compile("(?i)train|test|valid")
_ZIP64_END_BYTES = 98
_IS_ENCRYPTED, _HAS_UTF8_NAME = 0x1, 0x800


def open_archive(path: Path, intake: Intake) -> ZipFile:
    """The zip, if what it says of itself is within the limits. Reading holds it to its word."""
    _check_members(_declared_members(path), intake)
    try:
        archive = ZipFile(path)
    except (NotImplementedError, ValueError, OSError) as error:
        raise unreadable("a zip", error) from None
    try:
        members = archive.infolist()
        _check_members(len(members), intake)
        intake.check_unpacked(sum(member.file_size for member in members))
        for member in members:
            is_plain = member.compress_type in (ZIP_STORED, ZIP_DEFLATED)
            if member.flag_bits & _IS_ENCRYPTED or not is_plain or member.header_offset < 0:
                raise unreadable("a zip", "it has a password, or a compression other than deflate")
    except Problem:
        archive.close()
        raise
    return archive


def _declared_members(path: Path) -> int:
    """The count that a zip of over 65,535 files ends with. Listing them would take long."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _ZIP64_END_BYTES, 0))
        end = file.read()
    return int.from_bytes(end[32:40], "little") if end.startswith(b"PK\6\6") else 0


def _check_members(count: int, intake: Intake) -> None:
    intake.limits.enforce("max_archive_members", count, "The number of files in the zip")


def only_table(archive: ZipFile, intake: Intake) -> ZipInfo | None:
    """The member to read as a table, unless this is a zip of labelled files."""
    members = _members(archive, intake)
    tables = [path for path in members if path.lower().endswith(_TABLES)]
    if len(tables) > 1 and len(tables) * 2 > len(members):
        raise Problem(
            "several_tables",
            f"The zip holds several tables. Set folder to one of: {listed(tables)}.",
        )
    has_notes = len(tables) == 1 and len(members) < 5 and len({*map(dirname, members)}) == 1
    if len(members) == 1 or has_notes:
        return members[(tables or list(members))[0]]
    return None


def read_archive(archive: ZipFile, intake: Intake) -> Iterator[Block]:
    intake.reading.folder = intake.options.folder
    members = _without_loose_files(_members(archive, intake), intake)
    labels = _labels(list(members), intake)
    return in_blocks(_rows(archive, members, labels, intake))


def _members(archive: ZipFile, intake: Intake) -> dict[str, ZipInfo]:
    named = ((_name(member), member) for member in archive.infolist())
    members = {
        name: member
        for name, member in named
        if not name.endswith("/") and not _CLUTTER.search(name)
    }
    if not members:
        raise Problem("no_rows", "The zip holds no files to read.")
    if not (folder := (intake.options.folder or "").replace("\\", "/").strip("/")):
        return members
    if chosen := {path: m for path, m in members.items() if f"/{folder}/" in f"/{path}/"}:
        return chosen
    folders = listed(sorted({*map(dirname, members)}))
    raise Problem("unknown_folder", f"The zip has no folder {shown(folder)}. It has: {folders}.")


def _without_loose_files(members: dict[str, ZipInfo], intake: Intake) -> dict[str, ZipInfo]:
    """A licence or an index that lies beside the labelled folders is not a row."""
    top, *folders = sorted({*map(dirname, members)})
    is_above = not top or all(folder.startswith(f"{top}/") for folder in folders)
    if len(folders) < 2 or not is_above or intake.options.label_from == "name":
        return members
    loose = [path for path in members if dirname(path) == top]
    intake.warn("skipped_files", f"Skipped {listed(loose)} beside the labelled folders.")
    return {path: member for path, member in members.items() if dirname(path) != top}


def _name(member: ZipInfo) -> str:
    """macOS and Linux write names as UTF-8 without saying so."""
    name = member.filename
    if not (name.isascii() or member.flag_bits & _HAS_UTF8_NAME):
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")


def _labels(paths: list[str], intake: Intake) -> list[str]:
    folders = [basename(dirname(path)) for path in paths]
    prefixes = [name.partition("_")[0] if "_" in name else "" for name in map(basename, paths)]
    source = intake.options.label_from
    if source is None:
        by_name = all(prefixes) and len(set(prefixes)) > 1
        if len(set(folders)) == 1:
            source = "name" if by_name or not folders[0] else "folder"
        elif by_name and all(map(_SPLIT.search, set(folders))):
            source = "name"
            intake.warn(
                "several_folders",
                f"Read all of {listed(sorted(set(folders)))}, labelled by the files' names. Set "
                "folder to read only one of them.",
            )
        else:
            source = "folder"
    intake.reading.label_from = source
    return folders if source == "folder" else prefixes


def _rows(
    archive: ZipFile, members: dict[str, ZipInfo], labels: list[str], intake: Intake
) -> Iterator[Line]:
    shape = None
    for number, ((path, member), label) in enumerate(zip(members.items(), labels, strict=True), 1):
        text = _text(archive, member, path, intake)
        lines = bitmap_lines(text)
        found = (len(lines), len(lines[0])) if lines else None
        if number == 1:
            shape = found
            cells = pixel_headings(shape[0] * shape[1], intake) if shape else [text_heading(intake)]
            intake.headings = [Heading("label", "category"), *cells]
        if shape and found != shape:
            raise Problem(
                "invalid_bitmap",
                f"{path!r} is not {shape[0]} lines of {shape[1]} pixels, as the first file "
                "is. Remove it, or set folder to the part of the zip to read.",
            )
        yield Line(number, [label, *"".join(lines)] if shape and lines else [label, text])


def _text(archive: ZipFile, member: ZipInfo, path: str, intake: Intake) -> str:
    # No encoding takes more than four bytes for a character.
    intake.limits.enforce("max_cell_characters", member.file_size // 4, f"The length of {path}")
    data = archive.read(member)
    if (encoding := encoding_of([data], intake)) is None:
        raise Problem(
            "unknown_format",
            f"{path!r} is not a text or a text bitmap. Remove it, or set folder to the part "
            "of the zip to read.",
        )
    if intake.reading.encoding in (None, "utf-8"):
        intake.reading.encoding = encoding
    return data.decode(encoding).replace("\r\n", "\n")
