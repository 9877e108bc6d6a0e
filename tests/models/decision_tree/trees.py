"""What the tree's tests share: short ways to fit and ask, and random mixed tables."""

import numpy as np

from models.decision_tree import ALGORITHM
from tests.models.tables import rows_for, training_of

ID3 = {"splits": "multiway", "criterion": "information_gain", "pruning": "none"}


def fit(columns, labels, types=None, **params):
    return ALGORITHM.fit(training_of(columns, labels, types), ALGORITHM.params(**params))


def explain(model, columns):
    return model.explain(rows_for(model, columns))[1]


def probabilities(model, columns):
    return model.predict(rows_for(model, columns)).scores


def nodes_of(model):
    return model.structure()["nodes"]


def leaves_of(model):
    return [node for node in nodes_of(model) if node["feature"] is None]


MIXED_TYPES = {"colour": "category", "note": "text"}


def mixed_table(seed, row_count=70, class_count=2, missing_share=0.15):
    """Continuous, few-valued, mostly equal, category and text columns, and noisy labels."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, class_count, row_count)
    columns = {
        "colour": [f"c{code}" for code in labels + random.integers(0, 5, row_count)],
        "smooth": random.normal(labels / 2).tolist(),
        "note": [" ".join(random.choice(["oak", "elm", "ash", "fir"], 2)) for _ in labels],
        "steps": (random.integers(0, 4, row_count) + labels).tolist(),
        "sparse": (random.integers(-3, 4, row_count) * (random.random(row_count) < 0.4)).tolist(),
    }
    with_missing = {
        name: [None if random.random() < missing_share else cell for cell in cells]
        for name, cells in columns.items()
    }
    return with_missing, labels


def meets(branch, cell):
    """Whether a cell takes a branch, by what `structure` says of it alone."""
    op, value = branch["op"], branch["value"]
    if op in ("contains", "lacks"):
        return (value in (cell or "").split()) == (op == "contains")
    if cell is None:
        return branch["takes_missing"]
    return {
        "<=": lambda: cell <= value,
        ">": lambda: cell > value,
        "==": lambda: cell == value,
        "!=": lambda: cell != value,
        "in": lambda: cell in value,
        "not in": lambda: cell not in value,
        "missing": lambda: False,
        "present": lambda: True,
    }[op]()
