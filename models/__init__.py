"""The algorithms. Each loads on first use, so that reading a table does not import Numba."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from models.core.contract import Algorithm

ALGORITHMS = {
    "knn": "models.knn",
    "decision-tree": "models.decision_tree",
    "naive-bayes": "models.naive_bayes",
    "boosted-trees": "models.boosted_trees",
    "kmeans": "models.kmeans",
}


def algorithm_named(name: str) -> "Algorithm[Any]":
    algorithm: Algorithm[Any] = import_module(ALGORITHMS[name]).ALGORITHM
    return algorithm
