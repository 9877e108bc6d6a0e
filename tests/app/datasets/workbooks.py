"""The least that makes a workbook of one sheet, Data, in the formats that openpyxl cannot write."""

import struct
from itertools import accumulate
from xml.sax.saxutils import escape

from tests.app.datasets.reading import zipped

_SECTOR_BYTES = 512
_FREE, _END, _FAT = -1, -2, -3


def ods(rows):
    return ods_of("".join(ods_row("".join(map(ods_cell, row))) for row in rows))


def ods_cell(value, repeats=1):
    start = f'<table:table-cell table:number-columns-repeated="{repeats}"'
    if value is None:
        return f"{start}/>"
    kind = 'string"' if isinstance(value, str) else f'float" office:value="{value}"'
    text = f"<text:p>{escape(str(value))}</text:p>"
    return f'{start} office:value-type="{kind}>{text}</table:table-cell>'


def ods_row(cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'


def ods_of(body):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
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
    cells = (xls_cell(r, c, value) for r, row in enumerate(rows) for c, value in enumerate(row))
    return xls_of([b"".join(cells)])


def xls_record(kind, data=b""):
    return struct.pack("<HH", kind, len(data)) + data


def xls_section(kind, records):
    return xls_record(0x809, struct.pack("<HH12x", 0x600, kind)) + records + xls_record(0xA)


def xls_cell(row, column, value):
    place = struct.pack("<HH2x", row, column)
    if isinstance(value, str):
        text = struct.pack("<H?", len(value), True) + value.encode("utf-16-le")
        return xls_record(0x204, place + text)
    return xls_record(0x203, place + struct.pack("<d", value))


def xls_of(sheets, shared=b""):
    """BIFF8 records, in a compound file: each sheet's, and those that the sheets share."""
    sections = [xls_section(0x10, records) for records in sheets]
    names = [b"Data", *(b"Tab%d" % n for n in range(2, len(sheets) + 1))]

    def contents(first_start):
        starts = accumulate(map(len, sections[:-1]), initial=first_start)
        entries = (
            xls_record(0x85, struct.pack("<I2xBx4s", start, 4, name))
            for start, name in zip(starts, names, strict=True)
        )
        return xls_section(0x5, b"".join(entries) + shared)

    return compound_file(contents(len(contents(0))) + b"".join(sections))


def compound_file(workbook, stream="Workbook"):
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
    directory = entry("Root Entry", 5, 1, _END, 0) + entry(stream, 2, _FREE, 2, size)
    tables = (table.ljust(_SECTOR_BYTES, b"\xff") for table in (header, chains))
    return b"".join([*tables, directory.ljust(_SECTOR_BYTES, b"\0"), workbook.ljust(size, b"\0")])


def xlsb(rows, top=0, left=0):
    """Binary records, in a zip. The table's first cell is at (`top`, `left`)."""

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def record(kind, data=b""):
        return varint(kind) + varint(len(data)) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        place = struct.pack("<I4x", column)
        if isinstance(value, str):
            return record(6, place + text(value))
        return record(5, place + struct.pack("<d", value))

    def row(number, values):
        cells = (cell(column, value) for column, value in enumerate(values, left))
        return record(0, struct.pack("<I13x", number)) + b"".join(cells)

    body = b"".join(row(number, values) for number, values in enumerate(rows, top))
    sheet = record(0x81) + record(0x94, bytes(16)) + record(0x91) + body + record(0x92)
    book = record(0x9C, bytes(8) + text("rId1") + text("Data")) + record(0x90) + record(0x84)
    return office_file(
        "application/vnd.ms-excel.sheet.binary.macroEnabled.main",
        {
            "xl/workbook.bin": book,
            "xl/_rels/workbook.bin.rels": "<Relationships><Relationship Id='rId1' "
            "Target='worksheets/sheet1.bin'/></Relationships>",
            "xl/worksheets/sheet1.bin": sheet,
        },
    )


def office_file(main_type, parts):
    """A zip whose first part is the main one. Like many, it also lists an embedded workbook."""
    embedded = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    main = next(iter(parts))
    types = (
        f'<Types><Default Extension="xlsx" ContentType="{embedded}"/>'
        f'<Override PartName="/{main}" ContentType="{main_type}"/></Types>'
    )
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    links = (
        f'<Relationships><Relationship Id="r" Type="{relation}" Target="{main}"/></Relationships>'
    )
    return zipped({"[Content_Types].xml": types, "_rels/.rels": links} | parts)
