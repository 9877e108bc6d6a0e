"""Default jobs' models on test rows, beside scikit-learn's default estimators on the same split."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import geometric_mean, mean
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.markdown import print_header, print_row
from benchmarks.tables import (
    TABLES,
    TEXTS,
    Split,
    adult,
    indexed_tables,
    our_table,
    our_target,
    our_training,
    usual_preparation,
)
from models import algorithm_named
from models.core.contract import Json, Model
from models.core.metrics import RMSE
from models.evaluation.evaluate import evaluate
from models.evaluation.experiment import Experiment
from models.evaluation.spec import Candidate, Plan

Sources = Mapping[str, Callable[[], Split]]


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
REGRESSION_PEERS = {
    "knn": KNeighborsRegressor,
    "decision-tree": partial(DecisionTreeRegressor, random_state=0),
}
_TARGET_RMSE_RATIO = 0.85


class JobScores(NamedTuple):
    model: Model
    reported: Json
    """The job's own evaluation, which saw only the training rows."""
    tested: Json


def default_job(names: Sequence[str], split: Split, *, text: bool = False) -> JobScores:
    """Runs a job that leaves these algorithms' parameters alone, and tests its model."""
    training = our_training(split.train, split.train_labels, text=text)
    plan = Plan(
        candidates=[Candidate(algorithm=name) for name in names],
        task=training.task,
        calibrate=True if training.classes else None,
    )
    result = Experiment(plan, training).run()
    assert result.evaluation
    test = our_table(split.test, text=text), our_target(split.test_labels)
    return JobScores(result.model, result.evaluation, evaluate(result.model, *test, plan.seed)[0])


def peer_answers(peer: Any, split: Split, *, text: bool = False) -> Any:
    if text:
        train, test = (frame.iloc[:, 0].fillna("") for frame in (split.train, split.test))
    else:
        peer = make_pipeline(usual_preparation(split.train), peer)
        train, test = split.train, split.test
    return peer.fit(train, split.train_labels).predict(test)


def main(only: str) -> None:
    """`only` keeps the results whose "algorithm/data" holds it: `knn/`, `/iris`, `knn/iris`.

    A group's name stands for all of its data: `classic`, `indexed`, `texts` or `regression`.
    """
    print("A ratio of errors adds one to each side, so that a table with no errors neither divides")
    print("by zero nor outweighs the rest. Where the job raised a rare class's cost, the labels")
    print("count as it gave them, and the ratio for the most probable class follows in brackets.")
    print("A gap is the score that the job reported, less that on the test rows.")
    groups = {"classic": TABLES, "indexed": indexed_tables("classification"), "texts": TEXTS}
    for name in CONTESTS:
        for group, sources in groups.items():
            if chosen := _chosen(name, group, sources, only):
                _print_classifiers(name, group, chosen)
    for name in REGRESSION_PEERS:
        chosen = _chosen(name, "regression", indexed_tables("regression"), only)
        if chosen and "regression" in algorithm_named(name).tasks:
            _print_regressions(name, chosen)
    if names := [name for name in CONTESTS if only in f"{name}/adult-without-gaps"]:
        print_header("Adult without missing values", "Tellwhy", "Published")
        for name in names:
            error = default_job([name], adult(gaps=False)).tested["error_rate"]
            print_row(name, f"{error:.2%}", f"{CONTESTS[name].published_adult_error:.2%}")


def _chosen(name: str, group: str, sources: Sources, only: str) -> Sources:
    return {
        source: load
        for source, load in sources.items()
        if only in f"{name}/{source}" or only in f"{name}/{group}"
    }


def _print_classifiers(name: str, group: str, sources: Sources) -> None:
    headings = "Ratio", "Log loss", "Calibration error", "Gap in error", "Gap in log loss"
    print_header(f"{name}, {group}", "Error, ours / peer", *headings)
    contest, text, results = CONTESTS[name], group == "texts", []
    for source, load in sources.items():
        split = load()
        model, reported, tested = default_job([name], split, text=text)
        peer = contest.text_peer() if text else contest.peer()
        answers = model.predict(model.encoding.encode(our_table(split.test, text=text))[0])
        classes = np.array(model.classes)
        ours, most_probable, peers = (
            np.sum(labels != split.test_labels)
            for labels in (
                classes[answers.labels],
                classes[answers.scores.argmax(1)],
                peer_answers(peer, split, text=text),
            )
        )
        ratios = (ours + 1) / (peers + 1), (most_probable + 1) / (peers + 1)
        gaps = [reported[score] - tested[score] for score in ("error_rate", "log_loss")]
        results.append((*ratios, tested["log_loss"], tested["calibration_error"], *gaps))
        errors = f"{ours / len(split.test):.2%} / {peers / len(split.test):.2%}"
        print_row(source, errors, *_classifier_cells(*results[-1]))
    columns = list(zip(*results, strict=True))
    means = *map(geometric_mean, columns[:2]), *map(mean, columns[2:])
    target = "" if text else f"target {contest.target_ratio:.2f}"
    print_row("Mean (geometric for ratios)", target, *_classifier_cells(*means))


def _classifier_cells(
    ratio: float,
    most_probable_ratio: float,
    log_loss: float,
    calibration_error: float,
    error_gap: float,
    log_loss_gap: float,
) -> list[str]:
    aside = "" if ratio == most_probable_ratio else f" ({most_probable_ratio:.3f})"
    scores = f"{log_loss:.3f}", f"{calibration_error:.3f}"
    return [f"{ratio:.3f}{aside}", *scores, f"{error_gap:+.1%}", f"{log_loss_gap:+.3f}"]


def _print_regressions(name: str, sources: Sources) -> None:
    print_header(f"{name}, regression", "RMSE, ours / peer", "Ratio", "Coverage", "Gap in RMSE")
    results = []
    for source, load in sources.items():
        split = load()
        _, reported, tested = default_job([name], split)
        ours = tested["rmse"]
        peers = RMSE.score(split.test_labels, peer_answers(REGRESSION_PEERS[name](), split))
        results.append((ours / peers, tested["interval_coverage"], reported["rmse"] / ours - 1))
        print_row(source, f"{ours:,.6g} / {peers:,.6g}", *_regression_cells(*results[-1]))
    ratios, coverages, gaps = zip(*results, strict=True)
    cells = _regression_cells(geometric_mean(ratios), mean(coverages), mean(gaps))
    print_row("Mean (geometric for ratios)", f"target {_TARGET_RMSE_RATIO:.2f}", *cells)


def _regression_cells(ratio: float, coverage: float, gap: float) -> list[str]:
    return [f"{ratio:.3f}", f"{coverage:.1%}", f"{gap:+.1%}"]
