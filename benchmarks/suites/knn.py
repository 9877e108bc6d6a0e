"""Exact neighbour search beside scikit-learn, its Intel extension, faiss and two k-d trees.

Every contender gets the same scaled numbers and votes among five neighbours. A batch is timed from
the training rows to the labels, so building an index counts. Answers differ where rows tie at the
fifth distance or in the vote, which each peer settles in its own way.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.race import OURS, Contender, Race
from benchmarks.tables import Split

K = 5

Fit = Callable[[Split], Callable[[], Callable[[Any], Any]]]
"""Prepares the data, untimed; then fits; then gives the labels of the chosen test rows."""


def _shifted_mnist() -> Split:
    images, labels = tables.mnist_images()
    squares = images.reshape(-1, 28, 28)
    shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1)]
    train = np.concatenate([np.roll(squares[:7500], shift, (1, 2)) for shift in shifts])
    return Split(train.reshape(-1, 784), np.tile(labels[:7500], 8), images[7500:], labels[7500:])


def _noise(row_count: int, width: int, query_count: int) -> Split:
    numbers = np.random.default_rng(0).normal(size=(row_count + query_count, width))
    # Two classes cannot tie in a vote of five, so the answers show whether the neighbours agree.
    labels = (numbers[:, 0] + numbers[:, 1] > 0).astype(int)
    return Split(numbers[:row_count], labels[:row_count], numbers[row_count:], labels[row_count:])


def _as_matrices(load: Callable[[], Split]) -> Split:
    split = load()
    return split._replace(train=split.train.to_numpy(), test=split.test.to_numpy())


def _scaled_adult() -> Split:
    split = tables.adult(gaps=False)
    numbers = split.train.select_dtypes("number")
    train, test = (
        frame.assign(**(frame[numbers.columns] - numbers.mean()) / numbers.std())
        for frame in (split.train, split.test)
    )
    return split._replace(train=train, test=test)


def _matrices(split: Split, dtype: Any) -> tuple[Any, Any]:
    """For a peer. A category becomes columns in which a mismatch costs 1, as it does for us."""
    import pandas as pd

    train, test = split.train, split.test
    if not isinstance(train, np.ndarray):
        both = pd.concat((train, test))
        one_hot = pd.get_dummies(both.select_dtypes(exclude="number")) * 0.5**0.5
        train, test = np.split(np.hstack((both.select_dtypes("number"), one_hot)), [len(train)])
    return np.ascontiguousarray(train, dtype), np.ascontiguousarray(test, dtype)


def _ours(split: Split) -> Any:
    from models.knn import ALGORITHM

    training = tables.our_training(split.train, split.train_labels)
    queries = training.encoding.encode(tables.our_table(split.test))[0]
    params = ALGORITHM.params(k=K, weights="uniform", scale="none", feature_weights="none")

    def fit() -> Any:
        model = ALGORITHM.fit(training, params)
        return lambda row: model.predict(queries if row is None else queries.take(row)).labels

    return fit


def _peer(build: Callable[[Any, Any], Callable[[Any], Any]], dtype: Any = np.float32) -> Fit:
    def prepare(split: Split) -> Any:
        train, test = _matrices(split, dtype)
        labels = np.unique(split.train_labels, return_inverse=True)[1]

        def fit() -> Any:
            predict = build(train, labels)
            return lambda row: predict(test if row is None else test[row])

        return fit

    return prepare


def _majority(votes: Any) -> Any:
    width = votes.max() + 1
    cells = votes + width * np.arange(len(votes))[:, None]
    return np.bincount(cells.ravel(), minlength=width * len(votes)).reshape(-1, width).argmax(1)


def _scikit_learn(train: Any, labels: Any) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(K, n_jobs=-1).fit(train, labels).predict


def _intelex(train: Any, labels: Any) -> Any:
    from sklearnex.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(K).fit(train, labels).predict


def _faiss(train: Any, labels: Any) -> Any:
    import faiss

    index = faiss.IndexFlatL2(train.shape[1])
    index.add(train)
    return lambda rows: _majority(labels[index.search(rows, K)[1]])


def _scipy(train: Any, labels: Any) -> Any:
    from scipy.spatial import KDTree

    tree = KDTree(train, balanced_tree=False)
    return lambda rows: _majority(labels[tree.query(rows, K, workers=-1)[1]])


def _pykdtree(train: Any, labels: Any) -> Any:
    from pykdtree.kdtree import KDTree

    tree = KDTree(train)
    return lambda rows: _majority(labels[tree.query(rows, K)[1]])


def _batch(prepare: Fit) -> Contender:
    def contender(split: Split) -> Callable[[], Any]:
        fit = prepare(split)
        return lambda: fit()(None)

    return contender


def _one_at_a_time(prepare: Fit) -> Contender:
    """Fifty requests to a model that has been serving for a while."""

    def contender(split: Split) -> Callable[[], Any]:
        predict = prepare(split)()
        predict(np.arange(50, 100))
        return lambda: np.concatenate([predict(np.array([row])) for row in range(50)])

    return contender


_FAISS = {OURS: _ours, "faiss": _peer(_faiss)}
_FLAT = _FAISS | {"scikit-learn": _peer(_scikit_learn), "intelex": _peer(_intelex)}
_TREES = _FAISS | {
    "scikit-learn": _peer(_scikit_learn, np.float64),
    "intelex": _peer(_intelex),
    "SciPy": _peer(_scipy, np.float64),
    "pykdtree": _peer(_pykdtree),
}


def _race(
    name: str,
    target: float,
    data: Callable[[], Split],
    fits: dict[str, Fit],
    work: Callable[[Fit], Contender] = _batch,
) -> Race:
    return Race(name, target, data, {contender: work(fit) for contender, fit in fits.items()})


RACES = [
    _race("kNN, shifted MNIST 60,000 × 784, 2,500 queries", 2, _shifted_mnist, _FLAT),
    _race("kNN, letter", 2, partial(_as_matrices, tables.letter), _FLAT),
    _race("kNN, 0/1 digits", 2, partial(_as_matrices, tables.digits), _FLAT),
    _race("kNN, Adult", 2, _scaled_adult, _FLAT),
    _race("kNN, 500,000 × 3, 100,000 queries", 2, partial(_noise, 500_000, 3, 100_000), _TREES),
    _race("kNN, 500,000 × 8, 10,000 queries", 2, partial(_noise, 500_000, 8, 10_000), _TREES),
    _race("kNN, noise 50,000 × 20, 5,000 queries", 2, partial(_noise, 50_000, 20, 5000), _FLAT),
    _race("kNN, noise 20,000 × 100, 200 queries", 2, partial(_noise, 20_000, 100, 200), _FLAT),
    _race("kNN, 50 single queries, 60,000 × 784", 5, _shifted_mnist, _FAISS, _one_at_a_time),
    _race(
        "kNN, noise 50,000 × 128, 4,000 queries", 0.8, partial(_noise, 50_000, 128, 4000), _FAISS
    ),
]
