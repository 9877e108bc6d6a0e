import gzip
import json
import threading
import time

import pytest

from app.datasets import arrival
from app.datasets.ingest import ingest_arriving
from app.datasets.options import Limits, ReadOptions
from app.datasets.readers import delimited, formats
from tests.app.datasets.reading import Dataset, read

TABLE = "n,note\n" + "".join(f'{n * 7},"line one\nline {n % 9}"\n' for n in range(600))


@pytest.fixture
def read_arriving(tmp_path, small_parts, monkeypatch):
    """Gives None where the file has to be read again once it is whole."""
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 500)
    monkeypatch.setattr(formats, "_HEAD_BYTES", 500)
    monkeypatch.setattr(arrival, "_PATIENCE_SECONDS", 60)

    def run(content):
        has_head, parts = threading.Event(), {}

        def write():
            with (tmp_path / "file").open("wb", buffering=0) as file, arrival.arriving(file):
                for start in range(0, len(content), 601):
                    file.write(content[start : start + 601])
                    has_head.set()
                    time.sleep(0.004)

        writer = threading.Thread(target=write)
        writer.start()
        has_head.wait()
        description = ingest_arriving(tmp_path / "file", ReadOptions(), Limits(), parts.__setitem__)
        writer.join()
        return description and Dataset(description, parts)

    return run


@pytest.mark.parametrize(
    "text",
    [TABLE, f"\ufeff{TABLE}", f"{TABLE}1,Müller\n", f"{TABLE}\nSource: our own survey\n"],
    ids=range(4),
)
def test_a_table_reads_the_same_while_it_arrives(read_arriving, text):
    early, whole = read_arriving(text.encode()), read(text)
    assert early.description == whole.description
    assert early.cells() == whole.cells()


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode("utf-16"),
        f"{TABLE}1,Müller\n".encode("cp1252"),
        f"{TABLE}1,2,3\n{TABLE[7:]}".encode(),
        gzip.compress(TABLE.encode(), 0),
        "".join(json.dumps({"n": n * 7}) + "\n" for n in range(900)).encode(),
    ],
    ids=["UTF-16", "late Windows-1252", "late fault", "gzip", "JSON Lines"],
)
def test_any_other_file_waits_until_it_is_whole(read_arriving, content):
    assert read_arriving(content) is None
