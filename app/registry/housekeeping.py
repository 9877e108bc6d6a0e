"""Background threads: this process's heartbeat, and periodic clean-up after dead processes."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.errors import ReadOnly
from app.registry import blobs, processes
from app.registry.database import Database
from app.registry.records import new_id
from app.runtime.logs import log
from models.core.problems import Problem

_PERIOD_SECONDS = 2.0


class Housekeeper:
    def __init__(self, database: Database, *, is_trainer: bool) -> None:
        self.process_id = new_id()
        self.is_database_read_only = False
        self._database = database
        self._is_trainer = is_trainer
        self._abandoned: set[blobs.Blob] = set()
        self._stopped = threading.Event()
        self._last_heartbeat = self._paused_until = time.monotonic()

    def start(self) -> None:
        self._heartbeat()
        for task in (self._heartbeat, self._database.checkpoint_wal):
            threading.Thread(target=self._repeat, args=(task,), daemon=True).start()
        self.add_periodic_task(self._sweep)

    def add_periodic_task(self, task: Callable[[], None]) -> None:
        unless_paused = partial(self._unless_paused, task)
        threading.Thread(target=self._repeat, args=(unless_paused,), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        with suppress(Problem), self._database.transaction() as session:
            processes.deregister(session, self.process_id)

    def abandon(self, blob: blobs.Blob) -> None:
        """Discard a blob unless it was kept. If the database is down, `_sweep` tries again."""
        self._abandoned.add(blob)
        with suppress(Problem):
            blob.abandon()
            self._abandoned.discard(blob)

    def _repeat(self, task: Callable[[], None]) -> None:
        while not self._stopped.wait(_PERIOD_SECONDS):
            try:
                task()
            except Problem as problem:
                log.warning(problem.message)
            except Exception:
                log.exception("Housekeeping failed, and will be tried again")

    def _heartbeat(self) -> None:
        try:
            with self._database.transaction() as session:
                processes.heartbeat(session, self.process_id, is_trainer=self._is_trainer)
        except ReadOnly:
            self.is_database_read_only = True
            raise
        self.is_database_read_only = False
        if self._missed_heartbeats():
            self._paused_until = time.monotonic() + 3 * _PERIOD_SECONDS
        self._last_heartbeat = time.monotonic()

    def _missed_heartbeats(self) -> bool:
        return time.monotonic() - self._last_heartbeat > 3 * _PERIOD_SECONDS

    def _unless_paused(self, task: Callable[[], None]) -> None:
        # After an outage every process looks dead, until it has had time to send a heartbeat.
        if not self._missed_heartbeats() and time.monotonic() >= self._paused_until:
            task()

    def _sweep(self) -> None:
        for blob in list(self._abandoned):
            self.abandon(blob)
        blobs.sweep(self._database)
