"""The kept rows that have outcomes, as tables for a job to learn from or to test on.

They never become a dataset, so that a row which is deleted or expires is gone. A job works on a
copy of its own, which is the same for all its steps and is freed when it ends.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
import orjson

from app.datasets.ingest import ingest_rows
from app.datasets.options import Limits
from app.datasets.storage.table import StoredTable
from app.monitoring import kept
from app.registry.blobs import Blob
from app.registry.records import Json
from app.serving.card import LearntOutcomes
from models.core.arrays import Floats, Mask
from models.core.data.dates import seconds_from_iso

_HELD_OUT_EVERY = 4
_NO_LIMITS = Limits.model_construct(max_unpacked_bytes=1 << 62)


class OutcomeRows:
    """Chunk 0 of the blob, written last, has each row's time and draw. The others have the rows."""

    def __init__(self, blob: Blob, name: str) -> None:
        self._blob = blob
        if 0 not in blob.positions():
            self._copy(name)
        stamps = np.frombuffer(blob.get(0), "<f8").reshape(-1, 2)
        self._times: Floats = stamps[:, 0]
        self.count = len(stamps)
        self._drawn: Mask = stamps[:, 1] % _HELD_OUT_EVERY == 0
        """What a job that also learns from outcomes tests on. An id is always on the same side."""

    def _copy(self, name: str) -> None:
        stamps = []
        found = kept.rows_with_outcomes(self._blob.database, name)
        for position, batch in enumerate(kept.batches(found), 1):
            pairs = (b"[%b,%b]" % (each.row, each.actual) for each in batch)
            self._blob.put(position, b"[%b]" % b",".join(pairs))
            stamps.append(np.array([(each.outcome_at, each.draw) for each in batch], "<f8"))
        self._blob.put(0, b"".join(each.tobytes() for each in stamps))

    @cached_property
    def all(self) -> Mask:
        return np.ones(self.count, bool)

    def to_learn(self, *, holds_out: bool, time_by: str | None) -> LearntOutcomes:
        """The record of a version that learns from these rows."""
        record = LearntOutcomes(rows=0, until=self._times.max(initial=0), held_out=holds_out)
        if holds_out and time_by:
            # Rows from between those that were learnt would flatter a forecast.
            times = self._column(time_by)
            if len(distinct := np.unique(times[~np.isnan(times)])) > 1:
                first = distinct[len(distinct) * (_HELD_OUT_EVERY - 1) // _HELD_OUT_EVERY]
                record.held_out_from = time_by, float(first)
        record.rows = int(self.learnt(record).sum())
        return record

    def learnt(self, record: LearntOutcomes | Json | None) -> Mask:
        """The rows that the version with this record learnt from."""
        if record is None:
            return ~self.all
        record = LearntOutcomes.model_validate(record)
        held_out = self._drawn & record.held_out
        if record.held_out_from:
            held_out = self._column(record.held_out_from[0]) >= record.held_out_from[1]
        return (self._times <= record.until) & ~held_out

    def _column(self, name: str) -> Floats:
        """A number or date feature of every row; NaN where a row has none."""
        values = np.full(self.count, np.nan)
        for position, row in enumerate(_Rows(self._blob, "", self.all)):
            with suppress(KeyError, TypeError, ValueError):
                cell = row[name]
                values[position] = seconds_from_iso(cell) if type(cell) is str else float(cell)
        return values

    def table(self, target: str, wanted: Mask) -> StoredTable:
        """Those rows, of which there must be some, with the outcome in the column `target`."""
        parts: dict[int, bytes] = {}
        description = ingest_rows(_Rows(self._blob, target, wanted), _NO_LIMITS, parts.__setitem__)
        # The rows were checked when they were sent, so these would be only guesses about types.
        description.warnings = [w for w in description.warnings if w["code"] == "absent_key"]
        return StoredTable(description, parts.__getitem__)


class _Rows:
    """Reads the chunks anew for each pass, so that few rows are Python objects at once."""

    def __init__(self, blob: Blob, target: str, wanted: Mask) -> None:
        self._blob, self._target, self._wanted = blob, target, wanted

    def __iter__(self) -> Iterator[Json]:
        for position, wanted in enumerate(kept.batches(self._wanted.tolist()), 1):
            pairs = orjson.loads(self._blob.get(position))
            for (row, actual), is_wanted in zip(pairs, wanted, strict=True):
                if is_wanted:
                    yield row | {self._target: actual}
