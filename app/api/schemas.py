"""HTTP bodies."""

from datetime import datetime
from functools import cache, reduce
from itertools import starmap
from operator import or_
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, create_model

from app.api.parameters import MAX_INTEGER
from app.datasets.description import Description
from app.registry.records import JobKind, JobStatus, KeyScope
from app.serving.card import ModelCard
from app.serving.ids import RowId
from models import algorithm_named
from models.core.contract import TaskName
from models.core.data.labels import Label
from models.core.problems import Notice
from models.evaluation.result import Evaluation, LeaderboardEntry
from models.tasks import task_named


class _Stored(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    created_at: datetime


class _Sent(BaseModel):
    model_config = ConfigDict(extra="forbid")


class DatasetSummary(_Stored):
    id: str
    name: str | None
    row_count: int
    column_count: int


class DatasetRead(Description, DatasetSummary):
    pass


class RowsRead(BaseModel):
    rows: list[dict[str, Label | None]]
    total: int


class JobError(BaseModel):
    code: str
    message: str


class JobSummary(_Stored):
    id: str
    kind: JobKind
    status: JobStatus
    progress: float = Field(ge=0, le=1)
    model: str
    version: int | None
    promoted: bool = Field(description="Whether this job made its version `live`.")
    dataset: str | None = Field(description="Null for an evaluation on outcomes.")
    warnings: list[Notice]
    error: JobError | None
    started_at: datetime | None
    finished_at: datetime | None


class Comparison(BaseModel):
    """A new version and the one that was live, on the test rows that neither learnt from."""

    metric: str
    rows: int
    score: float | None
    live_version: int
    live_score: float | None


class JobRead(JobSummary):
    evaluation: Evaluation | None = None
    leaderboard: list[LeaderboardEntry] | None = None
    comparison: Comparison | None = Field(None, description="What `if_better` decided by.")
    report_url: str | None = Field(None, description="Its version's report, once it has succeeded.")
    docs_url: str | None = Field(None, description="That version's own docs page.")
    scored_dataset: str | None = Field(None, description="The dataset that a scoring job made.")


class _Version(_Stored):
    name: str
    version: int
    algorithm: str
    task: TaskName
    accuracy: float | None
    metric: str | None
    score: float | None


class VersionSummary(_Version):
    size_bytes: int
    aliases: list[str] = []


class ModelSummary(_Version):
    """A model, described by its latest version."""

    aliases: dict[str, int] = {}
    live: VersionSummary | None = Field(None, description="The version that `live` points to.")


class ModelRead(ModelCard, VersionSummary):
    pass


class AliasUpdate(_Sent):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 2}]})

    version: int = Field(ge=1, le=MAX_INTEGER, strict=True)
    force: StrictBool = Field(
        False, description="Move it even if that changes what callers' rows or replies mean."
    )


class MoveRead(_Stored):
    name: str
    alias: str
    version: int
    previous: int | None
    is_rollback: bool
    is_undone: bool


class KeyCreate(_Sent):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"scope": "predict", "name": "shop"}]}
    )

    scope: KeyScope
    name: str | None = Field(None, max_length=200, pattern=r"^[^\x00-\x1f]*$")


class KeyRead(_Stored):
    id: str
    name: str | None
    scope: KeyScope


class KeyCreated(KeyRead):
    key: str = Field(description="The key that was asked for, with its `scope`. Shown this once.")
    admin_key: str | None = Field(
        description="For yourself, to manage the service with. It is made along with a service's "
        "first key, unless that is an admin key itself."
    )


class PredictRequest(_Sent):
    rows: list[dict[str, Label | None] | list[Label | None]] = Field(
        min_length=1,
        description="Objects keyed by feature name, or arrays in the order of the model's "
        "features; null is missing. The model's own `/openapi.json` has the exact schema.",
    )
    explain: bool = False
    ids: list[RowId] | None = Field(
        None, description="Your own key for each row. Only rows with one are kept, for outcomes."
    )


@cache
def prediction_schema(algorithm_name: str, task: TaskName) -> type[BaseModel]:
    algorithm = algorithm_named(algorithm_name)
    fields: dict[str, Any] = {part.field: part.json_type for part in task_named(task).outputs()}
    fields["explanation"] = Annotated[algorithm.explanation | None, Field(None)]
    later_task = "" if task == algorithm.tasks[0] else task.title()
    return create_model(f"{class_prefix(algorithm_name)}{later_task}Prediction", **fields)


def any_prediction_of(*algorithm_names: str) -> Any:
    """The union of these algorithms' predictions, over all their tasks."""
    pairs = ((name, task) for name in algorithm_names for task in algorithm_named(name).tasks)
    return reduce(or_, starmap(prediction_schema, pairs))


def predictions_schema(name: str, prediction: Any) -> type[BaseModel]:
    ids = Annotated[list[str] | None, Field(None, description="Those of a file's `id_column`.")]
    return create_model(
        name, model=str, version=int, predictions=list[prediction], warnings=list[Notice], ids=ids
    )


def class_prefix(algorithm_name: str) -> str:
    return algorithm_name.title().replace("-", "")
