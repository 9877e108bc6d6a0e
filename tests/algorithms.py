"""The registered algorithms by task, so that a test covers a new one with no edit."""

from models import ALGORITHMS, algorithm_named

CLASSIFIERS = [name for name in ALGORITHMS if "classification" in algorithm_named(name).tasks]
REGRESSORS = [name for name in ALGORITHMS if "regression" in algorithm_named(name).tasks]
CLUSTERERS = [name for name in ALGORITHMS if "clustering" in algorithm_named(name).tasks]
REGRESSORS = [name for name in ALGORITHMS if "regression" in algorithm_named(name).tasks]
EXPORTED = [
    (name, task)
    for name in ALGORITHMS
    for task in algorithm_named(name).tasks
    if algorithm_named(name).formula
]


def quick_params(name):
    """The defaults, but with few rounds."""
    return {"rounds": 8} if "rounds" in algorithm_named(name).params.model_fields else {}
