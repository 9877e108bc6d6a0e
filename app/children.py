"""Child processes for work that is slow, hungry, or may have to be stopped at any moment."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import psutil

from app.logs import configure_logs, log
from models.core.problems import Problem

Result = TypeVar("Result")

SPAWN = multiprocessing.get_context("spawn")

_WATCH_SECONDS = 0.2
_IDLE_MEMORY_BYTES = 600 << 20
_NICENESS = 10


class ChildDied(Exception):
    pass


def follow_parent() -> None:
    """End this process when its parent ends, even by `kill -9`."""

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(parent,), daemon=True).start()


def _start_child(log_level: str) -> None:
    follow_parent()
    # A terminal signals the whole group, but the parent decides when work in flight may end.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Predictions come first on a shared machine.
    os.nice(_NICENESS)
    configure_logs(log_level)


def _run_logged(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except Exception as error:
        if not isinstance(error, Problem):
            # The stack does not survive the way back to the parent.
            log.exception("A child process failed")
        raise


class _Child:
    """One process with a pipe of its own: a pool's shared pipe stays locked after a `kill -9`."""

    def __init__(self, log_level: str, prepare: Callable[[], None]) -> None:
        self.executor = ProcessPoolExecutor(1, SPAWN, _start_child, (log_level,))
        self.process = psutil.Process(self.executor.submit(os.getpid).result())
        self.executor.submit(prepare)

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            return int(self.process.memory_info().rss)
        return 0

    def kill(self) -> None:
        with suppress(psutil.Error):
            self.process.kill()


class Children:
    """Runs functions in up to `count` processes, each of which first calls `prepare`."""

    def __init__(self, count: int, log_level: str, prepare: Callable[[], None]) -> None:
        self._spawn = partial(_Child, log_level, prepare)
        self._turns = threading.Semaphore(count)
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._closed = False

    def keep_one_ready(self) -> None:
        """Start a process in the background unless one is idle, so that no call waits for it."""

        def start() -> None:
            with self._lock, suppress(BrokenProcessPool, psutil.Error):
                if not self._idle and not self._closed:
                    self._idle.append(self._spawn())

        threading.Thread(target=start, daemon=True).start()

    def run(self, work: Callable[[], Result], watch: Callable[[int], None]) -> Result:
        """Wait for `work`, which must pickle. If `watch` raises, the child is killed."""
        try:
            with self._turns, self._borrowed() as child:
                future = child.executor.submit(_run_logged, work)
                while not wait([future], _WATCH_SECONDS).done:
                    watch(child.memory_bytes())
            return future.result()
        except (BrokenProcessPool, psutil.Error) as error:
            raise ChildDied from error

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in (*self._idle, *self._busy):
                child.kill()

    @contextmanager
    def _borrowed(self) -> Iterator[_Child]:
        with self._lock:
            if self._closed:
                raise ChildDied
            self._idle = [child for child in self._idle if child.memory_bytes()]
            child = self._idle.pop() if self._idle else self._spawn()
            self._busy.add(child)
        reusable = False
        try:
            yield child
            # Allocators keep what a large task took; a new process gives it back.
            reusable = 0 < child.memory_bytes() < _IDLE_MEMORY_BYTES
        finally:
            with self._lock:
                self._busy.remove(child)
                if reusable:
                    self._idle.append(child)
            if not reusable:
                child.kill()
                self.keep_one_ready()
