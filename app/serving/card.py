"""A version's card: all that is said of it without loading its file."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from app.datasets.model_reading import ModelReading
from models.core.contract import Json, TaskName, Training
from models.core.data.encoding import Encoding
from models.core.data.hashing import row_hashes
from models.core.data.labels import Label
from models.core.data.table import FeatureType
from models.core.disclosure import Disclosure
from models.core.model_file import ModelFile
from models.core.problems import Notice
from models.core.views import Curve
from models.evaluation.insights.partial_dependence import Dependence
from models.evaluation.insights.telling_words import TellingWord
from models.evaluation.result import (
    Evaluation,
    LeaderboardEntry,
)
from models.monitoring.profile import TrainingProfile
from models.tasks import task_named

_EXAMPLE_ROWS = 10_000


class LearntOutcomes(BaseModel):
    """Which of its model's kept rows a version learnt from."""

    rows: int
    until: float = Field(description="When the last of their outcomes came, in seconds since 1970.")
    held_out: bool = Field(description="Whether a quarter of them were left out, to test on.")
    held_out_from: tuple[str, float] | None = Field(
        default=None, description="Under a split by time: its column, and that quarter's start."
    )


class Provenance(BaseModel):
    """Where a model came from, and how it scored."""

    model_config = ConfigDict(allow_inf_nan=False)

    target: str | None
    dataset: str | None = Field(description="The id of the dataset that it learnt from.")
    row_count: int
    evaluation: Evaluation | None
    leaderboard: list[LeaderboardEntry] | None
    warnings: list[Notice]
    columns: list[str] = Field(description="The training table's, in order.")
    ignored: list[str] = Field(description="Keys that a row may hold although they are not used.")
    metric: str | None = Field(None, description="What it was chosen by, and `score` is in.")
    reading: ModelReading | None = Field(None, description="Null if version 0.1.0 trained it.")
    recipe: dict[str, Any] | None = Field(None, description="The job as it was asked.")
    outcomes: LearntOutcomes | None = Field(
        None, description="Set if it learnt from kept rows too."
    )


class ModelMetadata(Provenance):
    """What a model file carries beside the model."""

    created_at: str
    example: dict[str, Label | None]
    importance: list[float] | None = None
    """As measured on held-out rows; model files of format 1 have none."""
    partial_dependence: list[Dependence] = []
    telling_words: dict[str, list[TellingWord]] = {}
    profile: TrainingProfile | None = None
    dataset_name: str | None = None


class FeatureRead(TypedDict):
    name: str
    type: FeatureType


class ModelCard(Provenance):
    algorithm: str
    task: TaskName
    params: dict[str, Any] = Field(description="With what each `auto` became.")
    features: list[FeatureRead] = Field(description="In the order that an array row follows.")
    classes: list[Label] | None
    costs: dict[str, float] | None = Field(None, description="A classifier's, by class.")
    coverage: float | None = Field(None, description="That of a regression's intervals.")
    score: float | None = Field(None, description="The evaluation's figure for `metric`.")
    importance: dict[str, float] = Field(description="Each feature's share in the answers.")
    choices: list[Curve] = Field(description="The scores behind each chosen number.")


def card_of(saved: ModelFile) -> Json:
    model = saved.model
    names = [feature.name for feature in model.encoding.inputs]
    evaluation = saved.about["evaluation"] or {}
    # Version 0.1.0 recorded no metric, and led with these.
    metric = saved.about.get("metric") or ("accuracy" if model.classes else "silhouette")
    return ModelCard(
        **{field: saved.about.get(field) for field in Provenance.model_fields} | {"metric": metric},
        **task_named(model.task).card_fields(model),
        score=evaluation.get(metric),
        algorithm=saved.algorithm.name,
        task=model.task,
        params=model.fitted.params,
        features=[{"name": name, "type": kind} for name, kind in model.encoding.inputs],
        classes=list(model.classes) or None,
        importance=dict(zip(names, importance_of(saved), strict=True)),
        choices=list(model.fitted.curves),
    ).model_dump(mode="json")


def profile_of(saved: ModelFile) -> TrainingProfile:
    """An empty one if the model was trained without."""
    return TrainingProfile.model_validate(saved.about.get("profile") or {})


def importance_of(saved: ModelFile) -> list[float]:
    shares: list[float] = saved.about.get("importance") or saved.model.importance().tolist()
    return shares


def example_row(training: Training) -> dict[str, Label | None]:
    """A typical row made from averages, since a predict key may read it.

    A value that could give single rows away is None.
    """
    encoding, step = training.encoding, training.rows.size // _EXAMPLE_ROWS + 1
    disclosure = Disclosure.limited(encoding, training.rows.size)
    rows = training.rows.take(np.arange(0, training.rows.size, step))
    distinct = np.unique(row_hashes(rows), return_index=True)[1]
    example: dict[str, Label | None] = {f.name: "Your text here" for f in encoding.inputs}
    for column, feature in enumerate(f for f in encoding.inputs if f.is_numeric):
        values = rows.numbers[distinct, column]
        values = values[~np.isnan(values)]
        is_shown = disclosure.shows_summary_of(len(values))
        example[feature.name] = _rough_mean(encoding, column, values) if is_shown else None
    for column, feature in enumerate(encoding.category_features):
        is_listed = feature.name in disclosure.short_lists
        counts = np.bincount(rows.categories[:, column] + 1, minlength=2)[1:]
        example[feature.name] = encoding.levels[column][int(counts.argmax())] if is_listed else None
    return example


def _rough_mean(encoding: Encoding, column: int, values: np.ndarray) -> Label | None:
    mean = float(np.sum(values / len(values)))
    if encoding.number_features[column].type == "date":
        return encoding.shown_number(column, mean // 86_400 * 86_400)
    rough = float(f"{np.clip(mean, -1e308, 1e308):.3g}")
    return round(rough) if abs(rough) < 2**53 and np.all(values % 1 == 0) else rough
