"""Child processes for work that is slow, is large, or may have to be stopped at any moment.

Each has a plain pipe of its own. The standard pools share locks and both ends of their pipes with
their processes, so they hang when one is killed halfway through a reply.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker, util
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

import psutil

from app.runtime.logs import configure_logs, log
from app.settings import Settings
from models.core.problems import Problem

Result = TypeVar("Result")

_CHECK_SECONDS = 0.3
_IDLE_CHECK_SECONDS = 1
_IDLE_MEMORY_BYTES = 600 << 20
_NICENESS = 10
_OBJECTS_PER_COLLECTION = 50_000
# Otherwise glibc hands each part's buffers back to the system, and faults them in again.
_ALLOCATOR_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "67108864"}


class ChildDied(Exception):
    pass


def start_process(target: Callable[[], object], *, daemon: bool = False) -> BaseProcess:
    """A process that ends with this one. Ctrl-C never reaches it: its parent decides its end."""
    process = multiprocessing.get_context("spawn").Process(
        target=_exit_with_parent_then, args=(target,), daemon=daemon
    )
    resource_tracker.ensure_running()  # Starting it later would undo the signal mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return process


def exit_with_parent() -> None:
    """End this process when its parent ends, even by `kill -9`."""

    def wait(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, args=(parent,), daemon=True).start()


def _exit_with_parent_then(target: Callable[[], object]) -> None:
    exit_with_parent()
    target()


def _child_main(pipe: Connection, log_level: str, prepare: Callable[[], None]) -> None:
    # A service manager signals the whole group, but the parent may still need this work.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Predictions come first on a shared machine.
    os.nice(_NICENESS)
    configure_logs(log_level)
    _result_or_error(prepare)
    # Readers make millions of small objects, and each garbage collection scans them all.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_result_or_error(pipe.recv()))


def _result_or_error(work: Callable[[], Result]) -> tuple[Result | None, Exception | None]:
    try:
        return work(), None
    except Problem as problem:
        return None, problem
    except BaseException as error:  # A library's panic is no `Exception`.
        # Logged here, since a traceback does not pickle and the error itself may not.
        log.exception("A child process failed")
        return None, error if isinstance(error, MemoryError | OSError) else RuntimeError()


class _ChildProcess:
    def __init__(self, log_level: str, prepare: Callable[[], None]) -> None:
        self.idle_since = time.monotonic()
        self._pipe, child_end = multiprocessing.Pipe()
        with child_end:
            self.process = start_process(partial(_child_main, child_end, log_level, prepare))

    def call(self, work: Callable[[], Any], check: Callable[[int], None]) -> Any:
        try:
            self._pipe.send(work)
            while not self._pipe.poll(_CHECK_SECONDS):
                check(self.memory_bytes())
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            raise ChildDied from error

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self.process.pid).memory_info().rss)
        return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


class ProcessPool:
    """Runs functions in up to `count` processes, each of which first calls `prepare`.

    A process that has had no work for a while is ended, which gives its memory back.
    """

    def __init__(self, count: int, settings: Settings, prepare: Callable[[], None]) -> None:
        os.environ.update(_ALLOCATOR_SETTINGS | os.environ)
        self._spawn = partial(_ChildProcess, settings.log_level, prepare)
        self._idle_seconds = settings.child_idle_seconds
        self._slots = threading.Semaphore(count)
        self._lock = threading.Lock()
        self._idle: list[_ChildProcess] = []
        self._busy: set[_ChildProcess] = set()
        self._closed = False
        # An exit that skipped `close` would wait for the children for ever.
        util.Finalize(None, self.close, exitpriority=0)
        threading.Thread(target=self._keep_ending_idle_children, daemon=True).start()

    def prestart(self) -> None:
        """Start a process unless one is idle, so that no call waits for it."""
        with self._lock:
            if not self._idle and not self._closed:
                self._idle.append(self._spawn())

    def run(self, work: Callable[[], Result], check: Callable[[int], None]) -> Result:
        """Call `work`, which must pickle, in a child, and return its result.

        Meanwhile `check` is called with the child's memory in bytes. If it raises, the child is
        killed.
        """
        result: Result
        with self._slots, self._borrowed() as child:
            result, error = child.call(work, check)
        if error:
            raise error
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in (*self._idle, *self._busy):
                child.kill()

    def _keep_ending_idle_children(self) -> None:
        while not self._closed:
            time.sleep(_IDLE_CHECK_SECONDS)
            with self._lock:
                # The list is in order of age, since work goes to the child that was last used.
                while (
                    self._idle and self._idle[0].idle_since + self._idle_seconds < time.monotonic()
                ):
                    self._idle.pop(0).kill()

    @contextmanager
    def _borrowed(self) -> Iterator[_ChildProcess]:
        with self._lock:
            if self._closed:
                raise ChildDied
            self._idle = [child for child in self._idle if child.process.is_alive()]
            child = self._idle.pop() if self._idle else self._spawn()
            self._busy.add(child)
        reusable = False
        try:
            yield child
            # Allocators keep what a large task took; a new process gives it back.
            reusable = child.memory_bytes() < _IDLE_MEMORY_BYTES
        finally:
            if not reusable:
                child.kill()
            with self._lock:
                self._busy.remove(child)
                if reusable:
                    child.idle_since = time.monotonic()
                    self._idle.append(child)
        # Not reached when work was cancelled: whoever cancelled it wants the CPU free.
        self.prestart()
