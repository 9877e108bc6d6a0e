"""Unpruned trees beside scikit-learn's, grown by the same criterion; then our default fit."""

from collections.abc import Callable
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.markdown import print_against_limit, print_limits_header
from benchmarks.race import OURS, Contender, Race
from benchmarks.tables import (
    TABLES,
    Split,
    continuous,
    mnist_images,
    our_table,
    our_training,
    read_by_pandas,
    usual_preparation,
)

_DEFAULT_FIT_SECONDS = {"adult": 0.6, "iris": 0.025}


def _continuous() -> Split:
    train, labels, test, test_labels = continuous(200_000, 20_000)
    train, test = (pd.DataFrame(cells).rename(columns=str) for cells in (train, test))
    return Split(train, labels.astype(str), test, test_labels.astype(str))


def _mnist() -> Split:
    pixels, digits = mnist_images()
    frame, labels = pd.DataFrame(pixels).rename(columns=str), digits.astype(str)
    return Split(frame[:9000], labels[:9000], frame[9000:], labels[9000:])


def _ours(criterion: str, timed: str, split: Split) -> Callable[[], Any]:
    from models.decision_tree import ALGORITHM

    training = our_training(split.train, split.train_labels)
    rows, _ = training.encoding.encode(our_table(split.test))
    params = ALGORITHM.params.model_validate({"criterion": criterion, "pruning": "none"})

    def errors(model: Any) -> Any:
        labels, scores = model.predict(rows)
        if criterion == "variance":
            return scores[:, 0] - split.test_labels
        return np.array(model.classes)[labels] != split.test_labels

    if timed == "fit":
        return lambda: partial(errors, ALGORITHM.fit(training, params))
    model = ALGORITHM.fit(training, params)
    return lambda: (model.predict(rows), partial(errors, model))[1]


def _scikit_learn(criterion: str, timed: str, split: Split) -> Callable[[], Any]:
    """Encoding is left out of its time, and it gets the float32 cells that it works in."""
    from sklearn.tree import DecisionTreeClassifier

    prepare = usual_preparation(split.train).fit(split.train)
    train = np.asfortranarray(prepare.transform(split.train), np.float32)
    test = np.ascontiguousarray(prepare.transform(split.test), np.float32)
    classes, labels = np.unique(split.train_labels, return_inverse=True)
    tree = DecisionTreeClassifier(
        criterion="gini" if criterion == "gini" else "entropy", random_state=0
    )

    def errors(fitted: Any) -> Any:
        return classes[fitted.predict(test)] != split.test_labels

    if timed == "fit":
        return lambda: partial(errors, tree.fit(train, labels))
    tree.fit(train, labels)
    return lambda: (tree.predict_proba(test), partial(errors, tree))[1]


def _scikit_learn_regressor(split: Split) -> Callable[[], Any]:
    from sklearn.tree import DecisionTreeRegressor

    prepare = usual_preparation(split.train).fit(split.train)
    train = np.asfortranarray(prepare.transform(split.train), np.float32)
    test, tree = prepare.transform(split.test), DecisionTreeRegressor(random_state=0)

    def errors(fitted: Any) -> Any:
        return fitted.predict(test) - split.test_labels

    return lambda: partial(errors, tree.fit(train, split.train_labels))


def _rmse(ours: Any, theirs: Any) -> str:
    return "test RMSE " + " / ".join(f"{np.sqrt(np.mean(e**2)):,.4g}" for e in (ours, theirs))


def _error_rates(ours: Any, theirs: Any) -> str:
    """Ties between splits fall differently, so full trees agree in error, not row by row."""
    return f"test error {ours.mean():.1%} / {theirs.mean():.1%}"


def _race(
    timed: str, name: str, data: Callable[[], Split], target: float, criterion: str = "gini"
) -> Race:
    contenders = {
        OURS: partial(_ours, criterion, timed),
        "scikit-learn": partial(_scikit_learn, criterion, timed),
    }
    return Race(f"Tree {timed}: {name}, {criterion}", target, data, contenders, _error_rates)


def _regression_race(name: str) -> Race:
    data = partial(read_by_pandas, name)
    contenders: dict[str, Contender] = {
        OURS: partial(_ours, "variance", "fit"),
        "scikit-learn": _scikit_learn_regressor,
    }
    return Race(f"Tree fit: {name}, variance", 2, data, contenders, _rmse)


RACES = [
    _race("fit", "200,000 × 30 continuous", _continuous, 10),
    _race("fit", "200,000 × 30 continuous", _continuous, 10, "information_gain"),
    _race("fit", "Adult", TABLES["adult"], 3),
    _race("fit", "covertype", TABLES["covertype"], 3),
    _race("fit", "MNIST pixels", _mnist, 3),
    _race("fit", "letter", TABLES["letter"], 2),
    *map(_regression_race, ("california", "diamonds", "cpu_act")),
    _race("predict", "Adult", TABLES["adult"], 1),
    _race("predict", "covertype", TABLES["covertype"], 1),
]


def main(only: str) -> None:
    from models.decision_tree import ALGORITHM

    print_limits_header()
    for name, target in _DEFAULT_FIT_SECONDS.items():
        split = TABLES[name]()
        training = our_training(split.train, split.train_labels)
        fit = partial(ALGORITHM.fit, training, ALGORITHM.params())
        print_against_limit(
            f"Default fit, search included: {name}", min(repeat(fit, repeat=3, number=1)), target
        )
