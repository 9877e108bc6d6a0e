"""The registered algorithms by task, so that a test covers a new one with no edit."""

from models import ALGORITHMS, algorithm_named

CLASSIFIERS = [name for name in ALGORITHMS if "classification" in algorithm_named(name).tasks]
REGRESSORS = [name for name in ALGORITHMS if "regression" in algorithm_named(name).tasks]
CLUSTERERS = [name for name in ALGORITHMS if "clustering" in algorithm_named(name).tasks]
REGRESSORS = [name for name in ALGORITHMS if "regression" in algorithm_named(name).tasks]
