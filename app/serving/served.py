"""A loaded model: typed rows in, answers out. Every interface predicts through it."""

import math
from collections.abc import Collection, Sequence
from threading import get_ident
from typing import NamedTuple

import orjson

from app.datasets.model_reading import ModelReading, reading_of
from app.datasets.model_schema import ModelSchema
from app.registry.blob_files import open_file
from app.registry.blobs import Blob
from app.registry.database import Database
from app.registry.refs import StoredVersion
from app.runtime import metrics
from app.serving.card import profile_of
from app.serving.cell_warnings import OddCells
from app.serving.outputs import ModelOutputs
from app.serving.rows import RowReader
from app.serving.traffic import Traffic
from app.settings import Settings
from models.core.contract import Json, Predictions
from models.core.data.encoding import Encoding
from models.core.data.labels import Label
from models.core.data.table import Table
from models.core.disclosure import FULL_DISCLOSURE, Disclosure
from models.core.model_file import ModelFile, load_model

_REPLY_MICROSECONDS_PER_ROW = 0.3
_TOKENIZED_CHARACTERS_PER_MICROSECOND = 10
_EXPLAINING_MICROSECONDS = 500
_EXPLAINED_BYTES_PER_MICROSECOND = 20


class Answers(NamedTuple):
    predictions: Predictions
    explanations: list[Json] | None
    odd_cells: list[OddCells]


def load_stored(database: Database, stored: StoredVersion) -> ModelFile:
    return load_model(open_file(Blob(database, stored.blob_id), stored.size_bytes))


def schema_of(saved: ModelFile) -> ModelSchema:
    """What a table must hold for this model to answer for it."""
    model, about = saved.model, saved.about
    reading = reading_of(about.get("reading"), about["columns"])
    return schema_from(model.encoding, model.classes, about["target"], about["columns"], reading)


def schema_from(
    encoding: Encoding,
    classes: Sequence[Label],
    target: str | None,
    columns: Sequence[str],
    reading: ModelReading | None,
) -> ModelSchema:
    names = (feature.name for feature in encoding.category_features)
    categories = dict(zip(names, encoding.levels, strict=True))
    return ModelSchema(encoding.inputs, target, columns, categories, classes, reading)


def _row_limit(usual_width: int, width: int, rows: int) -> int:
    """`rows`, lowered in proportion where rows are wider than usual."""
    return max(1, rows * usual_width // max(width, usual_width))


class ServedModel:
    def __init__(self, stored: StoredVersion, saved: ModelFile, settings: Settings) -> None:
        self.stored = stored
        self.saved = saved
        self.metric_labels = stored.name, str(stored.version)
        self.model = saved.model
        self.outputs = ModelOutputs(saved.model.task, saved.model.classes)
        self.traffic = Traffic(profile_of(saved), saved.model.encoding)
        self.limited_disclosure = Disclosure.limited(saved.model.encoding, saved.about["row_count"])
        features = self.model.encoding.inputs
        # A reply grows with the classes, and an explanation with the features.
        max_rows = _row_limit(100, len(self.model.classes), settings.max_predict_rows)
        self.max_explained_rows = _row_limit(30, len(features), settings.max_explained_rows)
        self.reader = RowReader(
            features, saved.about["ignored"], max_rows, schema_of(saved).reading
        )
        writing = _REPLY_MICROSECONDS_PER_ROW * self.outputs.value_count
        self._microseconds_per_row = self.model.microseconds_per_row + writing
        self.is_mostly_writing = writing > self.model.microseconds_per_row
        self._explained_bytes_per_row = 0
        start = {"model": stored.name, "version": stored.version, "predictions": []}
        self.reply_start = orjson.dumps(start).removesuffix(b"]}")

    def accept_keys(self, keys: Collection[str]) -> None:
        """Lets rows hold these keys, beside its own, and ignores them."""
        reader, ignored = self.reader, {*self.saved.about["ignored"], *keys}
        if reader.known_columns != ignored | {feature.name for feature in reader.features}:
            self.reader = RowReader(reader.features, ignored, reader.max_rows, reader.reading)

    def note_explained(self, bytes_per_row: int) -> None:
        """Learn from a reply how large this model's explanations can be."""
        self._explained_bytes_per_row = max(self._explained_bytes_per_row, bytes_per_row)

    def microseconds_for(self, table: Table, explain: bool) -> float:
        """A rough upper estimate. It is infinite for explanations, until one has been seen."""
        cost = len(table.numbers) * self._microseconds_per_row
        if explain:
            writing = self._explained_bytes_per_row / _EXPLAINED_BYTES_PER_MICROSECOND or math.inf
            cost += len(table) * max(writing, _EXPLAINING_MICROSECONDS)
        for texts in table.texts:
            cost += sum(map(len, filter(None, texts))) / _TOKENIZED_CHARACTERS_PER_MICROSECOND
        return cost

    def answer(
        self, table: Table, explain: bool = False, show_training_rows: bool = False
    ) -> Answers:
        rows, unseen, word_totals = self.model.encoding.encode_with_totals(table)
        for found in unseen:
            metrics.UNSEEN.labels(*self.metric_labels).inc(len(found.rows))
        if explain:
            disclosure = FULL_DISCLOSURE if show_training_rows else self.limited_disclosure
            predictions, explanations = self.model.explain(rows, disclosure)
        else:
            predictions, explanations = self.model.predict(rows), None
        counts = self.traffic.by_thread[get_ident()]
        outliers = self.traffic.counter.add(counts, rows, predictions, unseen, word_totals)
        return Answers(predictions, explanations, [*unseen, *outliers])

    def as_objects(self, answers: Answers) -> list[Json]:
        objects = self.outputs.as_objects(answers.predictions)
        if answers.explanations:
            for prediction, explanation in zip(objects, answers.explanations, strict=True):
                prediction["explanation"] = explanation
        return objects
