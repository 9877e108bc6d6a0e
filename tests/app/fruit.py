"""A small generated table for tests that need some model."""

import numpy as np

from app.api.openapi.examples import QUESTION, ROWS
from tests.algorithms import CLUSTERERS

__all__ = ["QUESTION", "ROWS", "noise_csv", "problem", "train_fruit"]


def train_fruit(api, algorithm="decision-tree", **body):
    if algorithm in CLUSTERERS:
        return api.train(algorithm, **{"rows": ROWS, "features": list(QUESTION)} | body)
    return api.train(algorithm, **{"rows": ROWS, "target": "fruit"} | body)


def noise_csv(rows, columns, seed=0):
    """Numbers that tell nothing of the class `y`, which makes for slow jobs."""
    random = np.random.default_rng(seed)
    lines = [",".join([*(f"x{i}" for i in range(columns)), "y"])]
    for row in random.normal(size=(rows, columns)).round(4).tolist():
        lines.append(",".join(map(str, row)) + "," + "ab"[random.integers(2)])
    return "\n".join(lines)


def problem(response, status, code=None):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status
    assert document["code"] == (code or document["code"])
    return document
