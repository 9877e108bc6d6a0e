"""Compiles every kernel, or loads it from the cache, before a user has to wait for it."""

from collections.abc import Iterable

from models import ALGORITHMS, algorithm_named
from models.core.contract import Clusterer


def warm_up(names: Iterable[str] = ALGORITHMS) -> None:
    for algorithm in map(algorithm_named, names):
        for training, params in algorithm.examples():
            model = algorithm.fit(training, params)
            model.predict(training.rows)
            model.explain(training.rows, show_training_rows=True)
            if isinstance(model, Clusterer):
                model.assess(training.rows, 0)
