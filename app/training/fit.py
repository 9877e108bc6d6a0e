"""A training job: run the experiment, store its model as a version, and perhaps promote it."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial

import numpy as np
from sqlalchemy.orm import Session

from app.datasets.in_child import open_table
from app.datasets.inference.model_rules import learn_reading
from app.datasets.model_schema import ModelSchema, target_as_feature
from app.datasets.storage.joined import join
from app.datasets.storage.table import StoredTable
from app.monitoring.kept import no_outcomes
from app.registry.blob_files import write_file
from app.registry.blobs import Blob
from app.registry.database import LEASE_SECONDS, Database
from app.registry.lookup import dataset_name
from app.registry.records import JobRecord, Json
from app.registry.versions import add_version
from app.serving.card import LearntOutcomes, ModelMetadata, card_of, example_row
from app.serving.served import schema_from
from app.training.examples import Examples, read_examples
from app.training.live.clusters import live_clusters
from app.training.live.promotion import TestRows, judge, promote
from app.training.specs import TrainingSpec
from app.training.split_keys import ever_changing, read_key, suspected_keys
from app.training.splitting import SplitCandidate
from app.training.work import Work
from models.core.contract import RowOrigins, Target, Training
from models.core.data.table import Feature, Table
from models.core.model_file import ModelFile, save_model
from models.core.problems import Notice
from models.core.splits import SplitKey
from models.evaluation.experiment import Experiment, ExperimentResult
from models.evaluation.insights.partial_dependence import partial_dependence
from models.evaluation.insights.telling_words import telling_words
from models.evaluation.shuffled import with_shuffled_score
from models.evaluation.spec import Plan
from models.evaluation.split_choice import choose_split_key
from models.evaluation.textbook import with_default_calibration
from models.evaluation.trial import Trial
from models.monitoring.profile import TrainingProfile
from models.monitoring.profiling import training_profile
from models.tasks import task_named


class TrainingWork(Work):
    def __init__(self, database: Database, job: JobRecord) -> None:
        super().__init__(database, job)
        self._spec = TrainingSpec.model_validate(job.order)
        self._task = task_named(self._spec.plan.task)
        self._warnings = list(self._spec.warnings)
        self._ignored = list(self._spec.ignored)
        self._columns = [column.name for column in self.dataset.description.columns]

    @cached_property
    def _learnt_outcomes(self) -> LearntOutcomes | None:
        if not self._spec.outcomes:
            return None
        evaluation = self._spec.plan.evaluation
        return self.outcomes.to_learn(holds_out=evaluation.outcomes, time_by=evaluation.time_by)

    @cached_property
    def dataset(self) -> StoredTable:
        """The job's, followed by any kept rows that it learns from."""
        assert self.job.dataset
        spec, stored = self._spec, open_table(self.database, self.job.dataset)
        if not (learnt := self._learnt_outcomes):
            return stored
        if not learnt.rows:
            message = "There are no outcomes left to learn from, so only the dataset is used."
            self._warnings.append(Notice(code="no_outcomes", message=message))
            return stored
        added = self.outcomes.table(str(spec.target), self.outcomes.learnt(learnt))
        columns = [column.name for column in stored.description.columns]
        schema = ModelSchema(spec.features, spec.target, columns, reading=spec.reading)
        parts: dict[int, bytes] = {}
        schema = target_as_feature(schema, self._task.target_type)
        return join(stored, [added], schema, parts.__setitem__, parts.__getitem__)

    @cached_property
    def _test_rows(self) -> TestRows | None:
        if self.job.test_dataset:
            return TestRows(open_table(self.database, self.job.test_dataset))
        if not self._spec.plan.evaluation.outcomes:
            return None
        wanted = ~self.outcomes.learnt(self._learnt_outcomes)
        if not wanted.any():
            raise no_outcomes(self.job.model, ["evaluation", "outcomes"])
        return TestRows(self.outcomes.table(str(self._spec.target), wanted), wanted)

    @cached_property
    def _examples(self) -> Examples:
        spec = self._spec
        schema = ModelSchema(spec.features, spec.target, self._columns, reading=spec.reading)
        examples = read_examples(self.dataset, schema, self._task)
        self._warnings += examples.warnings
        return examples

    @cached_property
    def _schema(self) -> ModelSchema:
        """The new model's."""
        training, spec = self._training, self._spec
        schema = schema_from(
            training.encoding, training.classes, spec.target, self._columns, spec.reading
        )
        read = self.dataset.matched(schema, with_target=True)
        return schema._replace(reading=learn_reading(read.description, schema, read.first_cells))

    def _test(self, rows: TestRows) -> tuple[Table, Target]:
        examples = read_examples(rows.table, self._schema, self._task)
        self._warnings += examples.warnings
        return examples.table, examples.target

    @cached_property
    def _training(self) -> Training:
        spec, table, target = self._spec, self._examples.table, self._examples.target
        training = Training.of(table, target, self._given_split_key())
        self._task.check_training(training, str(spec.target), spec.plan)
        if target is None:
            return replace(training, live_clusters=live_clusters(self, table))
        suspects = suspected_keys(self.dataset, spec.split_candidates, self._examples)
        if not (key := choose_split_key(training, suspects, spec.plan.seed)):
            return training
        # A new group's id tells a model nothing.
        others = table.without_category(key.column)
        if spec.keeps_features or not 0 < len(others.features) < len(table.features):
            return replace(training, split_key=key)
        self._ignored.append(key.column)
        return Training.of(others, target, key)

    @cached_property
    def _plan(self) -> Plan:
        plan, warnings = with_default_calibration(self._spec.plan, self._training.rows.size)
        self._warnings += warnings
        return plan

    @cached_property
    def _experiment(self) -> Experiment:
        test = self._test(self._test_rows) if self._test_rows else None
        return Experiment(self._plan, replace(self._training, origins=self._origins), test)

    def _origins(self) -> RowOrigins:
        description, types = self.dataset.description, (self._spec.recipe or {}).get("types", {})
        rows = np.arange(description.row_count)[self._examples.kept]
        for column in description.columns:
            if types.get(column.name, column.type) == "id":
                ids = self.dataset.table([Feature(column.name, "text")])[0].take(rows).texts[0]
                return RowOrigins(rows, ids)
        return RowOrigins(rows, None)

    def _given_split_key(self) -> SplitKey | None:
        if (name := self._spec.plan.evaluation.group_by) is not None:
            given = SplitCandidate("group_by", Feature(name, "category"))
        elif self._spec.time is not None:
            given = SplitCandidate("time_by", self._spec.time)
        else:
            return None
        return read_key(self.dataset, given, self._examples.kept)

    @property
    def piece_count(self) -> int:
        return self._experiment.trial_count

    def piece(self, index: int) -> bytes:
        return self._experiment.run_trial(index).to_bytes()

    def join_pieces(self) -> None:
        trials = [Trial.from_bytes(self.pieces.get(i)) for i in range(self.piece_count)]
        self._publish_version(self._experiment.conclude(trials, self.report))

    def do_whole(self) -> None:
        self._publish_version(self._experiment.run(self.report))

    def finish(self) -> None:
        if self.job.version != 1:
            # `latest`, and perhaps `live`, have moved: all replicas know once the job succeeds.
            time.sleep(LEASE_SECONDS)
        super().finish()

    def _profile(self, result: ExperimentResult) -> TrainingProfile:
        key = self._training.split_key
        changing = ever_changing(self.dataset.description, self._examples.table, key)
        return training_profile(
            result.model, self._training, result.importance, result.held_out, changing
        )

    def _publish_version(self, result: ExperimentResult) -> None:
        if self._spec.split_candidates:
            result = with_shuffled_score(result, self._plan, self._training)
        with self.database.transaction() as session:
            file_name = dataset_name(session, self.job.dataset)
        about = ModelMetadata(
            target=self._spec.target,
            dataset=self.job.dataset,
            dataset_name=file_name,
            row_count=self._training.rows.size,
            evaluation=result.evaluation,
            leaderboard=result.leaderboard,
            warnings=self._warnings + result.warnings,
            columns=self._columns,
            ignored=self._ignored,
            created_at=datetime.now(UTC).isoformat(timespec="seconds"),
            metric=result.metric.name,
            reading=self._schema.reading,
            recipe=self._spec.recipe,
            outcomes=self._learnt_outcomes,
            importance=result.importance,
            partial_dependence=partial_dependence(result.model, self._training, result.importance),
            telling_words=telling_words(result.model, self._training, result.importance),
            profile=self._profile(result),
            example=example_row(self._training),
        )
        saved = ModelFile(result.algorithm, result.model, about.model_dump(mode="json"))
        card, blob = card_of(saved), Blob.begin(self.database, writer=self.job.id)
        size_bytes = write_file(blob, partial(save_model, saved))
        verdict = judge(self, self._spec, saved, self._test_rows)

        def store(session: Session, job: JobRecord) -> Json:
            record, is_first = add_version(
                session,
                job.model,
                blob_id=blob.id,
                size_bytes=size_bytes,
                card=card,
                profile=saved.about["profile"],
                job_id=job.id,
            )
            reason = None
            if not is_first:
                reason = promote(session, self._spec, job.model, record.version, verdict)
            job.version, job.promoted, job.warnings = record.version, not reason, about.warnings
            if reason:
                message = f"Version {record.version} is stored, but is not live. {reason}"
                job.warnings = [*about.warnings, Notice(code="not_promoted", message=message)]
            scores = {field: card[field] for field in ("evaluation", "leaderboard")}
            return scores | {"comparison": verdict.comparison}

        self.publish(store)
