"""What every kind of job has in common: pieces that any machine can do, and one publication."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from sqlalchemy.orm import Session

from app.datasets.in_child import open_table
from app.datasets.storage.table import StoredTable
from app.errors import StorageFull, Unavailable
from app.monitoring.outcome_rows import OutcomeRows
from app.registry import jobs
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.records import JobRecord, Json
from app.registry.refs import select_version, selectors_of
from app.serving.served import load_stored
from models.core.model_file import ModelFile

_MIN_CELL_VISITS_TO_SPREAD = 2_000_000
_PROGRESS_PERIOD_SECONDS = 0.4
_PROGRESS_BEFORE_PUBLISHING = 0.95


class Work(ABC):
    def __init__(self, database: Database, job: JobRecord) -> None:
        self.database = database
        self.job = job
        self._reporting = threading.Lock()
        self._reported_at = time.monotonic()

    @property
    def piece_count(self) -> int:
        return 0

    def piece(self, index: int) -> bytes:
        raise NotImplementedError("This kind of job has no pieces.")

    @abstractmethod
    def join_pieces(self) -> None:
        """Make the result from the stored pieces, and `publish` it."""

    @property
    def is_worth_spreading(self) -> bool:
        if self.piece_count <= 1:
            return False
        described = self.dataset.description
        cell_visits = described.row_count * len(described.columns) * self.piece_count
        return len(described.part_rows) > 1 or cell_visits >= _MIN_CELL_VISITS_TO_SPREAD

    def do_whole(self) -> None:
        self.do_pieces(range(self.piece_count))
        self.join_pieces()

    @cached_property
    def dataset(self) -> StoredTable:
        assert self.job.dataset
        return open_table(self.database, self.job.dataset)

    @cached_property
    def outcomes(self) -> OutcomeRows:
        blob = Blob.begin(self.database, writer=self.job.id, blob_id=f"{self.job.id}-outcomes")
        return OutcomeRows(blob, self.job.model)

    @cached_property
    def pieces(self) -> Blob:
        return Blob.begin(self.database, writer=self.job.id, blob_id=self.job.id)

    def do_pieces(self, indices: Sequence[int]) -> None:
        for index in sorted(set(indices) - self.pieces.positions()):
            self.pieces.put(index, self.piece(index))
            self.report(len(self.pieces.positions()) / (self.piece_count + 1))

    def load_version(self, selector: str | int | None) -> tuple[int, ModelFile]:
        with self.database.transaction() as session:
            known = selectors_of(session, [self.job.model])
        stored = select_version(known, f"{self.job.model}@{selector}")
        return stored.version, load_stored(self.database, stored)

    def report(self, share: float) -> None:
        if time.monotonic() - self._reported_at < _PROGRESS_PERIOD_SECONDS:
            return
        with self._reporting:
            self._reported_at = time.monotonic()
            with suppress(Unavailable, StorageFull), self.database.transaction() as session:
                jobs.set_progress(session, self.job.id, share * _PROGRESS_BEFORE_PUBLISHING)

    def publish(self, store: Callable[[Session, JobRecord], Json]) -> None:
        """Call `store` in one transaction, unless the job has ended or has published before."""
        with self.database.exclusive() as session:
            if job := jobs.unpublished(session, self.job.id):
                job.result = store(session, job)
                self.job = job

    def finish(self) -> None:
        with self.database.exclusive() as session:
            jobs.finish(session, self.job.id)
