"""Whether a new version goes live: the job's `promote`, and the comparison behind `if_better`."""

from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from app.datasets.storage.table import StoredTable
from app.errors import Conflict, NotFound
from app.registry import aliases
from app.registry.refs import LIVE
from app.training.evaluate import examples_for, training_dataset
from app.training.live.learnt_rows import learnt_rows
from app.training.specs import TrainingSpec
from app.training.work import Work
from models.core.arrays import Mask
from models.core.contract import Json
from models.core.messages import rounded
from models.core.model_file import ModelFile
from models.core.problems import Problem
from models.evaluation.evaluate import evaluate, is_better
from models.tasks import task_named

_MIN_FRESH_ROWS = 30


class TestRows(NamedTuple):
    table: StoredTable
    outcomes: Mask | None = None
    """Which of the job's outcomes they are; None for a dataset."""


class Verdict(NamedTuple):
    objection: str | None = None
    """Why the new version stays where it is."""
    comparison: Json | None = None
    """The job's `comparison`, if both versions were scored."""


def judge(work: Work, spec: TrainingSpec, new: ModelFile, test: TestRows | None) -> Verdict:
    """All that can be decided before the version is stored."""
    if spec.promote != "if_better":
        return Verdict()
    assert test
    try:
        return _compare(work, spec, new, test)
    except Problem as problem:
        if type(problem) not in (Problem, NotFound):
            raise
        return Verdict(f"It could not be compared with the live version. {problem.message}")


def promote(
    session: Session, spec: TrainingSpec, name: str, version: int, verdict: Verdict
) -> str | None:
    """Moves `live` to that version, or returns why not."""
    if not spec.promote:
        return f'To serve it, PUT {{"version": {version}}} to /v1/models/{name}/aliases/live.'
    if verdict.objection:
        return verdict.objection
    live = aliases.aliased_version(session, name, LIVE)
    beaten = verdict.comparison and verdict.comparison["live_version"]
    if beaten and live and live.version != beaten:
        return f"Version {live.version} went live while it was being compared with {beaten}."
    try:
        aliases.move(session, name, LIVE, version, force=spec.force)
    except Conflict as conflict:
        return conflict.message
    return None


def _compare(work: Work, spec: TrainingSpec, new: ModelFile, rows: TestRows) -> Verdict:
    """Scores both versions on the test rows that neither learnt from."""
    version, live = work.load_version(LIVE)
    if live.model.task != new.model.task:
        return Verdict(
            f"Its task is {new.model.task} and that of version {version} is {live.model.task}, "
            "so they cannot be compared."
        )
    test, are_kept = rows.table, rows.outcomes is not None
    is_learnt, caveat = learnt_rows(new, work.dataset, test, are_kept=are_kept), ""
    is_learnt |= _learnt_as_outcomes(work, live, rows)
    if dataset := training_dataset(work, live):
        is_learnt |= learnt_rows(live, dataset, test, are_kept=are_kept)
    else:
        # Rows that it learnt from can only flatter it, so to beat it even so is still safe.
        caveat = (
            f" Version {version}'s dataset is gone, so rows that it learnt from may flatter it."
        )
    counted = np.zeros_like(is_learnt)
    counted[examples_for(new, test).kept] = True
    total, fresh = int(counted.sum()), counted & ~is_learnt
    if (left := int(fresh.sum())) < min(_MIN_FRESH_ROWS, total / 2):
        return Verdict(
            f"It or version {version} learnt from {total - left:,} of the {total:,} test rows, "
            "which leaves too few to compare them on. Test on rows that neither has seen; where "
            "different rows have equal features, give both datasets an id column."
        )
    task, metric = task_named(new.model.task), spec.plan.metric
    ours, theirs = (_evaluation(saved, test, fresh, spec) for saved in (new, live))
    name = task.metric(metric).name
    comparison = {
        "metric": name,
        "rows": left,
        "score": ours.get(name),
        "live_version": version,
        "live_score": theirs.get(name),
    }
    if is_better(task, ours, theirs, metric):
        return Verdict(comparison=comparison)
    scores = (rounded(e[name]) if e.get(name) is not None else "none" for e in (ours, theirs))
    return Verdict(
        f"It does no better than version {version} on the {left:,} test rows that neither learnt "
        f"from: its {name} is {' against '.join(scores)}.{caveat}",
        comparison,
    )


def _learnt_as_outcomes(work: Work, saved: ModelFile, test: TestRows) -> Mask:
    """The test rows that are among the kept rows which the version learnt from."""
    record = saved.about.get("outcomes")
    if not record or not (learnt := work.outcomes.learnt(record)).any():
        return np.zeros(test.table.description.row_count, bool)
    if test.outcomes is not None:
        return learnt[test.outcomes]
    return learnt_rows(saved, work.outcomes.table(saved.about["target"], learnt), test.table)


def _evaluation(saved: ModelFile, test: StoredTable, wanted: Mask, spec: TrainingSpec) -> Json:
    examples = examples_for(saved, test)
    rows = np.flatnonzero(wanted[examples.kept])
    target = None if examples.target is None else examples.target.take(rows)
    table, plan = examples.table.take(rows), spec.plan
    return evaluate(saved.model, table, target, plan.seed, metric=plan.metric)[0]
