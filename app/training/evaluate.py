"""Scores a stored version on a dataset, or on its model's outcomes."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from app.datasets.in_child import open_table
from app.datasets.storage.table import StoredTable
from app.errors import NotFound
from app.monitoring.kept import no_outcomes
from app.registry.records import JobRecord, Json
from app.serving.served import schema_of
from app.training.examples import Examples, read_examples
from app.training.work import Work
from models.core.model_file import ModelFile
from models.core.problems import Notice, Problem
from models.evaluation.evaluate import evaluate
from models.tasks import task_named
from models.tasks.contract import Evaluated


def examples_for(saved: ModelFile, dataset: StoredTable, parts: range | None = None) -> Examples:
    """The dataset's rows as that model reads them."""
    return read_examples(dataset, schema_of(saved), task_named(saved.model.task), parts)


def training_dataset(work: Work, saved: ModelFile) -> StoredTable | None:
    """The dataset that a version learnt from; None if it has been deleted, or was never here."""
    with suppress(NotFound):
        return open_table(work.database, saved.about["dataset"] or "")
    return None


def _evaluate_on(saved: ModelFile, test: StoredTable, learnt: Sequence[StoredTable]) -> Evaluated:
    """Warns if many of the tested rows are in one of `learnt`."""
    model, examples, training_rows = saved.model, examples_for(saved, test), None
    if learnt and examples.target is not None:
        training_rows = (
            model.encoding.encode(examples_for(saved, dataset, range(part, part + 1)).table)[0]
            for dataset in learnt
            for part in range(len(dataset.description.part_rows))
        )
    evaluation, warnings = evaluate(
        model, examples.table, examples.target, seed=0, training_rows=training_rows
    )
    return evaluation, [*examples.warnings, *warnings]


class EvaluationWork(Work):
    def join_pieces(self) -> None:
        saved = self.load_version(self.job.version)[1]
        if self.job.dataset:
            evaluation, warnings = _evaluate_on(saved, self.dataset, self._learnt_by(saved))
        else:
            evaluation, warnings = self._on_outcomes(saved)
        evaluation["dataset"] = self.job.dataset

        def store(_: Session, job: JobRecord) -> Json:
            job.warnings = warnings
            return {"evaluation": evaluation}

        self.publish(store)

    def _learnt_by(self, saved: ModelFile) -> list[StoredTable]:
        """Its dataset and the outcomes that it learnt from, as far as they are still stored."""
        tables = [dataset] if (dataset := training_dataset(self, saved)) else []
        record = saved.about.get("outcomes")
        if record and (is_learnt := self.outcomes.learnt(record)).any():
            tables.append(self.outcomes.table(saved.about["target"], is_learnt))
        return tables

    def _on_outcomes(self, saved: ModelFile) -> Evaluated:
        """Rows that the version learnt from would flatter it, so they are left out."""
        if not self.outcomes.count:
            raise no_outcomes(self.job.model, ["outcomes"])
        is_learnt = self.outcomes.learnt(saved.about.get("outcomes"))
        learnt = f"This version learnt from {is_learnt.sum():,} of the {len(is_learnt):,} kept rows"
        if is_learnt.all():
            raise Problem("no_outcomes", f"{learnt} that have outcomes. Wait for more outcomes.")
        table = self.outcomes.table(saved.about["target"], ~is_learnt)
        evaluation, warnings = _evaluate_on(saved, table, ())
        if is_learnt.any():
            message = f"{learnt} that have outcomes, so those are left out."
            warnings = [Notice(code="learnt_rows_left_out", message=message), *warnings]
        return evaluation, warnings
