"""The least that makes a workbook of one sheet, Data, in the formats that openpyxl cannot write."""

import struct
from xml.sax.saxutils import escape

from tests.app.datasets.reading import zipped

_SECTOR_BYTES = 512
_FREE, _END, _FAT = -1, -2, -3


def ods(rows):
    def cell(value):
        kind = 'string"' if isinstance(value, str) else f'float" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f'<table:table-cell office:value-type="{kind}>{text}</table:table-cell>'

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": f"<manifest:manifest {spaces}/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def xls(rows):
    """BIFF8 records, in a compound file."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def stream(kind, records):
        return record(0x809, struct.pack("<HH12x", 0x600, kind)) + records + record(0xA)

    def cell(row, column, value):
        place = struct.pack("<HH2x", row, column)
        if isinstance(value, str):
            text = struct.pack("<H?", len(value), True) + value.encode("utf-16-le")
            return record(0x204, place + text)
        return record(0x203, place + struct.pack("<d", value))

    def contents(sheet_start):
        return stream(0x5, record(0x85, struct.pack("<I2xBx4s", sheet_start, 4, b"Data")))

    cells = (cell(r, c, value) for r, row in enumerate(rows) for c, value in enumerate(row))
    return _compound_file(contents(len(contents(0))) + stream(0x10, b"".join(cells)))


def _compound_file(workbook):
    """A header, then sectors: the table of their chains, the directory, and eight of workbook."""

    def entry(name, kind, child, start, size):
        text = f"{name}\0".encode("utf-16-le")
        return struct.pack(
            "<64sHBx3i36xiQ", text, len(text), kind, _FREE, _FREE, child, start, size
        )

    def numbers(*values):
        return struct.pack(f"<{len(values)}i", *values)

    size = 8 * _SECTOR_BYTES
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x", 62, 3, 0xFFFE, 9, 6)
    header += numbers(0, 1, 1, 0, size, _END, 0, _END, 0, 0)
    chains = numbers(_FAT, _END, *range(3, 10), _END)
    directory = entry("Root Entry", 5, 1, _END, 0) + entry("Workbook", 2, _FREE, 2, size)
    tables = (table.ljust(_SECTOR_BYTES, b"\xff") for table in (header, chains))
    return b"".join([*tables, directory.ljust(_SECTOR_BYTES, b"\0"), workbook.ljust(size, b"\0")])
