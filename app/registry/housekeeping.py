"""A process's heartbeat, and the chores that follow from others' falling silent."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.registry import blobs, processes
from app.registry.database import Database
from app.registry.records import new_id
from app.runtime.logs import log
from models.core.problems import Problem

_PERIOD_SECONDS = 2.0


class Housekeeper:
    def __init__(self, database: Database, *, is_trainer: bool) -> None:
        self.process_id = new_id()
        self._database = database
        self._is_trainer = is_trainer
        self._abandoned: set[blobs.Blob] = set()
        self._stopped = threading.Event()
        self._last_beat = self._steady_from = time.monotonic()

    def start(self) -> None:
        self._beat()
        threading.Thread(target=self._repeat, args=(self._beat,), daemon=True).start()
        self.add_chore(self._sweep)

    def add_chore(self, chore: Callable[[], None]) -> None:
        steadily = partial(self._when_steady, chore)
        threading.Thread(target=self._repeat, args=(steadily,), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        with suppress(Problem), self._database.transaction() as session:
            processes.leave(session, self.process_id)

    def abandon(self, blob: blobs.Blob) -> None:
        """Discard a blob of ours unless it was kept: now, or when the database is back."""
        self._abandoned.add(blob)
        with suppress(Problem):
            blob.abandon()
            self._abandoned.discard(blob)

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._stopped.wait(_PERIOD_SECONDS):
            try:
                chore()
            except Problem as problem:
                log.warning(problem.message)
            except Exception:
                log.exception("Housekeeping failed, and will be tried again")

    def _beat(self) -> None:
        with self._database.transaction() as session:
            processes.beat(session, self.process_id, is_trainer=self._is_trainer)
        if self._was_cut_off():
            self._steady_from = time.monotonic() + 3 * _PERIOD_SECONDS
        self._last_beat = time.monotonic()

    def _was_cut_off(self) -> bool:
        return time.monotonic() - self._last_beat > 3 * _PERIOD_SECONDS

    def _when_steady(self, chore: Callable[[], None]) -> None:
        # After an outage everyone looks dead, so the others get time to beat again.
        if not self._was_cut_off() and time.monotonic() >= self._steady_from:
            chore()

    def _sweep(self) -> None:
        for blob in list(self._abandoned):
            self.abandon(blob)
        blobs.sweep(self._database)
