"""Holds an API process's counts and kept predictions, and saves them from a thread of its own.

A prediction never waits for the database, and never fails because of it. While the database is
away the records wait here, up to a limit; past it they are dropped, and counted in the metrics.
"""

import threading
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from app.monitoring import kept
from app.monitoring.hourly_counts import add_counts, current_hour
from app.registry.database import Database
from app.registry.records import Json
from app.registry.refs import StoredVersion
from app.runtime import metrics
from app.runtime.logs import log
from app.serving.served import ServedModel
from app.serving.traffic import Traffic
from models.core.arrays import Floats
from models.core.contract import Predictions
from models.core.data.dates import iso_from_seconds
from models.core.data.table import Table
from models.core.problems import Problem
from models.monitoring.profile import row_count

_SAVE_SECONDS = 0.25
"""How often kept predictions are saved."""
SAVED_EVERYWHERE_SECONDS = 4 * _SAVE_SECONDS
"""How long to wait until every replica has saved the predictions that it holds now."""
_COUNTS_SECONDS = 2.0
_MAX_UNSAVED_HOURS = 24
_BYTES_PER_REQUEST, _BYTES_PER_ROW = 1500, 100


class _Request(NamedTuple):
    stored: StoredVersion
    time: float
    ids: Sequence[str]
    table: Table
    answers: Sequence[Predictions]
    """For one slice of the table after another."""
    size_bytes: int


class Recorder:
    def __init__(self, database: Database, max_buffer_bytes: int) -> None:
        self._database, self._max_buffer_bytes = database, max_buffer_bytes
        self._watched: dict[Traffic, tuple[StoredVersion, weakref.ref[ServedModel]]] = {}
        self._unsaved_counts: dict[tuple[StoredVersion, int], Floats] = {}
        self._requests: deque[_Request] = deque()
        # Each has one writer: the event loop, and whoever holds the lock.
        self._bytes_in = self._bytes_out = 0
        self._saving, self._stopped = threading.Lock(), threading.Event()

    def watch(self, served: ServedModel) -> None:
        self._watched[served.traffic] = served.stored, weakref.ref(served)

    def keep(
        self, served: ServedModel, ids: Sequence[str], table: Table, answers: Sequence[Predictions]
    ) -> None:
        """Call it from the event loop only."""
        size = _BYTES_PER_REQUEST + _BYTES_PER_ROW * len(ids) + _size_bytes(table, answers)
        held = self._bytes_in - self._bytes_out
        if held and held + size > self._max_buffer_bytes:
            metrics.DROPPED.labels(*served.metric_labels, "predictions").inc(len(ids))
            return
        self._bytes_in += size
        self._requests.append(_Request(served.stored, time.time(), ids, table, answers, size))

    def start(self) -> None:
        threading.Thread(target=self._keep_saving, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if not self._try_to_save(with_counts=True):
            waiting = sum(len(request.ids) for request in self._requests)
            counted = sum(map(row_count, self._unsaved_counts.values()))
            log.warning(f"Monitoring lost {waiting} kept predictions and {counted} counted rows")

    def save(self, *, with_counts: bool = True) -> None:
        """Returns once all that this process has answered so far is in the database."""
        with self._saving:
            if with_counts:
                self._take_counts()
                self._save_counts()
            self._save_predictions()

    def _keep_saving(self) -> None:
        counts_due = 0.0
        while not self._stopped.wait(_SAVE_SECONDS):
            if with_counts := time.monotonic() >= counts_due:
                counts_due = time.monotonic() + _COUNTS_SECONDS
            if not self._try_to_save(with_counts=with_counts):
                self._stopped.wait(1)

    def _try_to_save(self, *, with_counts: bool) -> bool:
        try:
            self.save(with_counts=with_counts)
        except Problem:
            return False  # The alias cache logs an outage.
        except Exception:
            log.exception("Monitoring could not save its records, and will try again")
            return False
        return True

    def _take_counts(self) -> None:
        hour, unsaved = current_hour(), self._unsaved_counts
        for traffic, (stored, served) in list(self._watched.items()):
            if served() is None:  # It has left the cache, and its last request has ended.
                del self._watched[traffic]
            if (counts := traffic.take()) is not None:
                unsaved[stored, hour] = unsaved.get((stored, hour), 0) + counts
        for stored, old in [key for key in unsaved if key[1] <= hour - _MAX_UNSAVED_HOURS]:
            dropped = metrics.DROPPED.labels(stored.name, str(stored.version), "counts")
            dropped.inc(row_count(unsaved.pop((stored, old))))

    def _save_counts(self) -> None:
        for (stored, hour), counts in list(self._unsaved_counts.items()):
            with self._database.transaction() as session:
                add_counts(session, stored.name, stored.version, hour, counts)
            del self._unsaved_counts[stored, hour]
            metrics.SAVED_ROWS.labels(stored.name, str(stored.version)).inc(row_count(counts))

    def _save_predictions(self) -> None:
        """Requests leave the queue only once they are saved. Saving one twice does no harm."""
        left = len(self._requests)
        while left:
            by_version, count, rows = defaultdict(list), 0, 0
            while count < left and rows < kept.BATCH_ROWS:
                request = self._requests[count]
                by_version[request.stored].append(request)
                count, rows = count + 1, rows + len(request.ids)
            for stored, requests in by_version.items():
                for batch in kept.batches(chain.from_iterable(map(_records, requests))):
                    with self._database.transaction() as session:
                        kept.keep(session, stored.name, stored.version, batch)
            self._bytes_out += sum(self._requests.popleft().size_bytes for _ in range(count))
            left -= count


def _size_bytes(table: Table, answers: Sequence[Predictions]) -> int:
    size = table.numbers.nbytes + sum(each.scores.nbytes for each in answers)
    for column in table.categories:
        size += column.codes.nbytes + sum(50 + len(str(value)) for value in column.values)
    return size + sum(50 + len(text or "") for texts in table.texts for text in texts)


def _records(request: _Request) -> Iterator[Json]:
    start, stored = 0, request.stored
    for labels, scores in request.answers:
        end = start + len(labels)
        rows = _rows_as_sent(request.table.between(start, end))
        for key, row, label, values in zip(
            request.ids[start:end], rows, labels.tolist(), scores.astype("<f8"), strict=True
        ):
            yield {
                "name": stored.name,
                "id": key,
                "version": stored.version,
                "created_at": request.time,
                "row": orjson.dumps(row),
                "label": label,
                "scores": values.tobytes(),
            }
        start = end


def _rows_as_sent(table: Table) -> Iterator[Json]:
    """NaN becomes null when it is written as JSON."""
    numbers, texts = iter(table.numbers.T.tolist()), iter(table.texts)
    categories = iter(table.categories)
    columns: list[Sequence[object]] = []
    for _, kind in table.features:
        if kind == "category":
            codes, values = next(categories)
            cells = [*(v if type(v) is not int or abs(v) < 2**63 else str(v) for v in values), None]
            columns.append([cells[code] for code in codes.tolist()])
        elif kind == "date":
            columns.append([iso_from_seconds(s) if s == s else None for s in next(numbers)])
        else:
            columns.append(next(texts if kind == "text" else numbers))
    names = [feature.name for feature in table.features]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
