"""What one candidate did on one fold, and the same as bytes for another machine."""

import io
from typing import NamedTuple, Self

import numpy as np
import orjson

from models.core.contract import Json
from models.tasks.contract import Arrays


class Trial(NamedTuple):
    validation: Json | None = None
    """`SupervisedTask.score` within the fold's training rows, if there is a choice to make."""
    test: Arrays | None = None
    """`SupervisedTask.test_fold` on its held-out rows."""
    failure: str = ""

    def to_bytes(self) -> bytes:
        header = np.frombuffer(orjson.dumps([self.validation, self.failure]), np.uint8)
        np.savez(file := io.BytesIO(), allow_pickle=False, header=header, **self.test or {})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = dict(np.load(io.BytesIO(data)))
        validation, failure = orjson.loads(arrays.pop("header").tobytes())
        return cls(validation, arrays or None, failure)
