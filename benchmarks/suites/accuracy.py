"""Test error at default settings, beside scikit-learn's default estimators on the same split."""

from collections.abc import Callable, Mapping
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from benchmarks.tables import (
    TABLES,
    TEXTS,
    Split,
    adult,
    our_table,
    our_training,
    usual_preparation,
)
from models import algorithm_named


class Contest(NamedTuple):
    peer: Callable[[], Any]
    text_peer: Callable[[], Any]
    target_ratio: float
    published_adult_error: float


_tree = partial(DecisionTreeClassifier, random_state=0)

CONTESTS = {
    "knn": Contest(
        KNeighborsClassifier,
        lambda: make_pipeline(TfidfVectorizer(), KNeighborsClassifier()),
        0.85,
        0.2035,
    ),
    "decision-tree": Contest(_tree, lambda: make_pipeline(CountVectorizer(), _tree()), 0.9, 0.1554),
    "naive-bayes": Contest(
        GaussianNB, lambda: make_pipeline(CountVectorizer(), MultinomialNB()), 0.75, 0.1612
    ),
}


def our_errors(name: str, split: Split, *, text: bool = False) -> int:
    algorithm = algorithm_named(name)
    training = our_training(split.train, split.train_labels, text=text)
    model = algorithm.fit(training, algorithm.params())
    rows, _ = model.encoding.encode(our_table(split.test, text=text))
    return int(np.sum(np.array(model.classes)[model.predict(rows).labels] != split.test_labels))


def peer_errors(name: str, split: Split, *, text: bool = False) -> int:
    if text:
        pipeline = CONTESTS[name].text_peer()
        train, test = (frame.iloc[:, 0].fillna("") for frame in (split.train, split.test))
    else:
        pipeline = make_pipeline(usual_preparation(split.train), CONTESTS[name].peer())
        train, test = split.train, split.test
    return int(np.sum(pipeline.fit(train, split.train_labels).predict(test) != split.test_labels))


def main(only: str) -> None:
    """`only` keeps the results whose "algorithm/data" holds it: `knn/`, `/iris`, `knn/iris`."""
    print("Test error, Tellwhy / scikit-learn. A ratio adds one error to each side, so that a")
    print("table with no errors neither divides by zero nor outweighs the rest.\n")
    ratios = _compare(TABLES, only, text=False)
    means = [
        f"**{geometric_mean(ratios[name]):.3f}** (target {contest.target_ratio:.2f})"
        if ratios[name]
        else ""
        for name, contest in CONTESTS.items()
    ]
    _print_row("Geometric mean of the ratios", *means)
    print()
    _compare(TEXTS, only, text=True)
    if names := _chosen("adult-without-gaps", only):
        print("\n| Adult without gaps | Tellwhy | Published |\n|---|---|---|")
        split = adult(gaps=False)
        for name in names:
            error = our_errors(name, split) / len(split.test)
            _print_row(name, f"{error:.2%}", f"{CONTESTS[name].published_adult_error:.2%}")


def _compare(
    sources: Mapping[str, Callable[[], Split]], only: str, *, text: bool
) -> dict[str, list[float]]:
    _print_row("Texts" if text else "Table", *CONTESTS)
    _print_row(*["---"] * (len(CONTESTS) + 1))
    ratios: dict[str, list[float]] = {name: [] for name in CONTESTS}
    for source, load in sources.items():
        if not (names := _chosen(source, only)):
            continue
        split, cells = load(), dict.fromkeys(CONTESTS, "")
        for name in names:
            ours, peers = our_errors(name, split, text=text), peer_errors(name, split, text=text)
            ratios[name].append(ratio := (ours + 1) / (peers + 1))
            rows = len(split.test)
            cells[name] = f"{ours / rows:.2%} / {peers / rows:.2%} ({ratio:.2f})"
        _print_row(source, *cells.values())
    return ratios


def _chosen(source: str, only: str) -> list[str]:
    return [name for name in CONTESTS if only in f"{name}/{source}"]


def _print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
