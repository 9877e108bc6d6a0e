"""How often drift is reported in windows of real rows that are unchanged, or changed on purpose.

Each table stands for a population. Training sets and windows are drawn from it with replacement,
so a window of any size has the training set's distribution.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.markdown import print_header, print_row
from benchmarks.race import ROOT
from benchmarks.tables import TABLES, indexed_tables, our_table, our_target
from models.core.arrays import Floats, Indices
from models.core.contract import Predictions, Training
from models.core.data.table import Table
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Plan, candidates
from models.monitoring.counting import RowCounter
from models.monitoring.drift import DriftTest
from models.monitoring.profiling import training_profile

EVIDENTLY_PYTHON = os.environ.get("EVIDENTLY_PYTHON", ROOT / ".venv-evidently/bin/python")

_TABLES = "phoneme california telco_churn credit_default hotel_bookings spambase ames mnist".split()  # noqa: SIM905
_TABLES_BESIDE_EVIDENTLY = _TABLES[:2]
_MAX_POPULATION, _MAX_FEATURES = 10_000, 500
_FITS = [("boosted-trees", 500), ("knn", 1000), ("decision-tree", 2000), ("decision-tree", 5000)]
"""Each model's algorithm, and its number of training rows."""
_WINDOWS = {50: 50, 200: 50, 1000: 50, 10_000: 10, 1_000_000: 3}
"""For each size, the number of windows that each model gets."""
_CHANGED_ROWS, _CHANGED_WINDOWS = 1000, 40
_WINDOWS_FOR_EVIDENTLY = 5


class _Window(NamedTuple):
    rows: Indices
    changed: str | None = None
    cells: Any = None
    """The changed feature's."""


@cache
def _population(name: str) -> tuple[Any, Any]:
    known = TABLES | indexed_tables("classification") | indexed_tables("regression")
    split = known[name]()
    frame = pd.concat([split.train, split.test], ignore_index=True)[:_MAX_POPULATION]
    if frame.shape[1] > _MAX_FEATURES:
        frame = frame[frame.std().nlargest(_MAX_FEATURES).index]
    return frame, np.concatenate([split.train_labels, split.test_labels])[:_MAX_POPULATION]


class _Watched:
    """A model that is trained and profiled as a job does it, and the windows that it is sent."""

    def __init__(self, name: str, algorithm: str, training_rows: int) -> None:
        self.frame, labels = _population(name)
        self._table = our_table(self.frame)
        self._random = np.random.default_rng([training_rows, *name.encode()])
        self.learnt = self.unchanged(training_rows).rows
        training = Training.of(self._table.take(self.learnt), our_target(labels[self.learnt]))
        plan = Plan(candidates=candidates(algorithm, {}), task=training.task)
        result = Experiment(plan, training).run()
        profile = training_profile(result.model, training, result.importance, result.held_out)
        self._encoding, self._test = training.encoding, DriftTest(profile)
        self._counter = RowCounter(profile, self._encoding)
        self._answers = result.model.predict(self._encoding.encode(self._table)[0])

    def unchanged(self, size: int) -> _Window:
        return _Window(self._random.integers(len(self.frame), size=size))

    def shifted(self) -> _Window:
        """One number moves up or down by half its standard deviation."""
        numbers = [name for name, kind in self._table.features if kind == "number"]
        name, rows = str(self._random.choice(numbers)), self.unchanged(_CHANGED_ROWS).rows
        step = self._random.choice([-0.5, 0.5]) * self.frame[name].std()
        return _Window(rows, name, self.frame[name].to_numpy()[rows] + step)

    def thinned(self) -> _Window:
        """One feature of any type loses a tenth of its values."""
        name, rows = str(self._random.choice(list(self.frame))), self.unchanged(_CHANGED_ROWS).rows
        is_lost = self._random.random(len(rows)) < 0.1
        return _Window(rows, name, self.frame[name].iloc[rows].mask(is_lost).to_numpy())

    def frame_of(self, window: _Window) -> Any:
        frame = self.frame.iloc[window.rows].reset_index(drop=True)
        return frame.assign(**{window.changed: window.cells}) if window.changed else frame

    def drifted(self, window: _Window) -> list[str]:
        """The names of the features that have, and an empty name for the answers."""
        if window.changed:
            counts = self._counts(window.rows, our_table(self.frame_of(window)))
        elif len(window.rows) <= len(self.frame):
            counts = self._counts(window.rows)
        else:
            # Counts add up, so a row's many copies are counted by the bits of their number.
            copies = np.bincount(window.rows)
            bits = 1 << np.arange(int(copies.max()).bit_length())
            counts = np.sum([bit * self._counts(np.flatnonzero(copies & bit)) for bit in bits], 0)
        series = self._counter.profile.series
        return [series[place].name for place in np.flatnonzero(self._test(counts).drifted)]

    def _counts(self, rows: Indices, table: Table | None = None) -> Floats:
        encoded, unseen = self._encoding.encode(table or self._table.take(rows))
        counts = self._counter.profile.empty_counts()
        answers = Predictions(self._answers.labels[rows], self._answers.scores[rows])
        self._counter.add(counts, encoded, answers, unseen)
        return counts


def _cases(
    model: _Watched, unchanged: dict[int, int], changed: int
) -> Iterator[tuple[str, _Window]]:
    for size, count in unchanged.items():
        yield from ((f"{size:,} rows", model.unchanged(size)) for _ in range(count))
    for _ in range(changed):
        yield "Shift named", model.shifted()
        yield "Missing named", model.thinned()


def _is_reported(window: _Window, drifted: list[str]) -> bool:
    """A false alarm if the window is unchanged; otherwise a change that was rightly named."""
    return window.changed in drifted if window.changed else bool(drifted)


def _print_shares(title: str, lines: dict[str, list[tuple[str, bool]]]) -> None:
    shares = {
        name: pd.DataFrame(found).groupby(0, sort=False)[1].mean() for name, found in lines.items()
    }
    print_header(title, *next(iter(shares.values())).index)
    for name, line in shares.items():
        print_row(name, *(f"{share:.1%}" for share in line))


def print_alarms() -> None:
    lines: dict[str, list[tuple[str, bool]]] = {}
    for name in _TABLES:
        models = (_Watched(name, *fit) for fit in _FITS)
        lines[f"{name} ({_population(name)[0].shape[1]})"] = [
            (case, _is_reported(window, model.drifted(window)))
            for model in models
            for case, window in _cases(model, _WINDOWS, _CHANGED_WINDOWS)
        ]
    everything = [each for line in lines.values() for each in line]
    _print_shares("Table (features)", lines | {"All": everything})


def print_beside_evidently() -> None:
    cases, ours, frames = [], [], []
    sizes = dict.fromkeys([50, 1000, 10_000], _WINDOWS_FOR_EVIDENTLY)
    for name in _TABLES_BESIDE_EVIDENTLY:
        model = _Watched(name, *_FITS[2])
        found = list(_cases(model, sizes, _WINDOWS_FOR_EVIDENTLY))
        cases += found
        ours += [model.drifted(window) for _, window in found]
        reference = model.frame_of(_Window(model.learnt))
        frames += [(_as_lists(reference), _as_lists(model.frame_of(w))) for _, w in found]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "windows.json").write_text(json.dumps(frames))
        command = [EVIDENTLY_PYTHON, "-m", "benchmarks.evidently_peer", f"{folder}/windows.json"]
        environment = os.environ | {"DO_NOT_TRACK": "1"}
        theirs = json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))
    lines = {
        name: [(case, _is_reported(w, each)) for (case, w), each in zip(cases, found, strict=True)]
        for name, found in {"Tellwhy": ours, "Evidently": theirs}.items()
    }
    _print_shares("Detector", lines)


def _as_lists(frame: Any) -> Any:
    """The peer has a pandas of its own, which may not read this one's pickles."""
    return frame.to_dict("list")
