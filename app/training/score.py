"""Predicts every row of a dataset, part by part, into a new dataset."""

from functools import cached_property

import orjson
from sqlalchemy.orm import Session

from app.datasets.ingest import warnings_for_model
from app.datasets.storage.scored import as_read_by_model, describe_scored, with_columns
from app.datasets.storage.table import StoredTable
from app.registry.blobs import Blob
from app.registry.datasets import add_dataset
from app.registry.records import JobRecord, Json
from app.serving.outputs import ModelOutputs
from app.serving.served import schema_of
from app.training.work import Work
from models.core.messages import shown
from models.core.model_file import ModelFile
from models.core.problems import Notice

_MAX_WARNINGS = 100


class ScoringWork(Work):
    @cached_property
    def _saved(self) -> ModelFile:
        return self.load_version(self.job.version)[1]

    @cached_property
    def _inputs(self) -> StoredTable:
        return self.dataset.matched(schema_of(self._saved), with_target=False)

    @cached_property
    def _warnings(self) -> Blob:
        """Each part's, since the parts may be scored on different machines."""
        return Blob.begin(self.database, writer=self.job.id, blob_id=f"{self.job.id}-warnings")

    @property
    def piece_count(self) -> int:
        return len(self.dataset.description.part_rows)

    def piece(self, index: int) -> bytes:
        model, expected = self._saved.model, schema_of(self._saved)
        table, warnings = self._inputs.table(
            expected.features, range(index, index + 1), categories=expected.categories
        )
        rows, unseen = model.encoding.encode(table)
        first_row = sum(self.dataset.description.part_rows[:index])
        for feature, places, values in unseen:
            row = first_row + int(places[0])
            message = (
                f"From rows[{row}] on, {len(places):,} values of {feature!r}, such as "
                f"{shown(values[0])}, were not seen in training and count as missing."
            )
            warnings.append(
                Notice(code="unseen_category", message=message, loc=["rows", row, feature])
            )
        self._warnings.put(index, orjson.dumps(warnings[:_MAX_WARNINGS]))
        part = Blob(self.database, self.job.dataset).get(index)
        return with_columns(part, ModelOutputs(model).as_columns(model.predict(rows)))

    def join_pieces(self) -> None:
        parts = range(self.piece_count)
        inputs = self._inputs.description
        source = as_read_by_model(self.dataset.description, inputs)
        description = describe_scored(source, map(self.pieces.get, parts))
        warnings = warnings_for_model(inputs)
        warnings += [each for index in parts for each in orjson.loads(self._warnings.get(index))]

        def store(session: Session, job: JobRecord) -> Json:
            name = f"{job.model}-{job.version}-scored"
            add_dataset(session, job.id, name, description.model_dump(mode="json"))
            job.warnings = warnings[:_MAX_WARNINGS]
            return {"scored_dataset": job.id}

        self.publish(store)
