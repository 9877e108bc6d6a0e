import gzip
import json
import threading
import time

import pytest

from app.datasets.arrival import arriving
from app.datasets.readers import delimited, formats
from models.core.problems import Problem
from tests.app.datasets.reading import read, refusal

TABLE = "n,note\n" + "".join(f'{n * 7},"line one\nline {n % 9}"\n' for n in range(600))


@pytest.fixture
def read_arriving(tmp_path, small_parts, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 500)
    monkeypatch.setattr(formats, "_HEAD_BYTES", 500)

    def run(content):
        has_head = threading.Event()

        def write():
            with (tmp_path / "file").open("wb", buffering=0) as file, arriving(file):
                for start in range(0, len(content), 601):
                    file.write(content[start : start + 601])
                    has_head.set()
                    time.sleep(0.004)

        writer = threading.Thread(target=write)
        writer.start()
        has_head.wait()
        try:
            return read(tmp_path / "file")
        finally:
            writer.join()

    return run


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode(),
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        f"{TABLE}1,Müller\n".encode(),
        f"{TABLE}1,Müller\n".encode("cp1252"),
        f"{TABLE}\nSource: our own survey\n".encode(),
        gzip.compress(TABLE.encode(), 0),
        "".join(json.dumps({"n": n * 7}) + "\n" for n in range(900)).encode(),
    ],
    ids=range(8),
)
def test_a_file_reads_the_same_while_it_arrives(read_arriving, content):
    early, whole = read_arriving(content), read(content)
    assert early.description == whole.description
    assert early.cells() == whole.cells()


def test_a_late_fault_is_the_same_too(read_arriving):
    content = f"{TABLE}1,2,3\n{TABLE[7:]}".encode()
    with pytest.raises(Problem) as caught:
        read_arriving(content)
    assert (caught.value.code, caught.value.message) == ("ragged_row", refusal(content).message)
