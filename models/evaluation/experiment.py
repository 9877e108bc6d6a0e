"""A training job's logic: try the candidates on the folds, pick one, and fit it on all the rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from models import algorithm_named
from models.core.arrays import Indices
from models.core.compute.threads import parallel_map, thread_count
from models.core.contract import Algorithm, FitContext, Json, Model, Training
from models.core.data.hashing import is_among, row_hashes
from models.core.data.table import Categorical, Table
from models.core.problems import Notice, Problem
from models.evaluation.evaluate import check_has_rows, evaluate
from models.evaluation.leaderboard import (
    Ranked,
    leaderboard,
    nested_tests,
    rank,
    unscored_candidates,
)
from models.evaluation.result import LeaderboardEntry
from models.evaluation.spec import Candidate, Plan, cannot_evaluate
from models.evaluation.splits import SplitKey, Splits, split_rows, validation_splits
from models.evaluation.trial import Trial
from models.tasks import task_named
from models.tasks.contract import Arrays, SupervisedTask

Progress = Callable[[float], None]
Scored = tuple[Json | None, list[Notice]]

_MIN_ROWS_BY_DEFAULT = 10
_MAX_BYTES_IN_TRIALS_AT_ONCE = 32 * 2**20


class ExperimentResult(NamedTuple):
    algorithm: Algorithm[Any]
    model: Model
    evaluation: Json | None
    leaderboard: list[LeaderboardEntry] | None
    warnings: list[Notice]


def _ignore(share: float) -> None:
    pass


class Experiment:
    """Follows from its arguments alone, so each machine can build its own and run any trial."""

    def __init__(
        self,
        plan: Plan,
        training: Training,
        test: tuple[Table, Categorical | None] | None = None,
        split_key: SplitKey | None = None,
    ) -> None:
        plan.check(training.rows.size, training.encoding.features)
        self._task = task = task_named(training.task)
        self._supervised = task if isinstance(task, SupervisedTask) else None
        if test is not None:
            check_has_rows(test[0])
            task.check_test(training, test[1])
        self._plan, self._training, self._test, self._key = plan, training, test, split_key
        self._searching = len(plan.candidates) > 1
        self._method = "dataset" if test is not None else plan.evaluation.asked_method
        self._splits = self._outer_splits()
        self._metric = task.metric(plan.metric, training, [c.params for c in plan.candidates])

    def _outer_splits(self) -> Splits | None:
        too_tiny = self._method is None and self._training.rows.size < _MIN_ROWS_BY_DEFAULT
        if too_tiny or not self._supervised or self._method in ("dataset", "none"):
            return None
        strata = self._supervised.strata(self._training)
        return split_rows(self._plan.evaluation, strata, self._key, self._plan.seed)

    @property
    def trial_count(self) -> int:
        """0 when there is nothing to choose and nothing to hold out."""
        folds = self._splits.fold_count if self._splits else int(self._searching)
        return len(self._plan.candidates) * folds

    def run(self, progress: Progress = _ignore) -> ExperimentResult:
        """Every trial and the conclusion, in this process."""
        shares = np.zeros(self.trial_count + 1)

        def reporter(step: int) -> Progress:
            def report(share: float) -> None:
                shares[step] = max(shares[step], share)
                progress(float(shares.mean()))

            return report

        def trial(index: int) -> Trial:
            return self.run_trial(index, reporter(index))

        # Each trial copies its rows. Large ones take turns, and each then uses every core.
        rows, indices = self._training.rows, range(self.trial_count)
        size = sum(array.nbytes for array in (rows.numbers, rows.categories, *rows.words))
        at_once = size * min(thread_count(), len(indices)) <= _MAX_BYTES_IN_TRIALS_AT_ONCE
        results = parallel_map(trial, indices) if at_once else [trial(index) for index in indices]
        return self.conclude(results, reporter(-1))

    def run_trial(self, index: int, progress: Progress = _ignore) -> Trial:
        fold, place = divmod(index, len(self._plan.candidates))
        candidate = self._plan.candidates[place]
        try:
            if self._supervised:
                trial = self._held_out_trial(self._supervised, candidate, fold, progress)
            else:
                trial = self._in_sample_trial(candidate, progress)
        except Problem as problem:
            trial = Trial(failure=problem.message)
        progress(1.0)
        return trial

    def _in_sample_trial(self, candidate: Candidate, progress: Progress) -> Trial:
        model = self._fit(candidate, self._training, progress)
        evaluation, _ = self._task.evaluate(model, self._training.rows, None, self._plan.seed)
        if (score := evaluation[self._metric.name]) is None:
            return Trial(failure=f"This model has no {self._metric.name} to compare.")
        return Trial({"score": score})

    def _held_out_trial(
        self, task: SupervisedTask, candidate: Candidate, fold: int, progress: Progress
    ) -> Trial:
        def test(kept: Indices, held: Indices, start: float, length: float) -> Arrays:
            """`start` and `length` place this fit within the trial's progress."""

            def fit(training: Training) -> Model:
                return self._fit(candidate, training, lambda done: progress(start + length * done))

            return task.test_fold(fit, self._training, kept, held)

        def validate(rows: Indices, start: float) -> Json:
            splits = validation_splits(
                self._plan.evaluation,
                task.strata(self._training)[rows],
                None if self._key is None else self._key[rows],
                self._plan.seed,
                repeated=self._splits is not None and self._splits.fold_count > 1,
            )
            length = (1 - start) / splits.fold_count
            tests = [
                test(rows[kept], rows[held], start + inner * length, length)
                for inner, (kept, held) in enumerate(map(splits.sides, range(splits.fold_count)))
            ]
            return task.score(self._metric, tests)

        if self._splits is None:
            return Trial(validate(np.arange(self._training.rows.size), 0))
        kept, held = self._splits.sides(fold)
        tested = test(kept, held, 0, 0.5 if self._searching else 1)
        try:
            return Trial(validate(kept, 0.5) if self._searching else None, tested)
        except Problem as problem:
            return Trial(None, tested, problem.message)

    def _fit(self, candidate: Candidate, training: Training, progress: Progress) -> Model:
        context = FitContext(self._plan.seed, self._plan.metric, progress)
        return algorithm_named(candidate.algorithm).fit(
            training, candidate.parsed_params(), context
        )

    def conclude(self, results: Sequence[Trial], progress: Progress = _ignore) -> ExperimentResult:
        """`results` are those of `run_trial`, in the order of their indices."""
        ranking = rank(self._task, self._plan.candidates, results, self._metric)
        model, ranking = self._fit_best(ranking, progress)
        evaluation, warnings = self._score(model, ranking)
        board = None
        if self._searching:
            board = leaderboard(ranking, self._metric)
            warnings += unscored_candidates(board)
        warnings += self._task.training_warnings(self._training, self._plan.seed)
        progress(1.0)
        algorithm = algorithm_named(ranking[0].candidate.algorithm)
        return ExperimentResult(
            algorithm, model, evaluation, board, [*model.fitted.warnings, *warnings]
        )

    def _fit_best(self, ranking: list[Ranked], progress: Progress) -> tuple[Model, list[Ranked]]:
        """The first that fits all the rows, and the ranking with those before it moved last."""
        problems: list[Problem] = []
        for place, ranked in enumerate(ranking):
            try:
                model = self._fit(ranked.candidate, self._training, progress)
            except Problem as problem:
                problems.append(problem)
                continue
            failed = [
                Ranked(each.candidate, each.position_in_plan, failure=problem.message)
                for each, problem in zip(ranking, problems, strict=False)
            ]
            return model, ranking[place:] + failed
        raise problems[0]

    def _score(self, model: Model, ranking: list[Ranked]) -> Scored:
        spec, seed, rows = self._plan.evaluation, self._plan.seed, self._training.rows
        if self._test is not None:
            evaluation, warnings = evaluate(
                model, *self._test, seed, metric=self._plan.metric, training_rows=rows
            )
            evaluation["dataset"] = spec.dataset
            return evaluation, warnings
        if self._method == "none":
            return None, []
        if not self._supervised:
            evaluation, warnings = self._task.evaluate(model, rows, None, seed)
            return evaluation | {"method": "training"}, warnings
        if self._splits is None:
            return _skipped(f"{rows.size} rows are too few to hold any out.")
        if tests := nested_tests(ranking, self._metric):
            return self._score_folds(self._supervised, self._splits, tests)
        reason = f"The model cannot be fitted on a part of the rows. {ranking[0].failure}"
        if self._method is None:
            return _skipped(reason)
        raise cannot_evaluate(f"{reason} Or set the method to none.", "method")

    def _score_folds(self, task: SupervisedTask, splits: Splits, tests: list[Arrays]) -> Scored:
        spec, hashes = self._plan.evaluation, row_hashes(self._training.rows)
        sides = map(splits.sides, range(splits.fold_count))
        is_duplicate = np.concatenate(
            [is_among(hashes[held], hashes[kept]) for kept, held in sides]
        )
        evaluation, warnings = task.evaluate_folds(
            tests, self._training, self._metric, is_duplicate
        )
        evaluation |= {"method": "holdout", "group_by": spec.group_by, "time_by": spec.time_by}
        if splits.fold_count > 1:
            evaluation |= {"method": "cross_validation", "folds": splits.fold_count}
        return evaluation, warnings


def _skipped(reason: str) -> Scored:
    return None, [{"code": "evaluation_skipped", "message": f"There is no score. {reason}"}]
