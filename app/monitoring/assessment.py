"""Compares a period of a version's traffic with its profile, and its outcomes with its score."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import NotFound
from app.monitoring.hourly_counts import HOUR, read_counts, versions_with_traffic
from app.monitoring.kept import Outcomes, sample_outcomes
from app.monitoring.schemas import LiveScore, MonitoringRead, MonitoringSummary, Status
from app.registry.database import Database
from app.registry.records import Json
from app.registry.refs import resolve
from app.registry.versions import live_versions
from models.core.arrays import Floats, Mask
from models.core.contract import Predictions, Target
from models.core.data.table import Categorical
from models.core.metrics import Metric
from models.core.problems import Notice, Problem
from models.evaluation.live import verdict
from models.monitoring.drift import MIN_ROWS, DriftTest
from models.monitoring.findings import findings
from models.monitoring.profile import TrainingProfile, row_count
from models.tasks import task_named
from models.tasks.contract import SupervisedTask

MAX_OUTCOMES = 20_000
QUICK_OUTCOMES = 3000
"""The sample for each version, where many are assessed at once."""
_MAX_PROBABILITIES = 1_000_000
_STEPS = {1: 48, 24: 62 * 24}
"""Hours in a step of the timeline, with the longest period that it is used for."""
_WEEK = 7 * 24
_NO_PROFILE = Notice(
    code="no_profile",
    message="This version was trained before versions had a profile, so its drift cannot be "
    "judged. Train it again.",
)


class _Scored(NamedTuple):
    task: SupervisedTask
    metric: Metric
    truth: NDArray[Any]
    answers: Predictions

    def score(self, chosen: Mask) -> float | None:
        if not chosen.any():
            return None
        answers = Predictions(self.answers.labels[chosen], self.answers.scores[chosen])
        return self.task.score(self.metric, self.truth[chosen], answers)


def assess(
    database: Database, ref: str, hours: range, max_outcomes: int = MAX_OUTCOMES
) -> MonitoringRead:
    step = next((step for step, longest in _STEPS.items() if len(hours) <= longest), _WEEK)
    with database.transaction() as session:
        record = resolve(session, ref)
        name, card = record.name, record.card
        profile = TrainingProfile.model_validate(record.profile or {})
        by_step: dict[int, Floats] = defaultdict(profile.empty_counts)
        for hour, counts in read_counts(session, name, record.version, hours):
            by_step[hour // step] += counts
        limit = min(max_outcomes, _MAX_PROBABILITIES // len(card["classes"] or [0]))
        since, until = hours.start * HOUR, hours.stop * HOUR
        outcomes = sample_outcomes(session, name, record.version, since, until, limit)
    total, test = sum(by_step.values(), profile.empty_counts()), DriftTest(profile)

    def status(counts: Floats) -> Status:
        if row_count(counts) < MIN_ROWS or not profile.series:
            return "too_few_rows" if profile.series else "no_profile"
        return "drifted" if test(counts).drifted.any() else "steady"

    performance, score, scored, warnings = _performance(card, outcomes)
    steps = outcomes.times // (step * HOUR) if outcomes else np.empty(0)
    features, predictions = findings(profile, total)
    timeline = [
        {
            "start": number * step * HOUR,
            "rows": row_count(by_step[number]),
            "status": status(by_step[number]),
            "outcomes": np.count_nonzero(steps == number),
            "score": scored.score(steps == number) if scored else None,
        }
        for number in sorted({*by_step, *map(int, np.unique(steps))})
    ]
    return MonitoringRead.model_validate(
        {
            "model": name,
            "version": record.version,
            "since": since,
            "until": until,
            "rows": row_count(total),
            "status": status(total),
            "features": features,
            "predictions": predictions,
            "performance": performance,
            "score": score,
            "timeline": timeline,
            "step_hours": step,
            "warnings": warnings if profile.series else [_NO_PROFILE, *warnings],
        }
    )


def summarise(database: Database, names: Collection[str], hours: range) -> list[MonitoringSummary]:
    """The live versions of these models, less those that had no traffic."""
    with database.transaction() as session:
        live = {(record.name, record.version) for record in live_versions(session, names)}
        active = live.intersection(versions_with_traffic(session, hours.start))
    summaries = []
    for name, version in sorted(active):
        with suppress(NotFound):  # Deleted meanwhile.
            found = assess(database, f"{name}@{version}", hours, QUICK_OUTCOMES)
            summaries.append(MonitoringSummary.model_validate(found, from_attributes=True))
    return summaries


def _performance(
    card: Json, outcomes: Outcomes | None
) -> tuple[Json | None, LiveScore | None, _Scored | None, list[Notice]]:
    task, classes = task_named(card["task"]), card["classes"] or ()
    if not outcomes or not isinstance(task, SupervisedTask):
        return None, None, None, []
    metric = task.metric(card["metric"])
    try:
        target = _as_target(task, outcomes.actuals)
        evaluation, warnings = task.evaluate_answers(
            classes, target, outcomes.answers, card["metric"]
        )
    except Problem as problem:
        return None, None, None, [Notice(code=problem.code, message=problem.message)]
    scored = _Scored(task, metric, *task.align(classes, target, outcomes.answers))
    score = LiveScore(
        metric=metric.name,
        training=card["score"],
        live=evaluation[metric.name],
        outcomes=outcomes.total,
        verdict=None,
    )
    if score.training is not None:
        is_defined = score.live is not None
        found = verdict(*scored, card["evaluation"])
        score.verdict = found if is_defined else "too_few_outcomes"
    # That warning is about training, and with few outcomes no model can be told from guessing.
    warnings = [each for each in warnings if each["code"] != "no_better_than_baseline"]
    return evaluation, score, scored, warnings


def _as_target(task: SupervisedTask, actuals: list[Any]) -> Target:
    if task.target_type == "category":
        return Categorical.of(actuals)
    if any(type(actual) not in (int, float) for actual in actuals):
        raise Problem("invalid_target", "Some outcomes are not numbers; send those again.")
    return np.array(actuals, float)
