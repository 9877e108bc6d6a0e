"""A zip of labelled files: each is one row."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from posixpath import basename, dirname
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from app.datasets.context import Block, Heading, Line, ReadContext, in_blocks, unreadable
from app.datasets.readers.decoding import encoding_of
from app.datasets.readers.documents import bitmap_lines, pixel_headings, text_heading
from models.core.messages import listed, shown
from models.core.problems import Problem

_TABLE = re.compile(r"(?i)\.(csv|tsv|jsonl?|ndjson|xls[xmb]?|ods|parquet|arff|data)$")
_IGNORED = re.compile(r"(?i)(^|/)(\.[^/.]|__MACOSX/|thumbs\.db$|desktop\.ini$|readme(\.\w+)?$)")
_SPLIT = re.compile("(?i)train|test|valid")
_ZIP64_END_BYTES = 98
_IS_ENCRYPTED, _HAS_UTF8_NAME = 0x1, 0x800


def open_archive(path: Path, context: ReadContext) -> ZipFile:
    """Open a zip if its declared sizes are within the limits. `zipfile` reads no more than that."""
    _check_members(_declared_members(path), context)
    try:
        archive = ZipFile(path)
    except (NotImplementedError, ValueError, OSError) as error:
        raise unreadable("a zip", error) from None
    try:
        members = archive.infolist()
        _check_members(len(members), context)
        context.check_unpacked(sum(member.file_size for member in members))
        for member in members:
            is_plain = member.compress_type in (ZIP_STORED, ZIP_DEFLATED)
            if member.flag_bits & _IS_ENCRYPTED or not is_plain or member.header_offset < 0:
                raise unreadable("a zip", "it has a password, or a compression other than deflate")
    except Problem:
        archive.close()
        raise
    return archive


def _declared_members(path: Path) -> int:
    """The file count in the ZIP64 end record, or 0. Listing over 65,535 files would take long."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _ZIP64_END_BYTES, 0))
        end = file.read()
    return int.from_bytes(end[32:40], "little") if end.startswith(b"PK\6\6") else 0


def _check_members(count: int, context: ReadContext) -> None:
    context.limits.enforce("max_archive_members", count, "The number of files in the zip")


def only_table(archive: ZipFile, context: ReadContext) -> ZipInfo | None:
    """The member to read as a table, unless this is a zip of labelled files."""
    members = _members(archive, context)
    tables = [path for path in members if _TABLE.search(path)]
    if len(tables) > 1 and len(tables) * 2 > len(members):
        raise Problem(
            "several_tables",
            f"The zip holds several tables. Set folder to one of: {listed(tables)}.",
        )
    has_notes = len(tables) == 1 and len(members) < 5 and len({*map(dirname, members)}) == 1
    if len(members) == 1 or has_notes:
        return members[(tables or list(members))[0]]
    return None


def read_archive(archive: ZipFile, context: ReadContext) -> Iterator[Block]:
    context.reading.folder = context.options.folder
    members = _without_loose_files(_members(archive, context), context)
    labels = _labels(list(members), context)
    return in_blocks(_rows(archive, members, labels, context))


def _members(archive: ZipFile, context: ReadContext) -> dict[str, ZipInfo]:
    named = ((_name(member), member) for member in archive.infolist())
    members = {
        name: member
        for name, member in named
        if not name.endswith("/") and not _IGNORED.search(name)
    }
    if not members:
        raise Problem("no_rows", "The zip holds no files to read.")
    if not (folder := (context.options.folder or "").replace("\\", "/").strip("/")):
        return members
    if chosen := {path: m for path, m in members.items() if f"/{folder}/" in f"/{path}/"}:
        return chosen
    folders = listed(sorted({*map(dirname, members)}))
    raise Problem("unknown_folder", f"The zip has no folder {shown(folder)}. It has: {folders}.")


def _without_loose_files(members: dict[str, ZipInfo], context: ReadContext) -> dict[str, ZipInfo]:
    """Leave out files, such as a licence, that lie beside the labelled folders."""
    top, *folders = sorted({*map(dirname, members)})
    is_above = not top or all(folder.startswith(f"{top}/") for folder in folders)
    if len(folders) < 2 or not is_above or context.options.label_from == "name":
        return members
    loose = [path for path in members if dirname(path) == top]
    context.warn("skipped_files", f"Skipped {listed(loose)} beside the labelled folders.")
    return {path: member for path, member in members.items() if dirname(path) != top}


def _name(member: ZipInfo) -> str:
    """A member's path. macOS and Linux write it as UTF-8 without setting the flag for that."""
    name = member.filename
    if not (name.isascii() or member.flag_bits & _HAS_UTF8_NAME):
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")


def _labels(paths: list[str], context: ReadContext) -> list[str]:
    folders = [basename(dirname(path)) for path in paths]
    prefixes = [name.partition("_")[0] if "_" in name else "" for name in map(basename, paths)]
    source = context.options.label_from
    if source is None:
        by_name = all(prefixes) and len(set(prefixes)) > 1
        if len(set(folders)) == 1:
            source = "name" if by_name or not folders[0] else "folder"
        elif by_name and all(map(_SPLIT.search, set(folders))):
            source = "name"
            context.warn(
                "several_folders",
                f"Read all of {listed(sorted(set(folders)))}, labelled by the files' names. Set "
                "folder to read only one of them.",
            )
        else:
            source = "folder"
    context.reading.label_from = source
    return folders if source == "folder" else prefixes


def _rows(
    archive: ZipFile, members: dict[str, ZipInfo], labels: list[str], context: ReadContext
) -> Iterator[Line]:
    shape = None
    for number, ((path, member), label) in enumerate(zip(members.items(), labels, strict=True), 1):
        text = _text(archive, member, path, context)
        lines = bitmap_lines(text)
        found = (len(lines), len(lines[0])) if lines else None
        if number == 1:
            shape = found
            pixels = shape[0] * shape[1] if shape else 0
            cells = pixel_headings(pixels, context) if pixels else [text_heading(context)]
            context.headings = [Heading("label", "category"), *cells]
        if shape and found != shape:
            raise Problem(
                "invalid_bitmap",
                f"{path!r} is not {shape[0]} lines of {shape[1]} pixels, as the first file "
                "is. Remove it, or set folder to the part of the zip to read.",
            )
        yield Line(number, [label, *"".join(lines)] if shape and lines else [label, text])


def _text(archive: ZipFile, member: ZipInfo, path: str, context: ReadContext) -> str:
    # No encoding takes more than four bytes for a character.
    context.limits.enforce("max_cell_characters", member.file_size // 4, f"The length of {path}")
    data = archive.read(member)
    if (encoding := encoding_of([data], context)) is None:
        raise Problem(
            "unknown_format",
            f"{path!r} is not a text or a text bitmap. Remove it, or set folder to the part "
            "of the zip to read.",
        )
    if context.reading.encoding in (None, "utf-8"):
        context.reading.encoding = encoding
    return data.decode(encoding).replace("\r\n", "\n")
