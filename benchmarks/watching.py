"""Times work that a running service does, and samples its memory meanwhile."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from benchmarks.race import Lap


def seconds_of(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def watched(service: psutil.Process, work: Callable[[], Any]) -> Lap:
    """The memory is the most that all the service's processes held beyond what they did before."""
    family = [service, *service.children(recursive=True)]

    def held() -> float:
        total = 0
        for process in family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total / 2**20

    samples, done = [held()], threading.Event()

    def sample() -> None:
        while not done.wait(0.03):
            samples.append(held())

    threading.Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    try:
        answer = work()
    finally:
        done.set()
    return Lap(time.perf_counter() - started, max(samples) - samples[0], answer)
