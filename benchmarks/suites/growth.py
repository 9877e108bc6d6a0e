"""A default job's time and peak memory, on a table and on one ten times as long."""

import os
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.generated import blobs
from benchmarks.markdown import marked, print_header, print_row
from benchmarks.watching import seconds_of
from models import ALGORITHMS, algorithm_named
from models.core.contract import Training
from models.core.data.table import Categorical, Feature, Table
from models.core.model_file import ModelFile, save_model
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Candidate, Plan
from models.warm_up import warm_up

_ROWS = 100_000, 1_000_000
_SHAPES = {
    "4 numbers": (4, 0),
    "8 numbers": (8, 0),
    "20 numbers": (20, 0),
    "6 + 6 categories": (6, 6),
}
_MEMORY_TARGET = 4


def _job(algorithm: str, table: Table, target: Categorical) -> None:
    is_classifier = "classification" in algorithm_named(algorithm).tasks
    training = Training.of(table, target if is_classifier else None)
    outcome = Experiment(Plan(candidates=[Candidate(algorithm=algorithm)]), training).run()
    with Path(os.devnull).open("wb") as nowhere:
        save_model(ModelFile(outcome.algorithm, outcome.model, {}), nowhere)


def _table(rows: int, numbers: int, categories: int) -> tuple[Table, Categorical]:
    values, labels = blobs(rows, numbers + categories)
    features = [Feature(f"x{n}", "number") for n in range(numbers)]
    features += [Feature(f"c{n}", "category") for n in range(categories)]
    levels = np.clip(values[:, numbers:] + 4, 0, 7).astype(np.int32).T
    coded = [Categorical(codes.copy(), list("abcdefgh")) for codes in levels]
    table = Table(features, values[:, :numbers].copy(), coded)
    return table, Categorical(labels.astype(np.int32), list("abcde"))


def _measured(algorithm: str, rows: int, shape: tuple[int, int]) -> tuple[float, float]:
    """Seconds; and the peak, the table included, over its size as float64 with its target."""
    table, target = _table(rows, *shape)
    job = partial(_job, algorithm, table, target)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    held = table.numbers.nbytes + sum(c.codes.nbytes for c in (*table.categories, target))
    return seconds_of(job), (held + peak) / (8 * rows * (sum(shape) + 1))


def main(only: str) -> None:
    warm_up()
    print_header(
        "Job", f"Seconds, {_ROWS[0]:,} / {_ROWS[1]:,} rows", "Growth", "Peak over the table"
    )
    for algorithm in ALGORITHMS:
        for label, shape in _SHAPES.items():
            if only in (name := f"{algorithm}, {label}"):
                (short, long), shares = zip(
                    *(_measured(algorithm, n, shape) for n in _ROWS), strict=True
                )
                peaks = (marked(f"{share:.1f}×", is_met=share < _MEMORY_TARGET) for share in shares)
                print_row(
                    name, f"{short:.2f} / {long:.2f}", f"{long / short:.1f}×", " / ".join(peaks)
                )
