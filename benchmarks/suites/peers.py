"""Default `auto` jobs beside default CatBoost, and on texts beside logistic regression on TF-IDF.

With `PEER_ANSWERS` set to a folder, CatBoost's answers and times are kept there and reused.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.markdown import print_header, print_row
from benchmarks.race import PEER_PYTHON, ROOT
from benchmarks.suites.accuracy import JobScores, default_job, peer_answers
from benchmarks.tables import TEXTS, Split, indexed_tables, our_table, reuters
from models import ALGORITHMS, algorithm_named
from models.core.metrics import CLASS_METRICS, RMSE

Sources = Mapping[str, Callable[[], Split]]


def main(only: str) -> None:
    """`only` is a part of a table's name, or `classification`, `regression` or `texts`."""
    groups = {
        "classification": (indexed_tables("classification"), _print_classification),
        "regression": (indexed_tables("regression"), _print_regression),
        "texts": (TEXTS | {"reuters": reuters}, _print_texts),
    }
    for group, (sources, print_group) in groups.items():
        if chosen := {name: load for name, load in sources.items() if only in f"{group}/{name}"}:
            print_group(chosen)


def _auto(split: Split, *, text: bool = False) -> tuple[JobScores, float]:
    """The job and its seconds, which include encoding the rows and scoring the test."""
    task = "regression" if split.train_labels.dtype.kind == "f" else "classification"
    names = [name for name in ALGORITHMS if task in algorithm_named(name).tasks]
    start = time.perf_counter()
    return default_job(names, split, text=text), time.perf_counter() - start


def _catboost(name: str, split: Split) -> tuple[Any, float]:
    """Its answers for the test rows, and the seconds of its fit."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "split.pickle")
        answers = Path(os.environ.get("PEER_ANSWERS", folder), f"{name}.npz")
        if not answers.exists():
            pd.to_pickle(tuple(split), source)
            command = [PEER_PYTHON, "-m", "benchmarks.catboost_peer", str(source), str(answers)]
            subprocess.run(command, cwd=ROOT, check=True)
        with np.load(answers) as saved:
            return saved["answers"], float(saved["seconds"])


def _print_classification(sources: Sources) -> None:
    headings = "Log loss", "Errors", "Errors, most probable class", "Reported log loss"
    print_header("Classes, over CatBoost", *headings, "Seconds, ours / peer", "Speed")
    results = []
    for name, load in sources.items():
        split = load()
        (job, seconds), (theirs, peer_seconds) = _auto(split), _catboost(name, split)
        truth = np.unique(split.train_labels).searchsorted(split.test_labels)
        peer_loss = CLASS_METRICS["log_loss"].score(truth, theirs.argmax(1), theirs)
        errors = [count / np.sum(theirs.argmax(1) != truth) for count in _errors(job, split)]
        loss = job.tested["log_loss"]
        ratios = loss / peer_loss, *errors, job.reported["log_loss"] / loss
        results.append((*ratios, peer_seconds / seconds))
        print_row(name, *_cells(*ratios), *_time_cells(seconds, peer_seconds))
    *means, speed = map(geometric_mean, zip(*results, strict=True))
    print_row("Geometric mean", *_cells(*means), "", f"{speed:.1f}×")
    print_row("Target", "0.97", "1.0", "", "", "", "2×")


def _print_regression(sources: Sources) -> None:
    headings = "RMSE", "Reported RMSE", "Coverage", "Widths, upper / lower decile"
    print_header("Numbers, over CatBoost", *headings, "Seconds, ours / peer", "Speed")
    results, coverages = [], []
    for name, load in sources.items():
        split = load()
        (job, seconds), (theirs, peer_seconds) = _auto(split), _catboost(name, split)
        rmse, scores = job.tested["rmse"], _answers(job, split).scores
        narrow, wide = np.quantile(scores[:, 2] - scores[:, 1], [0.1, 0.9])
        ratios = rmse / RMSE.score(split.test_labels, theirs), job.reported["rmse"] / rmse
        results.append((*ratios, wide / narrow, peer_seconds / seconds))
        coverages.append(job.tested["interval_coverage"])
        intervals = f"{coverages[-1]:.1%}", f"{wide / narrow:.1f}"
        print_row(name, *_cells(*ratios), *intervals, *_time_cells(seconds, peer_seconds))
    *means, widths, speed = map(geometric_mean, zip(*results, strict=True))
    intervals = f"{mean(coverages):.1%}", f"{widths:.1f}"
    print_row("Geometric mean", *_cells(*means), *intervals, "", f"{speed:.1f}×")
    print_row("Target", "0.99", "", "88 to 93%", "", "", "2×")


def _print_texts(sources: Sources) -> None:
    print_header("Texts", "Errors, ours / TF-IDF and logistic regression", "Ratio", "Seconds")
    for name, load in sources.items():
        split = load()
        job, seconds = _auto(split, text=True)
        # Chinese has no spaces, so there the peer gets characters and their pairs, as we do.
        options = {"analyzer": "char", "ngram_range": (1, 2)} if name == "waimai" else {}
        peer = make_pipeline(TfidfVectorizer(**options), LogisticRegression())
        theirs = np.sum(peer_answers(peer, split, text=True) != split.test_labels)
        ours, size = _errors(job, split, text=True)[0], len(split.test)
        rates = f"{ours / size:.2%} / {theirs / size:.2%}"
        print_row(name, rates, *_cells(ours / theirs), f"{seconds:.1f}")


def _answers(job: JobScores, split: Split, *, text: bool = False) -> Any:
    return job.model.predict(job.model.encoding.encode(our_table(split.test, text=text))[0])


def _errors(job: JobScores, split: Split, *, text: bool = False) -> list[int]:
    """Of the labels as given, which may favour a rare class, and of the most probable class."""
    answers, classes = _answers(job, split, text=text), np.array(job.model.classes)
    codes = answers.labels, answers.scores.argmax(1)
    return [int(np.sum(classes[each] != split.test_labels)) for each in codes]


def _cells(*ratios: float) -> list[str]:
    return [f"{ratio:.3f}" for ratio in ratios]


def _time_cells(seconds: float, peer_seconds: float) -> tuple[str, str]:
    return f"{seconds:.1f} / {peer_seconds:.1f}", f"{peer_seconds / seconds:.1f}×"
