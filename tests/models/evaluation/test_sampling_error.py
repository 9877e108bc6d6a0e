"""By simulation: the RMSE's interval and the live verdict are wrong as rarely as they say."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from models.core.contract import Predictions, Training
from models.core.metrics import LOG_LOSS, RMSE
from models.core.splits import SplitKey
from models.evaluation.experiment import Experiment
from models.evaluation.live import verdict
from models.evaluation.spec import Plan
from models.tasks.classification.task import TASK as CLASSIFICATION
from models.tasks.regression.evaluation import regression_evaluation
from models.tasks.regression.task import TASK as REGRESSION
from tests.models.evaluation.experiments import NEAREST
from tests.models.tables import table_of

ERRORS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "t": lambda random, rows: random.standard_t(3, rows) / np.sqrt(3),
    "log-normal": lambda random, rows: random.lognormal(size=rows) / np.e,
}
"""Each has a root mean square of 1."""


def zeros(rows):
    return Predictions(np.zeros(rows, np.int32), np.zeros((rows, 3)))


def evaluation_of(errors, bias=None):
    return regression_evaluation(errors, zeros(len(errors)).scores, bias)


@pytest.mark.parametrize("rows", [30, 1000])
@pytest.mark.parametrize("kind", ERRORS)
def test_the_interval_holds_the_true_rmse(kind, rows):
    random = np.random.default_rng(0)
    found = [evaluation_of(ERRORS[kind](random, rows))["rmse_interval"] for _ in range(300)]
    assert np.mean([ends["low"] <= 1 <= ends["high"] for ends in found]) >= 0.94
    assert np.median([ends["high"] / ends["low"] for ends in found]) < (5 if rows == 30 else 2)


@pytest.mark.parametrize("errors", [[0.0, 0.0], [2.0], [1e100, -1e100], [1e-200, 0.0]], ids=str)
def test_the_interval_is_finite_and_holds_the_reported_rmse(errors):
    for bias in None, {"rmse": -errors[0]}:
        evaluation = evaluation_of(np.array(errors), bias)
        low, high = evaluation["rmse_interval"].values()
        assert 0 <= low <= evaluation["rmse"] <= high < np.inf


def test_copies_within_a_group_do_not_narrow_the_interval():
    table, widths = np.random.default_rng(0).normal(size=(100, 2)), []
    for copies in 1, 20:
        people = np.arange(100).repeat(copies)
        training = Training.of(table_of(table[people, :1]), table[people, 1])
        training = replace(training, split_key=SplitKey("group_by", "p", people))
        plan = Plan(candidates=NEAREST, task="regression", evaluation={"group_by": "p"})
        low, high = Experiment(plan, training).run().evaluation["rmse_interval"].values()
        widths.append(high / low)
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


@pytest.mark.parametrize("kind", ERRORS)
def test_a_regression_is_better_only_when_its_errors_have_shrunk(kind):
    random = np.random.default_rng(0)

    def simulated(scale):
        earlier, truth = (ERRORS[kind](random, rows) for rows in (5000, 1000))
        return verdict(REGRESSION, RMSE, scale * truth, zeros(1000), evaluation_of(earlier))

    assert Counter(simulated(1) for _ in range(100))["as_expected"] >= 97
    assert Counter(simulated(0.7) for _ in range(30))["better"] >= 22


@pytest.mark.parametrize(("mistakes", "expected"), [(3, "as_expected"), (20, "better")])
def test_a_run_without_mistakes_is_better_only_if_several_were_due(mistakes, expected):
    truth = np.zeros(1000, np.int32)
    answers = Predictions(truth, np.tile([0.998, 0.002], (1000, 1)))
    earlier = {"rows": 1000, "error_rate": mistakes / 1000, "log_loss": 0.002 + 0.0062 * mistakes}
    assert verdict(CLASSIFICATION, LOG_LOSS, truth, answers, earlier) == expected
