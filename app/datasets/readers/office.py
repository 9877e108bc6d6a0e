"""Tells a workbook from the other office documents, which come in the same containers."""

import re
from pathlib import Path
from posixpath import basename
from zipfile import ZipFile

import olefile

from models.core.problems import Problem

WITH_PASSWORD = "an Office file with a password"

_MANIFEST_BYTES = 1 << 20
# A document also lists the types of what is embedded in it, so only its main part counts.
_MAIN_TYPE = re.compile(
    r"""application/vnd\.(?:[\w.-]+\.main(?=[+"'])|oasis\.opendocument\.\w+)""", re.IGNORECASE
)
_DOCUMENTS = {
    "word": "a Word document",
    "presentationml|powerpoint": "a PowerPoint presentation",
    "opendocument.text": "an OpenDocument text",
    "opendocument.presentation": "an OpenDocument presentation",
}
_OLD_DOCUMENTS = {
    "WordDocument": "a Word document",
    "PowerPoint Document": "a PowerPoint presentation",
    "EncryptedPackage": WITH_PASSWORD,
}


def is_workbook(archive: ZipFile) -> bool:
    """False for a plain zip. Any other office document is refused by name."""
    names = archive.namelist()
    if "Index/Document.iwa" in names:
        raise not_a_table("a Numbers, Pages or Keynote file")
    manifest = next((name for name in names if _is_manifest(name)), None)
    if manifest is None:
        return "xl/workbook.xml" in names
    with archive.open(manifest) as stream:
        main = " ".join(_MAIN_TYPE.findall(stream.read(_MANIFEST_BYTES).decode("latin-1")))
    if re.search("spreadsheet|excel", main) or "xl/workbook.xml" in names:
        return True
    kinds = (kind for pattern, kind in _DOCUMENTS.items() if re.search(pattern, main))
    raise not_a_table(next(kinds, "a document"))


def _is_manifest(name: str) -> bool:
    return name == "mimetype" or basename(name).lower() == "[content_types].xml"


def xls_stream(path: Path) -> bytes:
    """The workbook in a compound file. Any other document of that kind is refused by name."""
    with olefile.OleFileIO(path) as container:
        for name in ("Workbook", "Book"):
            if container.exists(name):
                # olefile follows a damaged chain of sectors round and round until it has that size.
                if max(container.get_size(name), container.root.size) > path.stat().st_size:
                    raise ValueError("a stream is larger than the file")
                return bytes(container.openstream(name).read())
        kinds = (kind for name, kind in _OLD_DOCUMENTS.items() if container.exists(name))
        raise not_a_table(next(kinds, "a document"))


def not_a_table(kind: str) -> Problem:
    return Problem("unknown_format", f"This is {kind}. Save the table as a plain CSV or xlsx file.")
