"""K-means: Lloyd's iteration from a given start, prediction, and the search at its defaults."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.markdown import print_header, print_row
from benchmarks.race import OURS, Contender, Race
from benchmarks.tables import DATA, letter, mnist_images, our_training

_BEST_KNOWN = {"s1": (15, 8.9176156e12), "birch1": (100, 9.2772858e13)}
_MAX_ITERATIONS = 500
_SEEDS = 10


class _Task(NamedTuple):
    rows: Any
    start: Any


def _colours(row_count: int) -> Any:
    """Like the pixels of a photograph: overlapping, stretched clouds in three dimensions."""
    random = np.random.default_rng(0)
    cloud = random.integers(0, 40, row_count)
    shapes, means = random.normal(0, 9, (40, 3, 3)), random.uniform(0, 255, (40, 3))
    noise = random.normal(size=(len(cloud), 3))
    return means[cloud] + np.einsum("nij,nj->ni", shapes[cloud], noise)


def _letters() -> Any:
    """Whole numbers tie all the time, and each library breaks ties by its own rounding."""
    split = letter()
    rows = np.concatenate((split.train, split.test))
    return rows + np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape)


def _shared_points(name: str) -> Any:
    return np.loadtxt(DATA / "clustering" / f"{name}.data.gz")


def _task(source: Callable[[], Any], k: int) -> _Task:
    rows = np.ascontiguousarray(source(), np.float64)
    return _Task(rows, rows[np.random.default_rng(0).choice(len(rows), k, replace=False)])


def _our_fit(rows: Any, seed: int = 0, **params: Any) -> Callable[[], Any]:
    from models.core.contract import FitContext
    from models.kmeans import ALGORITHM

    training, checked = our_training(rows), ALGORITHM.params(scale="none", **params)
    return lambda: ALGORITHM.fit(training, checked, FitContext(seed))


def _our_lloyd(task: _Task) -> Callable[[], Any]:
    fit, rows = _our_fit(task.rows, init=task.start.tolist()), our_training(task.rows).rows
    return lambda: partial(lambda model: model.predict(rows).labels, fit())


def _estimator(library: str) -> Any:
    if library == "intelex":
        from sklearnex.cluster import KMeans
    else:
        from sklearn.cluster import KMeans
    return KMeans


def _scikit_lloyd(library: str, algorithm: str, task: _Task) -> Callable[[], Any]:
    options = {"init": task.start, "n_init": 1, "tol": 0, "max_iter": _MAX_ITERATIONS}
    estimator = _estimator(library)(len(task.start), algorithm=algorithm, **options)
    return lambda: estimator.fit(task.rows).labels_


def _faiss_lloyd(task: _Task) -> Callable[[], Any]:
    import faiss

    rows, start = task.rows.astype(np.float32), task.start.astype(np.float32)
    options = {"niter": _MAX_ITERATIONS, "max_points_per_centroid": len(rows)}
    means = faiss.Kmeans(rows.shape[1], len(start), min_points_per_centroid=1, **options)

    def train() -> Any:
        means.train(rows, init_centroids=start)
        return lambda: means.assign(rows)[1]

    return train


def _our_predict(task: _Task) -> Callable[[], Any]:
    model = _our_fit(task.start, init=task.start.tolist())()
    rows = our_training(task.rows).rows
    return lambda: model.predict(rows).labels


def _scikit_predict(library: str, task: _Task) -> Callable[[], Any]:
    # Each centre is the mean of its own two copies; intelex declines as few rows as centres.
    estimator = _estimator(library)(len(task.start), init=task.start, n_init=1)
    estimator.fit(np.tile(task.start, (2, 1)))
    return lambda: estimator.predict(task.rows)


def _our_search(k: int, rows: Any) -> Callable[[], Any]:
    fit = _our_fit(rows, k=k)
    return lambda: fit().structure()["inertia"]


def _scikit_search(k: int, starts: int, rows: Any) -> Callable[[], Any]:
    estimator = _estimator("scikit-learn")(k, n_init=starts, random_state=0)
    return lambda: estimator.fit(rows).inertia_


def _compare_inertia(ours: Any, theirs: Any) -> str:
    return f"our inertia {ours / theirs - 1:+.2%}"


def _search_race(name: str, target: float, data: Callable[[], Any], k: int, starts: int) -> Race:
    contenders: dict[str, Contender] = {
        OURS: partial(_our_search, k),
        "scikit-learn": partial(_scikit_search, k, starts),
    }
    return Race(name, target, data, contenders, _compare_inertia)


_SOURCES: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "273,000 × 3": (partial(_colours, 273_000), (10,)),
    "50,000 × 3": (partial(_colours, 50_000), (256,)),
    "20,000 × 16": (_letters, (10, 256)),
    "10,000 × 784": (lambda: mnist_images()[0], (10, 256)),
}
_FITTERS: dict[str, Contender] = {
    OURS: _our_lloyd,
    "scikit-learn Lloyd": partial(_scikit_lloyd, "scikit-learn", "lloyd"),
    "scikit-learn Elkan": partial(_scikit_lloyd, "scikit-learn", "elkan"),
    "intelex": partial(_scikit_lloyd, "intelex", "lloyd"),
    "faiss": _faiss_lloyd,
}
_PREDICTORS: dict[str, Contender] = {
    OURS: _our_predict,
    "scikit-learn": partial(_scikit_predict, "scikit-learn"),
    "intelex": partial(_scikit_predict, "intelex"),
}

RACES = [
    *(
        Race(f"Fit from a given start, {shape}, k = {k}", 2, partial(_task, source, k), _FITTERS)
        for shape, (source, counts) in _SOURCES.items()
        for k in counts
    ),
    *(
        Race(f"Predict {shape}, k = 64", 1, partial(_task, source, 64), _PREDICTORS)
        for shape, (source, counts) in _SOURCES.items()
        if 10 in counts
    ),
    _search_race(
        "Defaults on Birch1, against ten starts", 3, partial(_shared_points, "birch1"), 100, 10
    ),
    _search_race(
        "Defaults on 1,000,000 × 20 of noise, k = 8, against one start",
        1,
        lambda: np.random.default_rng(0).normal(size=(1_000_000, 20)),
        8,
        1,
    ),
]


def main(only: str) -> None:
    print_header("Data", "k", "Seeds within 0.1% of the best known", "Worst seed", "Seconds a fit")
    for name, (k, best) in _BEST_KNOWN.items():
        if only.lower() in f"inertia {name}":
            rows, began = _shared_points(name), time.perf_counter()
            models = [_our_fit(rows, seed, k=k)() for seed in range(_SEEDS)]
            seconds = (time.perf_counter() - began) / _SEEDS
            excess = np.array([model.structure()["inertia"] / best - 1 for model in models])
            within = f"{np.sum(excess <= 0.001)} of {_SEEDS}"
            print_row(name, k, within, f"{excess.max():+.4%}", f"{seconds:.2f}")
