"""A job's whole course: try the candidates on the folds, pick one, and fit it on all the rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from models import algorithm_named
from models.core.arrays import Indices, Mask
from models.core.compute.threads import parallel_map, thread_count
from models.core.contract import Algorithm, Clusterer, FitContext, Model, Training
from models.core.data.hashing import row_hashes
from models.core.data.table import Categorical, Table
from models.core.metrics import Metric, resolve_metric
from models.core.problems import Notice, Problem
from models.evaluation.cautions import rare_classes, unpredicted_classes, weak_scores
from models.evaluation.copies import copied, inflating_copies
from models.evaluation.evaluate import check_test, evaluate
from models.evaluation.giveaways import giveaway_features
from models.evaluation.leaderboard import (
    Ranked,
    chosen_in_each_fold,
    leaderboard,
    rank,
    unscored_candidates,
)
from models.evaluation.metrics import classifier_evaluation, cluster_evaluation
from models.evaluation.result import Evaluation, LeaderboardEntry
from models.evaluation.spec import Candidate, Plan, cannot_evaluate
from models.evaluation.splits import SplitKey, Splits, split_rows, validation_splits
from models.evaluation.tally import Tally, tally_model, total
from models.evaluation.trial import Standing, Trial, TrialArrays

Progress = Callable[[float], None]
Scored = tuple[Evaluation | None, list[Notice]]

_MIN_ROWS_BY_DEFAULT = 10
_MAX_BYTES_IN_TRIALS_AT_ONCE = 32 * 2**20


class Outcome(NamedTuple):
    algorithm: Algorithm[Any]
    model: Model
    evaluation: Evaluation | None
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
        if test is not None:
            check_test(training.classes, *test)
        self._plan, self._training, self._test, self._key = plan, training, test, split_key
        self._searching = len(plan.candidates) > 1
        self._method = "dataset" if test is not None else plan.evaluation.asked_method
        self._splits = self._outer_splits()
        self._metric = Metric("silhouette")
        if training.classes:
            weights = {each.params.get("class_weights") for each in plan.candidates}
            balanced = weights == {"balanced"}
            self._metric = resolve_metric(plan.metric, training.labels, balanced=balanced)

    def _outer_splits(self) -> Splits | None:
        too_tiny = self._method is None and self._training.rows.size < _MIN_ROWS_BY_DEFAULT
        if too_tiny or not self._training.classes or self._method in ("dataset", "none"):
            return None
        return split_rows(self._plan.evaluation, self._training.labels, self._key, self._plan.seed)

    @property
    def trial_count(self) -> int:
        """0 when there is nothing to choose and nothing to hold out."""
        folds = self._splits.fold_count if self._splits else int(self._searching)
        return len(self._plan.candidates) * folds

    def run(self, progress: Progress = _ignore) -> Outcome:
        """Every trial and the conclusion, in this process."""
        shares = np.zeros(self.trial_count + 1)

        def reporter(step: int) -> Progress:
            def report(share: float) -> None:
                shares[step] = max(shares[step], share)
                progress(float(shares.mean()))

            return report

        def trial(index: int) -> TrialArrays:
            return self.run_trial(index, reporter(index))

        # Each trial copies its rows. Large ones take turns, and each then uses every core.
        rows, indices = self._training.rows, range(self.trial_count)
        size = sum(array.nbytes for array in (rows.numbers, rows.categories, *rows.words))
        at_once = size * min(thread_count(), len(indices)) <= _MAX_BYTES_IN_TRIALS_AT_ONCE
        results = parallel_map(trial, indices) if at_once else [trial(index) for index in indices]
        return self.conclude(results, reporter(-1))

    def run_trial(self, index: int, progress: Progress = _ignore) -> TrialArrays:
        fold, place = divmod(index, len(self._plan.candidates))
        candidate = self._plan.candidates[place]
        try:
            if self._training.classes:
                trial = self._classifier_trial(candidate, fold, progress)
            else:
                trial = self._cluster_trial(candidate, progress)
        except Problem as problem:
            trial = Trial(failure=problem.message)
        progress(1.0)
        return trial.to_arrays()

    def _cluster_trial(self, candidate: Candidate, progress: Progress) -> Trial:
        model = self._fit(candidate, self._training, progress)
        assert isinstance(model, Clusterer)
        silhouette = model.assess(self._training.rows, self._plan.seed)["silhouette"]
        if silhouette is None:
            return Trial(failure="These clusters have no silhouette to compare.")
        return Trial(Standing(silhouette))

    def _classifier_trial(self, candidate: Candidate, fold: int, progress: Progress) -> Trial:
        if self._splits is None:
            return Trial(self._validate(candidate, np.arange(self._training.rows.size), progress))
        kept, held = self._splits.sides(fold)
        if not self._searching:
            return Trial(Standing(), *self._test_on(candidate, kept, held, progress))
        tested = self._test_on(candidate, kept, held, lambda share: progress(share / 2))
        try:
            validation = self._validate(candidate, kept, lambda share: progress((1 + share) / 2))
        except Problem as problem:
            return Trial(Standing(), *tested, problem.message)
        return Trial(validation, *tested)

    def _validate(self, candidate: Candidate, rows: Indices, progress: Progress) -> Standing:
        """The candidate's score within these rows."""
        splits = validation_splits(
            self._plan.evaluation,
            self._training.labels[rows],
            None if self._key is None else self._key[rows],
            self._plan.seed,
            repeated=self._splits is not None and self._splits.fold_count > 1,
        )

        def tally(fold: int) -> Tally:
            kept, held = (rows[side] for side in splits.sides(fold))
            return self._test_on(
                candidate, kept, held, lambda share: progress((fold + share) / splits.fold_count)
            )[0]

        return Standing.of(total(map(tally, range(splits.fold_count))), self._metric)

    def _test_on(
        self, candidate: Candidate, kept: Indices, held: Indices, progress: Progress
    ) -> tuple[Tally, Mask]:
        training, rows, places = self._training.fold(kept, held)
        model = self._fit(candidate, training, progress)
        truth = self._training.labels[held]
        return tally_model(model, rows, truth, places, len(self._training.classes))

    def _fit(self, candidate: Candidate, training: Training, progress: Progress) -> Model:
        run = FitContext(self._plan.seed, self._plan.metric, progress)
        return algorithm_named(candidate.algorithm).fit(training, candidate.parsed_params(), run)

    def conclude(self, results: Sequence[TrialArrays], progress: Progress = _ignore) -> Outcome:
        """`results` are those of `run_trial`, in the order of their indices."""
        ranking = rank(self._plan.candidates, results, self._metric)
        model, ranking = self._fit_best(ranking, progress)
        evaluation, warnings = self._score(model, ranking)
        board = None
        if self._searching:
            board = leaderboard(ranking, self._metric)
            warnings += unscored_candidates(board)
        if self._training.classes:
            warnings += rare_classes(self._training)
            warnings += giveaway_features(self._training, self._plan.seed)
        progress(1.0)
        algorithm = algorithm_named(ranking[0].candidate.algorithm)
        return Outcome(algorithm, model, evaluation, board, [*model.fitted.warnings, *warnings])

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
                Ranked(each.candidate, each.place, failure=problem.message)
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
        if isinstance(model, Clusterer):
            return cluster_evaluation(model, rows, seed, "training"), []
        if self._splits is None:
            return _skipped(f"{rows.size} rows are too few to hold any out.")
        trials = chosen_in_each_fold(ranking)
        if trials:
            return self._score_folds(self._splits, trials)
        reason = f"The model cannot be fitted on a part of the rows. {ranking[0].failure}"
        if self._method is None:
            return _skipped(reason)
        raise cannot_evaluate(f"{reason} Or set the method to none.", "method")

    def _score_folds(self, splits: Splits, trials: list[Trial]) -> Scored:
        classes, rows, spec = self._training.classes, self._training.rows, self._plan.evaluation
        tally = total(trial.tally for trial in trials if trial.tally is not None)
        if splits.fold_count == 1:
            evaluation = classifier_evaluation(tally, classes, "holdout")
        else:
            evaluation = classifier_evaluation(tally, classes, "cross_validation")
            evaluation["folds"] = splits.fold_count
        evaluation["group_by"], evaluation["time_by"] = spec.group_by, spec.time_by
        hashes = row_hashes(rows)
        sides = map(splits.sides, range(splits.fold_count))
        is_copy = np.concatenate([copied(hashes[held], hashes[kept]) for kept, held in sides])
        return evaluation, [
            *weak_scores(evaluation, self._metric),
            *unpredicted_classes(evaluation, len(classes)),
            *inflating_copies(rows, is_copy, np.concatenate([trial.right for trial in trials])),
        ]


def _skipped(reason: str) -> Scored:
    return None, [{"code": "evaluation_skipped", "message": f"There is no score. {reason}"}]
