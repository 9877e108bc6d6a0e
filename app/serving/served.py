"""A loaded model: typed rows in, answers out. Every interface predicts through it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.datasets.model_schema import ModelSchema
from app.registry.blob_files import open_file
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.refs import StoredVersion
from app.runtime import metrics
from app.serving.rows import RowReader
from app.settings import Settings
from models.core.contract import Json, Model, Predictions
from models.core.data.encoding import Encoding, Unseen
from models.core.data.labels import Label, label_text
from models.core.data.table import Categorical, Table
from models.core.messages import shown
from models.core.model_file import ModelFile, load_model
from models.core.problems import Notice

_MAX_WARNINGS = 100
_REPLY_MICROSECONDS_PER_ROW = 0.3
_TOKENIZED_CHARACTERS_PER_MICROSECOND = 10


class Answers(NamedTuple):
    predictions: Predictions
    explanations: list[Json] | None
    unseen: list[Unseen]

    @property
    def unseen_count(self) -> int:
        return sum(len(unseen.rows) for unseen in self.unseen)


def load_stored(database: Database, stored: StoredVersion) -> ModelFile:
    return load_model(open_file(Blob(database, stored.blob_id), stored.size_bytes))


def schema_of(saved: ModelFile) -> ModelSchema:
    return expected_by(
        saved.model.encoding, saved.model.classes, saved.about["target"], saved.about["columns"]
    )


def expected_by(
    encoding: Encoding, classes: Sequence[Label], target: str | None, columns: Sequence[str]
) -> ModelSchema:
    names = (feature.name for feature in encoding.category_features)
    categories = dict(zip(names, encoding.levels, strict=True))
    return ModelSchema(encoding.features, target, columns, categories, classes)


def _fewer_past(usual_width: int, width: int, rows: int) -> int:
    return max(1, rows * usual_width // max(width, usual_width))


class ServedModel:
    def __init__(self, stored: StoredVersion, saved: ModelFile, settings: Settings) -> None:
        self.stored = stored
        self.saved = saved
        self.labels = stored.name, str(stored.version)
        self.model = saved.model
        self.is_classifier = saved.algorithm.task == "classification"
        features = self.model.encoding.features
        # A reply grows with the classes, and an explanation with the features.
        max_rows = _fewer_past(100, len(self.model.classes), settings.max_predict_rows)
        self.max_explained_rows = _fewer_past(30, len(features), settings.max_explained_rows)
        self.reader = RowReader(features, saved.about["ignored"], max_rows)
        self.class_keys = [label_text(label) for label in self.model.classes]
        self._microseconds_per_row = (
            self.model.microseconds_per_row
            + _REPLY_MICROSECONDS_PER_ROW * (1 + len(self.class_keys))
        )

    def microseconds_for(self, table: Table) -> float:
        cost = len(table.numbers) * self._microseconds_per_row
        for texts in table.texts:
            cost += sum(map(len, filter(None, texts))) / _TOKENIZED_CHARACTERS_PER_MICROSECOND
        return cost

    def answer(
        self, table: Table, explain: bool = False, show_training_rows: bool = False
    ) -> Answers:
        rows, unseen = self.model.encoding.encode(table)
        for found in unseen:
            metrics.UNSEEN.labels(*self.labels).inc(len(found.rows))
        if explain:
            return Answers(*self.model.explain(rows, show_training_rows=show_training_rows), unseen)
        return Answers(self.model.predict(rows), None, unseen)

    def as_objects(self, answers: Answers) -> list[Json]:
        labels, scores = answers.predictions
        pairs = zip(labels.tolist(), scores.tolist())  # noqa: B905  (strict costs a keyword parse)
        if self.is_classifier:
            classes, keys = self.model.classes, self.class_keys
            objects = [
                {"label": classes[label], "probabilities": dict(zip(keys, row))}  # noqa: B905
                for label, row in pairs
            ]
        else:
            objects = [{"cluster": cluster, "distance": row[0]} for cluster, row in pairs]
        if answers.explanations:
            for prediction, explanation in zip(objects, answers.explanations, strict=True):
                prediction["explanation"] = explanation
        return objects


def prediction_columns(
    model: Model, predictions: Predictions
) -> dict[str, np.ndarray | Categorical]:
    labels, scores = predictions
    if not model.classes:
        return {"cluster": labels, "distance": scores[:, 0]}
    names = (f"probability_{label_text(label)}" for label in model.classes)
    return {
        "prediction": Categorical(labels, model.classes),
        **dict(zip(names, scores.T, strict=True)),
    }


def unseen_warnings(answers: Answers) -> list[Notice]:
    cells = sorted(
        (row, unseen.feature, shown(value))
        for unseen in answers.unseen
        for row, value in zip(unseen.rows[:_MAX_WARNINGS].tolist(), unseen.values, strict=False)
    )
    warnings = [
        Notice(
            code="unseen_category",
            message=f"rows[{row}], field {feature!r}: {value} was not seen in training, "
            "so it counts as missing.",
            loc=["rows", row, feature],
        )
        for row, feature, value in cells[:_MAX_WARNINGS]
    ]
    if (more := answers.unseen_count - len(warnings)) > 0:
        message = f"{more:,} more values were not seen in training."
        warnings.append(Notice(code="unseen_category", message=message))
    return warnings
