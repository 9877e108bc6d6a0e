"""Models with awkward names, and the text of what is drawn from them."""

from functools import cache
from xml.etree import ElementTree

import numpy as np

from models import algorithm_named
from models.core.model_file import ModelFile
from models.evaluation.experiment import Experiment
from models.evaluation.insights.partial_dependence import partial_dependence
from models.evaluation.insights.telling_words import telling_words
from models.evaluation.spec import Plan, candidates
from tests.models.tables import training_of

SCRIPT, DOLLARS, CHINESE = "<script>alert(1)</script>", r"$\x$ and $5", "纹理清晰"
CLASSES = [SCRIPT, DOLLARS, CHINESE]


def saved_from(name, training, params=None, grid=None, **plan):
    plan = Plan(candidates=candidates(name, params or {}, grid), task=training.task, **plan)
    outcome = Experiment(plan, training).run()
    about = {
        "target": SCRIPT,
        "evaluation": outcome.evaluation,
        "leaderboard": outcome.leaderboard,
        "warnings": [*outcome.warnings, {"code": "odd", "message": SCRIPT}],
        "dataset": "d1",
        "row_count": training.rows.size,
        "created_at": "2027-01-02T03:04:05+00:00",
        "columns": [],
        "ignored": [],
        "example": {},
        "metric": outcome.metric.name,
        "partial_dependence": partial_dependence(outcome.model, training, outcome.importance),
        "telling_words": telling_words(outcome.model, training, outcome.importance),
    }
    return ModelFile(outcome.algorithm, outcome.model, about)


@cache
def awkward_model(name):
    random, codes = np.random.default_rng(0), np.arange(150) % 3
    columns = {
        SCRIPT: random.normal(codes * 3),
        DOLLARS: random.normal(codes % 2 * 3),
        CHINESE: [CLASSES[code] for code in np.minimum(codes, random.integers(1, 3, 150))],
    }
    labelled = "classification" in algorithm_named(name).tasks
    return saved_from(name, training_of(columns, CLASSES * 50 if labelled else None))


def texts_of(svg):
    root = ElementTree.fromstring(svg)
    assert not root.findall(".//{*}script")
    return [element.text for element in root.findall(".//{*}text")]
