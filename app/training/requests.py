"""What a user may ask of a job."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from app.datasets.description import ColumnType
from app.registry.refs import NAME_PATTERN, NAME_RULE
from models.core.contract import TaskName
from models.evaluation.spec import EvaluationSpec
from models.tasks.contract import Objective

DatasetId = Annotated[str, Field(description="A dataset's id, or `latest`.")]
Promote = StrictBool | Literal["if_better"]

NEEDS_TEST_ROWS = (
    '"if_better" needs `evaluation.dataset` or `evaluation.outcomes`, to score both versions on'
)


class JobCreate(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    time_limit_seconds: float | None = Field(
        None, gt=0, description="A shorter limit than the service's own."
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, body: Any) -> Any:
        return {k: v for k, v in body.items() if v is not None} if isinstance(body, dict) else body


class DatasetJobCreate(JobCreate):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "latest"}]})

    dataset: DatasetId


class EvaluationCreate(JobCreate):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "latest"}]})

    dataset: DatasetId | None = None
    outcomes: StrictBool = Field(
        False, description="In place of `dataset`: the model's kept rows that have outcomes."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> "EvaluationCreate":
        if (self.dataset is not None) == self.outcomes:
            raise ValueError('give either `dataset` or "outcomes": true')
        return self


class VersionCreate(JobCreate):
    """A job that adds a version."""

    promote: Promote = Field(
        False,
        description="Whether a later version becomes `live`. `if_better` scores it and the live "
        "one on the rows of `evaluation.dataset`, or the outcomes, that neither learnt from.",
    )
    force: StrictBool = Field(
        False, description="Promote even if that changes what callers' rows or replies mean."
    )


class RetrainingCreate(VersionCreate):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    dataset: DatasetId | None = Field(None, description="Replaces the live version's data.")
    append: DatasetId | None = Field(None, description="A dataset whose rows are added.")
    rows: list[Any] | None = Field(None, min_length=1, description="Rows to add, with targets.")
    outcomes: StrictBool | None = Field(
        None,
        description="Whether to add the kept rows that have outcomes. By default as the live "
        "version did, unless `dataset` is given.",
    )
    evaluation: EvaluationSpec | None = Field(
        None, description="By default the recipe's; for `if_better`, failing a dataset, outcomes."
    )


class TrainingCreate(VersionCreate):
    model: str = Field(
        pattern=f"^{NAME_PATTERN}$", description=f"The name to add a version to. {NAME_RULE}."
    )
    dataset: DatasetId | None = None
    rows: list[Any] | None = Field(
        None,
        min_length=1,
        description="In place of `dataset`: objects, or arrays. They are stored.",
    )
    features: list[str] | None = Field(
        None,
        min_length=1,
        description="By default all but the target and ids; for clustering, not dates either.",
    )
    exclude: list[str] = Field([], description="Columns to leave out.")
    types: dict[str, ColumnType] = Field({}, description="Overrides the guessed type of columns.")
    evaluation: EvaluationSpec = EvaluationSpec()
    seed: int = Field(0, ge=0, lt=2**32, strict=True)

    @model_validator(mode="after")
    def _has_one_source(self) -> "TrainingCreate":
        if (self.dataset is None) == (self.rows is None):
            raise ValueError("give either `dataset` or `rows`")
        if both := {*self.exclude} & {*(self.features or ())}:
            raise ValueError(f"{min(both)!r} is in both `features` and `exclude`; keep one")
        if self.promote == "if_better" and not (
            self.evaluation.dataset or self.evaluation.outcomes
        ):
            raise ValueError(NEEDS_TEST_ROWS)
        return self

    def aim(self) -> tuple[str | None, TaskName | None, Objective]:
        """The column to predict, the task if one is named, and what to aim for."""
        return None, None, Objective()


class SupervisedCreate(TrainingCreate, Objective):
    target: str = Field(description="The column to predict.")
    task: Literal["classification", "regression"] | None = Field(
        None, description="Whether to predict classes or a number. By default the target decides."
    )

    def aim(self) -> tuple[str | None, TaskName | None, Objective]:
        objective = Objective(**self.model_dump(include=set(Objective.model_fields)))
        return self.target, self.task, objective
