"""Ranks the candidates by their trials."""

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import NamedTuple

from models.core.metrics import Metric
from models.core.problems import Notice
from models.evaluation.result import LeaderboardEntry
from models.evaluation.spec import Candidate
from models.evaluation.tally import total
from models.evaluation.trial import Standing, Trial, TrialArrays


class Ranked(NamedTuple):
    candidate: Candidate
    place: int
    """Its position in the plan."""
    standing: Standing = Standing()
    failure: str = ""
    tested: Sequence[TrialArrays] = ()
    """Its trial on each fold, if it was tested on them all."""


def rank(
    candidates: Sequence[Candidate], results: Sequence[TrialArrays], metric: Metric
) -> list[Ranked]:
    """Best first. `results` run through the candidates, fold by fold."""
    ranking = [
        _ranked(candidate, place, results[place :: len(candidates)], metric)
        for place, candidate in enumerate(candidates)
    ]
    return sorted(ranking, key=lambda ranked: (-ranked.standing.merit, not ranked.tested))


def _ranked(
    candidate: Candidate, place: int, results: Sequence[TrialArrays], metric: Metric
) -> Ranked:
    trials = [Trial.from_arrays(result) for result in results]
    tallies = [trial.tally for trial in trials if trial.tally is not None]
    tested = results if len(tallies) == len(trials) else ()
    if len(trials) == 1:
        # The one set of held-out rows gives the reported score, so it has no say in the choice.
        return Ranked(candidate, place, trials[0].validation, trials[0].failure, tested)
    if tested:
        return Ranked(candidate, place, Standing.of(total(tallies), metric), tested=tested)
    failure = next((trial.failure for trial in trials if trial.tally is None), "")
    return Ranked(candidate, place, failure=failure)


def chosen_in_each_fold(ranking: Sequence[Ranked]) -> list[Trial]:
    """For each fold, the trial of the candidate that its training rows alone would have chosen."""
    # In the plan's order: the ranking has seen the held-out rows, and must not settle a tie.
    in_order = sorted(ranking, key=lambda ranked: ranked.place)
    folds = zip(*(ranked.tested for ranked in in_order if ranked.tested), strict=True)
    return [
        max(map(Trial.from_arrays, fold), key=lambda trial: trial.validation.merit)
        for fold in folds
    ]


def leaderboard(ranking: Sequence[Ranked], metric: Metric) -> list[LeaderboardEntry]:
    return [
        {
            "rank": position,
            "algorithm": ranked.candidate.algorithm,
            "params": ranked.candidate.params,
            "metric": metric.name,
            "score": _finite(metric.signed(ranked.standing.merit)),
            "accuracy": _finite(ranked.standing.accuracy),
            "error": ranked.failure or None,
        }
        for position, ranked in enumerate(ranking, 1)
    ]


def _finite(value: float) -> float | None:
    return value if isfinite(value) else None


def unscored_candidates(board: Sequence[LeaderboardEntry]) -> Iterator[Notice]:
    if errors := [entry["error"] for entry in board if entry["error"]]:
        yield {
            "code": "candidates_unscored",
            "message": f"{len(errors)} of the {len(board)} candidates could not be scored; the "
            f"leaderboard says why. The first: {errors[0]}",
        }
