"""Scores a stored version on a dataset."""

from sqlalchemy.orm import Session

from app.datasets.storage.table import StoredTable
from app.registry.records import JobRecord, Json
from app.serving.served import schema_of
from app.training.examples import Examples, read_examples
from app.training.work import Work
from models.core.model_file import ModelFile
from models.evaluation.evaluate import evaluate
from models.tasks import task_named
from models.tasks.contract import Evaluated


def examples_for(saved: ModelFile, dataset: StoredTable) -> Examples:
    """The dataset's rows as that model reads them."""
    return read_examples(dataset, schema_of(saved), task_named(saved.model.task))


def evaluate_on(saved: ModelFile, dataset: StoredTable) -> Evaluated:
    examples = examples_for(saved, dataset)
    evaluation, warnings = evaluate(saved.model, examples.table, examples.target, seed=0)
    return evaluation, [*examples.warnings, *warnings]


class EvaluationWork(Work):
    def join_pieces(self) -> None:
        evaluation, warnings = evaluate_on(self.load_version(self.job.version)[1], self.dataset)
        evaluation["dataset"] = self.job.dataset

        def store(_: Session, job: JobRecord) -> Json:
            job.warnings = warnings
            return {"evaluation": evaluation}

        self.publish(store)
