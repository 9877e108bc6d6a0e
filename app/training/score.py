"""Predicts every row of a dataset, part by part, into a new dataset."""

from functools import cached_property

import numpy as np
import orjson
from sqlalchemy.orm import Session

from app.datasets.ingest import warnings_for_model
from app.datasets.storage.scored import as_read_by_model, describe_scored, with_columns
from app.datasets.storage.table import StoredTable
from app.monitoring.hourly_counts import add_counts, current_hour
from app.registry.blobs import Blob
from app.registry.datasets import add_dataset
from app.registry.records import JobRecord, Json
from app.serving.card import profile_of
from app.serving.cell_warnings import OddCells, column_warning
from app.serving.outputs import ModelOutputs
from app.serving.served import schema_of
from app.training.work import Work
from models.core.model_file import ModelFile
from models.monitoring.counting import RowCounter
from models.monitoring.findings import drift_warnings

_MAX_WARNINGS = 100


class ScoringWork(Work):
    @cached_property
    def _saved(self) -> ModelFile:
        return self.load_version(self.job.version)[1]

    @cached_property
    def _inputs(self) -> StoredTable:
        return self.dataset.matched(schema_of(self._saved), with_target=False)

    @cached_property
    def _counter(self) -> RowCounter:
        return RowCounter(profile_of(self._saved), self._saved.model.encoding)

    @cached_property
    def _notes(self) -> Blob:
        """Each part's warnings and counts, since the parts may be scored on different machines."""
        return Blob.begin(self.database, writer=self.job.id, blob_id=f"{self.job.id}-notes")

    @property
    def piece_count(self) -> int:
        return len(self.dataset.description.part_rows)

    def piece(self, index: int) -> bytes:
        model, expected = self._saved.model, schema_of(self._saved)
        table, warnings = self._inputs.table(
            expected.features, range(index, index + 1), categories=expected.categories
        )
        rows, unseen, word_totals = model.encoding.encode_with_totals(table)
        predictions, counts = model.predict(rows), self._counter.profile.empty_counts()
        outliers = self._counter.add(counts, rows, predictions, unseen, word_totals)
        first_row = sum(self.dataset.description.part_rows[:index])
        odd_cells: list[OddCells] = [*unseen, *outliers]
        warnings += [column_warning(cells, first_row) for cells in odd_cells]
        self._notes.put(index, orjson.dumps([warnings[:_MAX_WARNINGS], counts.tolist()]))
        part = self.dataset.get_part(index)
        return with_columns(part, ModelOutputs(model.task, model.classes).as_columns(predictions))

    def join_pieces(self) -> None:
        parts = range(self.piece_count)
        inputs = self._inputs.description
        source = as_read_by_model(self.dataset.description, inputs)
        description = describe_scored(source, map(self.pieces.get, parts))
        warnings = warnings_for_model(inputs)
        counts = self._counter.profile.empty_counts()
        for index in parts:
            its_warnings, its_counts = orjson.loads(self._notes.get(index))
            warnings, counts = warnings + its_warnings, counts + np.array(its_counts)
        warnings = drift_warnings(self._counter.profile, counts) + warnings

        def store(session: Session, job: JobRecord) -> Json:
            assert job.version
            add_counts(session, job.model, job.version, current_hour(), counts)
            name = f"{job.model}-{job.version}-scored"
            add_dataset(session, job.id, name, description.model_dump(mode="json"))
            job.warnings = warnings[:_MAX_WARNINGS]
            return {"scored_dataset": job.id}

        self.publish(store)
