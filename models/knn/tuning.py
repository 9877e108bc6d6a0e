"""Chooses each `auto` parameter by leaving training rows out, one at a time."""

from itertools import product
from typing import NamedTuple

import numpy as np

from models.core.arrays import Floats, Indices
from models.core.contract import Predictions, Run, Training
from models.core.scores import merit, resolve_metric
from models.core.views import Curve
from models.knn.params import Distance, KnnParams, Scaling
from models.knn.relevance import equal_weights, relevance_weights
from models.knn.search import Answers, Search
from models.knn.shortlists import Shortlists
from models.knn.space import Scales, Space
from models.knn.voting import Rule, vote, voters_of

_KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 32, 40, 50)
_PROBES = 3000


class Choice(NamedTuple):
    params: KnnParams
    space: Space
    curves: list[Curve]


def choose(training: Training, params: KnnParams, run: Run) -> Choice:
    encoding, rows, labels = training.encoding, training.rows, training.labels
    text_alone = len(encoding.text_features) == len(encoding.features)
    metric: Distance = (
        params.metric if params.metric != "auto" else "cosine" if text_alone else "euclidean"
    )
    scalings: list[Scaling] = (
        [params.scale] if params.scale != "auto" else ["standard", "minmax", "log"]
    )
    weightings = (
        [params.feature_weights] if params.feature_weights != "auto" else ["none", "relevance"]
    )
    ks = [params.k] if params.k != "auto" else [k for k in _KS if k < max(rows.size, 2)]
    votings = [params.weights] if params.weights != "auto" else ["distance", "uniform"]
    rules = [Rule(k, voting == "distance") for voting in votings for k in ks]
    scales = {name: Scales.learn(rows.numbers, name) for name in scalings}
    weights = {
        name: (equal_weights if name == "none" else relevance_weights)(training)
        for name in weightings
    }
    probes = np.sort(np.random.default_rng(run.seed).permutation(rows.size)[:_PROBES])
    voters = voters_of(labels, training.class_weights(params), metric)
    by = resolve_metric(run.metric, labels, balanced=params.class_weights == "balanced")

    def scores(space: Space) -> Floats:
        if len(rules) * len(scales) * len(weights) == 1 or rows.size < 2:
            return np.zeros(len(rules))
        points = space.points(rows)
        search = Search(space, points, labels, ks[-1] + 1, indexed=True)

        def read(lists: Shortlists, positions: Indices) -> Answers:
            own = search.copies.firsts[probes[positions]]
            return [
                a for rule in rules for a in vote(voters, search.copies.counts, lists, rule, own)
            ]

        answers = search.answers(points.take(probes), read)
        found = map(Predictions, answers[::2], answers[1::2])
        return np.array([merit(by, labels[probes], *p) for p in found])

    spaces = {
        (s, w): Space(encoding, metric, scales[s], weights[w]) for s, w in product(scales, weights)
    }
    scored = {names: scores(space) for names, space in spaces.items()}
    best = max(scored, key=lambda names: scored[names].max())
    rule = rules[int(scored[best].argmax())]
    chosen = {"k": rule.k, "weights": "distance" if rule.by_distance else "uniform"}
    chosen |= {"metric": metric, "scale": best[0], "feature_weights": best[1]}
    return Choice(params.model_copy(update=chosen), spaces[best], [])
