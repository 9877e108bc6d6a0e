"""What a job asks for: the candidates to fit, and how to score them."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError, model_validator

from models import ALGORITHMS, algorithm_named
from models.core.contract import Params, TaskName, Training
from models.core.data.table import Feature
from models.core.messages import hint
from models.core.problems import Location, Problem, cannot_evaluate
from models.core.splits import (
    DEFAULT_FOLDS,
    DEFAULT_TEST_SHARE,
    MAX_CROSS_VALIDATED_ROWS,
    Splits,
    cross_validation,
    holdout,
)
from models.tasks import task_named
from models.tasks.contract import Objective, Task, has_target

Method = Literal["cross_validation", "holdout", "dataset", "none"]

MAX_CANDIDATES = 100
_MAX_DEFAULT_TEST_ROWS = 20_000


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EvaluationSpec(_Spec):
    """How to score the model. Whatever the method, the stored model learns from all the rows."""

    method: Method | None = Field(
        default=None,
        description="By default, what `dataset`, `folds` or `test_share` implies; failing that, "
        "cross-validation for a small table and a holdout for a large one.",
    )
    dataset: str | None = Field(default=None, description="The id of a dataset to test on.")
    outcomes: StrictBool = Field(
        default=False,
        description="In place of `dataset`: test on the model's kept rows that have outcomes.",
    )
    folds: int | None = Field(
        default=None,
        ge=2,
        le=100,
        description=f"The number of cross-validation folds; {DEFAULT_FOLDS} by default.",
    )
    test_share: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description=f"The share of rows in a holdout; {DEFAULT_TEST_SHARE} by default, of "
        "which a very large table has only a sample tested.",
    )
    group_by: str | None = Field(
        default=None,
        description="A column, such as a customer's id. Rows with the same value are never on "
        "both sides of a split.",
    )
    time_by: str | None = Field(
        default=None,
        description="A date or number column. Each test is on later rows than were learnt from.",
    )

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        for name, method in self._implied_methods().items():
            if method != self.asked_method:
                raise ValueError(
                    f"`{name}` belongs to the method {method}, not {self.asked_method}; remove it"
                )
        if self.method == "dataset" and self.dataset is None and not self.outcomes:
            raise ValueError("the method dataset needs `dataset`, the id of the rows to test on")
        if self.dataset is not None and self.outcomes:
            raise ValueError("give `dataset` or `outcomes`, not both")
        if self.group_by is not None and self.time_by is not None:
            raise ValueError("give `group_by` or `time_by`, not both")
        return self

    def _implied_methods(self) -> dict[str, Method]:
        methods: dict[str, Method] = {
            "dataset": "dataset",
            "outcomes": "dataset",
            "folds": "cross_validation",
            "test_share": "holdout",
        }
        return {k: method for k, method in methods.items() if getattr(self, k) not in (None, False)}

    @property
    def asked_method(self) -> Method | None:
        """The method that was named or implied; None leaves the choice to us."""
        return self.method or next(iter(self._implied_methods().values()), None)

    def splits(self, training: Training, seed: int) -> Splits:
        """Cross-validation or a holdout: as asked, or else as suits the table."""
        method, key = self.asked_method, training.split_key
        if method is None:
            small = training.rows.size <= MAX_CROSS_VALIDATED_ROWS
            by_time = key is not None and key.kind == "time_by"
            method = "cross_validation" if small and not by_time else "holdout"
        if method == "cross_validation":
            folds = self.folds or DEFAULT_FOLDS
            return cross_validation(training.strata, key, seed, folds, or_fewer=not self.folds)
        splits = holdout(training.strata, key, seed, self.test_share or DEFAULT_TEST_SHARE)
        return splits if self.test_share else splits._replace(max_tested=_MAX_DEFAULT_TEST_ROWS)


class Candidate(_Spec):
    algorithm: str = Field(description="The algorithm's name.")
    params: dict[str, Any] = Field(default={}, description="The parameters that were given.")

    def parsed_params(self) -> Params:
        params: Params = algorithm_named(self.algorithm).params.model_validate(self.params)
        return params

    def validates_itself(self) -> bool:
        return algorithm_named(self.algorithm).validates_itself(self.parsed_params())


class Plan(Objective):
    """The candidates of a job, how to score them, and what to aim for."""

    candidates: list[Candidate] = Field(
        min_length=1,
        max_length=MAX_CANDIDATES,
        description="All for the same task. Of several, the best is kept; the earlier wins a tie.",
    )
    evaluation: EvaluationSpec = Field(default=EvaluationSpec(), description="How to score them.")
    seed: int = Field(default=0, ge=0, description="Settles the splits and every random choice.")

    task: TaskName = Field(
        default_factory=lambda given: algorithm_named(given["candidates"][0].algorithm).tasks[0],
        description="By default the first that the first candidate serves.",
    )

    def check(self, row_count: int, features: Sequence[Feature] | None = None) -> None:
        """Raise what is wrong before any row is read. With `features`, check the params too."""
        task = task_named(self.task)
        self._check_objective(task)
        if not has_target(task):
            self._check_holds_nothing_out()
        method, folds = self.evaluation.asked_method, self.evaluation.folds or DEFAULT_FOLDS
        if method == "cross_validation" and folds > row_count:
            raise cannot_evaluate(
                f"{folds} folds need {folds} rows or more, but there are {row_count}; "
                "use fewer folds, or the method none.",
                "folds",
            )
        if method == "holdout" and row_count < 2:
            raise cannot_evaluate("A holdout needs 2 rows or more; use the method none.", "method")
        if features is not None:
            self._check_some_candidate_fits(row_count, features)

    def _check_holds_nothing_out(self) -> None:
        spec = self.evaluation
        if spec.asked_method in ("cross_validation", "holdout") or spec.group_by or spec.time_by:
            raise cannot_evaluate(
                "Clusters have no right answers to hold out; leave out `evaluation` to score them "
                "on their own rows, or give a `dataset`."
            )

    def _check_objective(self, task: Task) -> None:
        for name, field in Objective.model_fields.items():
            if name not in task.options and getattr(self, name) != field.default:
                message = f"`{name}` does not apply to {self.task}; leave it out."
                raise Problem("invalid_parameter", message, [name])
        for candidate in self.candidates if self.task != "classification" else ():
            if candidate.params.get("class_weights", "none") != "none":
                message = f"`class_weights` does not apply to {self.task}; leave it out."
                raise Problem("invalid_parameter", message, ["params", "class_weights"])
        if self.metric not in ("auto", *task.metrics):
            message = f"{self.metric} does not measure {self.task}; use {', '.join(task.metrics)}."
            raise Problem("invalid_parameter", message, ["metric"])

    def _check_some_candidate_fits(self, row_count: int, features: Sequence[Feature]) -> None:
        problems = []
        for candidate in self.candidates:
            try:
                return candidate.parsed_params().check(features, row_count)
            except Problem as problem:
                problems.append(problem)
        raise problems[0]


def candidates(
    algorithm: str, params: Mapping[str, Any], grid: Mapping[str, Sequence[Any]] | None = None
) -> list[Candidate]:
    """`params` with each combination of the grid's values."""
    grid = grid or {}
    _check_grid(params, grid)
    found: list[Candidate] = []
    for combination in product(*(range(len(values)) for values in grid.values())):
        places = dict(zip(grid, combination, strict=True))
        chosen = {name: grid[name][place] for name, place in places.items()}
        candidate = Candidate(algorithm=algorithm, params={**params, **chosen})
        try:
            candidate.parsed_params()
        except ValidationError as error:
            raise _invalid_candidate(algorithm, error, places) from error
        if candidate not in found:
            found.append(candidate)
    return found


def auto_candidates(params: Mapping[str, Any]) -> list[Candidate]:
    """Every algorithm that predicts a target."""
    names = [name for name in ALGORITHMS if has_target(task_named(algorithm_named(name).tasks[0]))]
    return [each for name in names for each in candidates(name, params)]


def _check_grid(params: Mapping[str, Any], grid: Mapping[str, Sequence[Any]]) -> None:
    for name, values in grid.items():
        if name in params:
            message = f"{name} is in both `params` and `grid`; keep one of them."
            raise Problem("invalid_parameter", message, ["grid", name])
        if not values:
            message = f"The grid has no value for {name}; list one or more."
            raise Problem("invalid_parameter", message, ["grid", name])
    if (count := prod(map(len, grid.values()))) > MAX_CANDIDATES:
        message = f"The grid has {count:,} combinations; the limit is {MAX_CANDIDATES}."
        raise Problem("invalid_parameter", message, ["grid"])


def _invalid_candidate(algorithm: str, error: ValidationError, places: dict[str, int]) -> Problem:
    errors = error.errors()
    field = errors[0]["loc"][:1]
    # A union reports one error for each of its members.
    reason = ", or ".join(each["msg"] for each in errors if each["loc"][:1] == field) + "."
    if not field:
        return Problem("invalid_parameter", reason, ["grid" if places else "params"])
    name = str(field[0])
    known = list(algorithm_named(algorithm).params.model_fields)
    if name not in known:
        reason = f"{algorithm} has no such parameter. {hint(name, known)}"
    loc: Location = ["grid", name, places[name]] if name in places else ["params", name]
    return Problem("invalid_parameter", f"{name}: {reason}", loc)
