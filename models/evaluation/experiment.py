"""A training job's logic: try the candidates on the folds, pick one, and fit it on all the rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from models import algorithm_named
from models.core.arrays import Indices
from models.core.compute.threads import parallel_map, thread_count
from models.core.contract import Algorithm, FitContext, HeldOut, Json, Model, Target, Training
from models.core.data.table import Table
from models.core.metrics import Metric
from models.core.problems import Notice, Problem, cannot_evaluate
from models.core.splits import DEFAULT_FOLDS, Splits
from models.evaluation.evaluate import check_has_rows, evaluate
from models.evaluation.insights.importance import as_shares
from models.evaluation.leaderboard import (
    CandidateResult,
    best_first,
    leaderboard,
    unscored_candidates,
)
from models.evaluation.racing import dropped
from models.evaluation.result import LeaderboardEntry
from models.evaluation.selection_bias import selection_bias
from models.evaluation.spec import Candidate, EvaluationSpec, Plan
from models.evaluation.trial import Trial, pooled, test_on_fold, test_own_folds
from models.tasks import task_named
from models.tasks.contract import SupervisedTask

Progress = Callable[[float], None]
Scored = tuple[Json | None, list[Notice]]
_Running = list[tuple[Candidate, Sequence[Trial]]]

_MIN_ROWS_BY_DEFAULT = 10
_MAX_BYTES_IN_TRIALS_AT_ONCE = 32 * 2**20
_MAX_HELD_OUT_ESTIMATES = 32_000_000
_MIN_TESTED_ROWS = 500
_MAX_ROWS_FOR_IMPORTANCE = 10_000
_TRIALS_IN_A_SELF_VALIDATING_FIT = 30


class ExperimentResult(NamedTuple):
    algorithm: Algorithm[Any]
    model: Model
    evaluation: Json | None
    leaderboard: list[LeaderboardEntry] | None
    warnings: list[Notice]
    metric: Metric
    importance: list[float]
    """Each input's share."""
    held_out: HeldOut | None
    """The winner's answers for rows that it had not learnt from."""


def _ignore(share: float) -> None:
    pass


class Experiment:
    """Follows from its arguments alone, so each machine can build its own and run any trial."""

    def __init__(
        self, plan: Plan, training: Training, test: tuple[Table, Target] | None = None
    ) -> None:
        plan.check(training.rows.size, training.encoding.features)
        self._task = task = task_named(training.task)
        self._supervised = task if isinstance(task, SupervisedTask) else None
        if test is not None:
            check_has_rows(test[0])
            task.check_test(training, test[1])
        self._plan, self._training, self._test = plan, training, test
        self._searching = len(plan.candidates) > 1
        self._method = "dataset" if test is not None else plan.evaluation.asked_method
        self._metric = task.metric(plan.metric)
        # Folds that were asked for are followed to the letter, with a fit for each.
        by_default = self._method in (None, "dataset", "none")
        self._self_validating = [c for c in plan.candidates if by_default and c.validates_itself()]
        self._splits = self._held_out_splits(self._supervised) if self._supervised else None
        if not self._splits:
            self._self_validating = []
        self._tried = [each for each in plan.candidates if each not in self._self_validating]
        # The others are then tested on one fold, and on the rest only if they can still win.
        self._is_race = bool(self._self_validating and self._splits and self._splits.fold_count > 1)

    def _held_out_splits(self, task: SupervisedTask) -> Splits | None:
        """The folds that serve the choice, the calibration, the importance and the score."""
        plan, training, splits = self._plan, self._training, None
        if self._method not in ("dataset", "none"):
            if self._method or training.rows.size >= _MIN_ROWS_BY_DEFAULT:
                splits = plan.evaluation.splits(training, plan.seed)
        elif training.rows.size >= _MIN_ROWS_BY_DEFAULT:
            with suppress(Problem):  # Nobody asked for these folds, so they may be done without.
                if self._searching or task.needs_held_out_rows(plan):
                    splits = EvaluationSpec().splits(training, plan.seed)
                else:
                    splits = EvaluationSpec(method="holdout").splits(training, plan.seed)
                    few = _MAX_ROWS_FOR_IMPORTANCE
                    splits = splits._replace(max_kept=few, max_tested=few // 5)
        if splits is None:
            return None
        if self._self_validating and splits.fold_count == 1 and not splits.forward:
            own = training.validation_splits(DEFAULT_FOLDS, plan.seed).last_fold()
            splits = splits._replace(fold_of_row=own.fold_of_row)
        # Every candidate's estimates are kept until the choice is made.
        affordable = _MAX_HELD_OUT_ESTIMATES // (
            len(plan.candidates) * (len(training.classes) or 2)
        )
        limit = max(affordable, _MIN_TESTED_ROWS) // splits.fold_count
        return splits._replace(max_tested=min(splits.max_tested or limit, limit))

    @property
    def trial_count(self) -> int:
        """0 when there is nothing to choose and nothing to hold out."""
        if self._is_race:
            return len(self._tried)
        if self._supervised:
            return len(self._tried) * self._splits.fold_count if self._splits else 0
        return len(self._plan.candidates) * self._searching

    def run(self, progress: Progress = _ignore) -> ExperimentResult:
        """Every trial and the conclusion, in this process."""
        shares, weights = np.zeros(self.trial_count + 1), np.ones(self.trial_count + 1)
        weights[-1] += _TRIALS_IN_A_SELF_VALIDATING_FIT * len(self._self_validating)

        def reporter(step: int) -> Progress:
            def report(share: float) -> None:
                shares[step] = max(shares[step], share)
                progress(float(np.average(shares, weights=weights)))

            return report

        def trial(index: int) -> Trial:
            return self.run_trial(index, reporter(index))

        return self.conclude(self._map_trials(trial, self.trial_count), reporter(-1))

    def _map_trials(self, trial: Callable[[int], Trial], count: int) -> list[Trial]:
        """Each trial copies its rows. Large ones take turns, and each then uses every core."""
        rows, indices = self._training.rows, range(count)
        size = sum(array.nbytes for array in (rows.numbers, rows.categories, *rows.words))
        at_once = size * min(thread_count(), len(indices)) <= _MAX_BYTES_IN_TRIALS_AT_ONCE
        return parallel_map(trial, indices) if at_once else [trial(index) for index in indices]

    def run_trial(self, index: int, progress: Progress = _ignore) -> Trial:
        """Trials run through the candidates, fold by fold."""
        fold, position = divmod(index, len(self._tried))
        return self._trial(self._tried[position], fold, progress)

    def _trial(self, candidate: Candidate, fold: int, progress: Progress = _ignore) -> Trial:
        fit = partial(self._fit, candidate, progress)
        try:
            if self._supervised and self._splits:
                return test_on_fold(self._supervised, fit, self._training, self._splits, fold)
            model, rows = fit(self._training), self._training.rows
            score = self._task.evaluate(model, rows, None, self._plan.seed)[0][self._metric.name]
            if score is None:
                return Trial(failure=f"This model has no {self._metric.name} to compare.")
            return Trial(score=score)
        except Problem as problem:
            return Trial(failure=problem.message)
        finally:
            progress(1.0)

    def _fit(
        self,
        candidate: Candidate,
        progress: Progress,
        training: Training,
        on_fold: Callable[[Indices, Model], None] | None = None,
    ) -> Model:
        context = FitContext(self._plan.seed, self._plan.metric, progress)
        algorithm = algorithm_named(candidate.algorithm)
        if on_fold:
            model = partial(algorithm.model_for(training.task), training.encoding, training.classes)
            context = replace(context, on_fold=lambda held, fitted: on_fold(held, model(fitted)))
        return algorithm.fit(training, candidate.parsed_params(), context)

    def conclude(self, trials: Sequence[Trial], progress: Progress = _ignore) -> ExperimentResult:
        """`trials` are the results of `run_trial`, in the order of their indices."""
        results = self._results(trials, progress)
        model, ranking = self._fit_best(best_first(results, self._metric), progress)
        winner, warnings = ranking[0], list(model.fitted.warnings)
        if self._supervised and winner.calibration:
            model, notices = self._supervised.finish(
                model.with_calibration(winner.calibration),
                self._training,
                self._plan,
                winner.candidate.params,
            )
            warnings += notices
        evaluation, notices = self._score(model, ranking)
        board = leaderboard(ranking, self._metric) if self._searching else None
        warnings += [*notices, *unscored_candidates(board or ())]
        warnings += self._task.training_warnings(self._training, self._plan.seed)
        importance = winner.importance
        if importance is None:
            importance = model.encoding.by_input(model.importance())
        progress(1.0)
        algorithm = algorithm_named(winner.candidate.algorithm)
        held_out = None
        if winner.estimates:
            answers = winner._replace(calibration=model.calibration).answers()
            held_out = winner.estimates._replace(predictions=answers)
        return ExperimentResult(
            algorithm,
            model,
            evaluation,
            board,
            warnings,
            self._metric,
            importance.tolist(),
            held_out,
        )

    def _results(self, trials: Sequence[Trial], progress: Progress) -> list[CandidateResult]:
        """Every candidate's, in the plan's order."""
        results: list[CandidateResult] = []
        count = len(self._self_validating)
        for done, candidate in enumerate(self._self_validating):
            report = partial(lambda done, share: progress((done + share) / count), done)
            results.append(self._self_validated(candidate, report))
            best, *others = best_first(results, self._metric)
            results = [best, *(each._replace(model=None) for each in others)]  # To save memory.
        running = [(c, trials[at :: len(self._tried)]) for at, c in enumerate(self._tried)]
        if self._is_race:
            running, out = self._race(running, results[0])
            results += out
        results += parallel_map(lambda each: self._result(*each, self._splits), running)
        return sorted(results, key=lambda each: self._plan.candidates.index(each.candidate))

    def _race(
        self, started: _Running, leader: CandidateResult
    ) -> tuple[_Running, list[CandidateResult]]:
        """Those that go on from their first fold to all the rest, and those that are dropped."""
        task, splits = self._supervised, self._splits
        assert task and splits
        running, out = [], []
        for candidate, trials in started:
            result = self._result(candidate, trials, splits._replace(fold_count=1))
            if final := dropped(task, self._metric, self._training, result, leader):
                out.append(final)
            else:
                running.append((candidate, trials))
        steps = [(each, fold) for fold in range(1, splits.fold_count) for each, _ in running]
        rest = self._map_trials(lambda step: self._trial(*steps[step]), len(steps))
        return [(c, [*t, *rest[at :: len(running)]]) for at, (c, t) in enumerate(running)], out

    def _self_validated(self, candidate: Candidate, progress: Progress) -> CandidateResult:
        assert self._supervised and self._splits
        fit = partial(self._fit, candidate, progress)
        try:
            model, own = test_own_folds(self._supervised, fit, self._training, self._splits)
        except Problem as problem:
            return CandidateResult(candidate, failure=problem.message)
        folds = range(self._splits.fold_count)
        trials = [own.get(fold) or self._trial(candidate, fold) for fold in folds]
        return self._result(candidate, trials, self._splits)._replace(model=model)

    def _result(
        self, candidate: Candidate, trials: Sequence[Trial], splits: Splits | None
    ) -> CandidateResult:
        """Calibrates a candidate on its held-out estimates, and scores it as it would answer."""
        task, training = self._supervised, self._training
        failure = next((trial.failure for trial in trials if trial.failure), "")
        if not task:
            return CandidateResult(candidate, trials[0].score if trials else None, failure=failure)
        estimates = pooled(trials, splits) if splits else None
        model_class = algorithm_named(candidate.algorithm).model_for(training.task)
        calibration = task.calibrate(model_class, training, estimates, self._plan, candidate.params)
        result = CandidateResult(candidate, None, None, failure, estimates, calibration)
        if estimates is None:
            return result
        result = result._replace(importance=as_shares(np.sum([t.importance for t in trials], 0)))
        if not self._searching:
            return result
        score = partial(task.score, truth=training.truth[estimates.rows], answers=result.answers())
        accuracy = score(task.metrics["accuracy"]) if "accuracy" in task.metrics else None
        return result._replace(score=score(self._metric), accuracy=accuracy)

    def _fit_best(
        self, ranking: list[CandidateResult], progress: Progress
    ) -> tuple[Model, list[CandidateResult]]:
        """The first that fits all the rows, and the ranking with those before it moved last."""
        problems: list[Problem] = []
        for position, result in enumerate(ranking):
            try:
                model = result.model or self._fit(result.candidate, progress, self._training)
            except Problem as problem:
                problems.append(problem)
                continue
            failed = [
                CandidateResult(each.candidate, failure=problem.message)
                for each, problem in zip(ranking, problems, strict=False)
            ]
            return model, ranking[position:] + failed
        raise problems[0]

    def _score(self, model: Model, ranking: list[CandidateResult]) -> Scored:
        plan, rows, winner = self._plan, self._training.rows, ranking[0]
        if self._test is not None:
            evaluation, warnings = evaluate(
                model, *self._test, plan.seed, metric=plan.metric, training_rows=[rows]
            )
            return evaluation | {"dataset": plan.evaluation.dataset}, warnings
        if not self._supervised:
            # Nothing need be held out, so the warnings come even where no score is wanted.
            evaluation, warnings = self._task.evaluate(model, rows, None, plan.seed)
            return None if self._method == "none" else evaluation | {"method": "training"}, warnings
        if self._method == "none":
            return None, []
        if self._splits is None:
            return _skipped(f"{rows.size} rows are too few to hold any out.")
        if winner.estimates:
            ranking = [winner._replace(calibration=model.calibration), *ranking[1:]]
            return self._score_held_out(self._supervised, self._splits, winner.estimates, ranking)
        reason = f"The model cannot be fitted on a part of the rows. {winner.failure}"
        if self._method is None:
            return _skipped(reason)
        raise cannot_evaluate(f"{reason} Or set the method to none.", "method")

    def _score_held_out(
        self,
        task: SupervisedTask,
        splits: Splits,
        held_out: HeldOut,
        ranking: list[CandidateResult],
    ) -> Scored:
        training = self._training
        answers = [result.answers() for result in ranking if result.estimates]
        bias = selection_bias(task, training, held_out.rows, answers, self._metric)
        evaluation, warnings = task.evaluate_held_out(
            training, held_out._replace(predictions=answers[0]), splits, self._plan.metric, bias
        )
        evaluation["method"] = "holdout"
        if splits.fold_count > 1:
            evaluation |= {"method": "cross_validation", "folds": splits.fold_count}
        if key := training.split_key:
            evaluation[key.kind] = key.column
        return evaluation, warnings


def _skipped(reason: str) -> Scored:
    return None, [{"code": "evaluation_skipped", "message": f"There is no score. {reason}"}]
