"""Times contenders on the same work, each in a process of its own on the same cores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.markdown import print_header, print_row, ratio_cells

ROOT = Path(__file__).resolve().parents[1]
PEER_PYTHON = os.environ.get("PEER_PYTHON", str(ROOT / ".venv-peers/bin/python"))
OURS = "tellwhy"

_MAX_REPEATS = 7
_SECONDS_PER_CONTENDER = 1.5

Contender = Callable[[Any], Callable[[], Any]]
"""Takes the data and prepares, untimed; returns the work to time.

The work returns its answer as an array, or a function that gives the answer untimed. A contender
imports its own library, since peers are installed apart.
"""


def share_equal(ours: Any, theirs: Any) -> str:
    return f"{np.mean(ours == theirs):.1%} equal"


@dataclass(frozen=True)
class Race:
    name: str
    target: float
    data: Callable[[], Any]
    contenders: Mapping[str, Contender]
    agreement: Callable[[Any, Any], str] = share_equal


class Lap(NamedTuple):
    seconds: float
    peak_megabytes: float
    answer: Any


def own_peak_megabytes() -> float:
    """Unlike `getrusage`, this leaves out the memory of the process that started this one."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def print_races(suite: str, races: Sequence[Race], core_counts: Sequence[int]) -> None:
    times = "Tellwhy, ms", "Fastest peer, ms"
    print_header("Work", "Cores", *times, "Ratio", "Target", "Peak MB, ours / peer", "Answers")
    for race in races:
        for cores in core_counts:
            _print_race(suite, race, cores)


def _print_race(suite: str, race: Race, cores: int) -> None:
    laps = {name: _run_apart(suite, race, name, cores) for name in race.contenders}
    ours = laps.pop(OURS)
    fastest = min(laps, key=lambda name: laps[name].seconds)
    peer = laps[fastest]
    print_row(
        race.name,
        cores,
        f"{ours.seconds * 1000:,.1f}",
        f"{fastest} {peer.seconds * 1000:,.1f}",
        *ratio_cells(peer.seconds / ours.seconds, race.target),
        f"{ours.peak_megabytes:.0f} / {peer.peak_megabytes:.0f}",
        race.agreement(ours.answer, peer.answer),
    )


def _run_apart(suite: str, race: Race, contender: str, cores: int) -> Lap:
    python = sys.executable if contender == OURS else PEER_PYTHON
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.npy")
        printed = subprocess.run(
            [python, "-m", "benchmarks.race", suite, race.name, contender, answer],
            cwd=ROOT,
            preexec_fn=lambda: os.sched_setaffinity(0, chosen),
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        seconds, peak = json.loads(printed.splitlines()[-1])
        return Lap(seconds, peak, np.load(answer))


def _time_here(suite: str, name: str, contender: str, answer_path: str) -> None:
    race = next(race for race in import_module(suite).RACES if race.name == name)
    work = race.contenders[contender](race.data())
    times: list[float] = []
    # The first run pays for loading code, so all but the slowest contenders get a second.
    while len(times) < _MAX_REPEATS and sum(times[1:] or [sum(times) / 3]) < _SECONDS_PER_CONTENDER:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    peak = own_peak_megabytes()
    np.save(answer_path, np.asarray(answer() if callable(answer) else answer))
    print(json.dumps([min(times), peak]))


if __name__ == "__main__":
    _time_here(*sys.argv[1:])
