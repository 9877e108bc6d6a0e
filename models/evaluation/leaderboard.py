"""Ranks the candidates by their trials."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from models.core.contract import Json
from models.core.metrics import Metric
from models.core.problems import Notice
from models.evaluation.result import LeaderboardEntry
from models.evaluation.spec import Candidate
from models.evaluation.trial import Trial
from models.tasks.contract import Arrays, SupervisedTask, Task


class Ranked(NamedTuple):
    candidate: Candidate
    position_in_plan: int
    scores: Json | None = None
    failure: str = ""
    trials: Sequence[Trial] = ()
    """Its trial on each fold, if it was tested on them all."""


def rank(
    task: Task, candidates: Sequence[Candidate], trials: Sequence[Trial], metric: Metric
) -> list[Ranked]:
    """Best first. `trials` run through the candidates, fold by fold."""

    def ranked(position: int, candidate: Candidate) -> Ranked:
        own = trials[position :: len(candidates)]
        tests = [trial.test for trial in own if trial.test]
        tested = own if len(tests) == len(own) else ()
        if len(own) == 1:
            # The one set of held-out rows gives the reported score, so it has no say in the choice.
            return Ranked(candidate, position, own[0].validation, own[0].failure, tested)
        if tested and isinstance(task, SupervisedTask):
            return Ranked(candidate, position, task.score(metric, tests), trials=tested)
        failure = next((trial.failure for trial in own if not trial.test), "")
        return Ranked(candidate, position, failure=failure)

    ranking = [ranked(*each) for each in enumerate(candidates)]
    return sorted(ranking, key=lambda each: (-_signed(each.scores, metric), not each.trials))


def _signed(scores: Json | None, metric: Metric) -> float:
    return metric.signed(scores["score"]) if scores else -inf


def nested_tests(ranking: Sequence[Ranked], metric: Metric) -> list[Arrays]:
    """Nested cross-validation: each fold's test of the candidate that its training rows choose."""
    # In the plan's order: the ranking has seen the held-out rows, and must not settle a tie.
    in_order = sorted(ranking, key=lambda ranked: ranked.position_in_plan)
    folds = zip(*(ranked.trials for ranked in in_order if ranked.trials), strict=True)
    chosen = (max(fold, key=lambda trial: _signed(trial.validation, metric)) for fold in folds)
    return [trial.test for trial in chosen if trial.test]


def leaderboard(ranking: Sequence[Ranked], metric: Metric) -> list[LeaderboardEntry]:
    return [
        {
            "rank": position,
            "algorithm": ranked.candidate.algorithm,
            "params": ranked.candidate.params,
            "metric": metric.name,
            "score": (ranked.scores or {}).get("score"),
            "accuracy": (ranked.scores or {}).get("accuracy"),
            "error": ranked.failure or None,
        }
        for position, ranked in enumerate(ranking, 1)
    ]


def unscored_candidates(board: Sequence[LeaderboardEntry]) -> Iterator[Notice]:
    if errors := [entry["error"] for entry in board if entry["error"]]:
        yield {
            "code": "candidates_unscored",
            "message": f"{len(errors)} of the {len(board)} candidates could not be scored; the "
            f"leaderboard says why. The first: {errors[0]}",
        }
