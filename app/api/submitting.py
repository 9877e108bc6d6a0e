"""Queues the job that a request asks for, once even if it is retried, and waits for it."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import Depends, Header, Query, Response
from pydantic import BaseModel
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from app.api.http.context import CurrentContext, CurrentService, RequestContext
from app.api.schemas import JobRead
from app.datasets.in_child import store_joined, store_rows
from app.jobs.queue import Idempotency
from app.registry.datasets import add_dataset, build_on
from app.registry.jobs import UNFINISHED
from app.registry.lookup import by_id
from app.registry.records import DatasetRecord, JobKind, JobRecord, VersionRecord
from app.registry.refs import resolve
from app.training.live.retraining import added_rows_schema, base_dataset, retraining_job
from app.training.planning import model_job, named_dataset, training_job
from app.training.requests import (
    DatasetJobCreate,
    EvaluationCreate,
    RetrainingCreate,
    TrainingCreate,
)
from models.evaluation.spec import Candidate

JOB_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The job has finished."},
    202: {"description": "The job is queued or running.", "model": JobRead},
}

Wait = Annotated[
    float | None,
    Query(
        ge=0,
        le=3600,
        description="Seconds to wait for the job to finish.",
        openapi_examples={"example": {"value": 30}},
    ),
]


def job_read(context: RequestContext, job: JobRecord) -> JobRead:
    fields = {name: getattr(job, name, None) for name in JobRead.model_fields}
    if job.status == "succeeded":
        version = context.link(f"/v1/models/{job.model}@{job.version}")
        fields |= {"report_url": f"{version}/report", "docs_url": f"{version}/docs"}
    return JobRead.model_validate(fields | (job.result or {}))


async def wait_for_job(context: RequestContext, job_id: str, wait: Wait) -> JobRead:
    """The job, once it has finished or `wait` seconds have passed."""

    def read(job_id: str) -> JobRecord:
        with context.service.database.transaction() as session:
            return by_id(session, JobRecord, job_id)

    deadline = time.monotonic() + (wait or 0)
    job = await run_in_threadpool(read, job_id)
    while job.status in UNFINISHED and (seconds := deadline - time.monotonic()) > 0:
        try:
            await context.while_connected(context.service.job_watcher.wait(job.id, seconds))
        except ClientDisconnect:
            break  # The job goes on, so the request is not logged as one that failed.
        job = await run_in_threadpool(read, job.id)
    return job_read(context, job)


@dataclass
class Submission:
    """A FastAPI dependency that queues a request's job and builds the reply."""

    service: CurrentService
    context: CurrentContext
    response: Response
    wait: Wait = None
    idempotency_key: Annotated[
        str | None, Header(description="A retry with the same key gets the same job.")
    ] = None

    async def train(self, body: TrainingCreate, candidates: list[Candidate]) -> JobRead:
        if body.dataset is not None:
            dataset = partial(named_dataset, dataset_id=body.dataset, loc=["dataset"])
            return await self._submit(body, lambda s: training_job(s, body, candidates, dataset(s)))
        store = partial(store_rows, self._as_json(body.rows), self.service.settings.limits)
        async with self.service.storing() as blob:
            description = await self.context.in_child("store", partial(store, blob))

            def plan(session: Session) -> JobRecord:
                dataset = add_dataset(session, blob.id, f"rows for {body.model}", description)
                return training_job(session, body, candidates, dataset)

            job_id = await run_in_threadpool(self._add, body, plan)
        return await self._reply(job_id)

    async def retrain(self, name: str, body: RetrainingCreate) -> JobRead:
        """Added rows are stored at once, as a dataset that is built on the earlier one."""

        def plan(session: Session) -> JobRecord:
            live = resolve(session, name)
            return retraining_job(session, live, body, base_dataset(session, live, body))

        def find_sources() -> tuple[VersionRecord, DatasetRecord, str | None]:
            with self.service.database.transaction() as session:
                live = resolve(session, name)
                added = None
                if body.append is not None:
                    added = named_dataset(session, body.append, ["append"]).id
                return live, base_dataset(session, live, body), added

        if body.append is None and body.rows is None:
            return await self._submit(body, plan)
        live, base, added = await run_in_threadpool(find_sources)
        rows, schema = (
            self._as_json(body.rows) if body.rows else None,
            added_rows_schema(live.card, base),
        )
        store = partial(store_joined, base.id, added, rows, schema, self.service.settings.limits)
        async with self.service.storing() as blob:
            description = await self.context.in_child("store", partial(store, blob))

            def plan_joined(session: Session) -> JobRecord:
                build_on(session, blob.id, named_dataset(session, base.id, ["dataset"]))
                dataset = add_dataset(session, blob.id, f"rows for {name}", description)
                return retraining_job(session, live, body, dataset)

            job_id = await run_in_threadpool(self._add, body, plan_joined)
        return await self._reply(job_id)

    def _as_json(self, rows: list[Any] | None) -> bytes:
        try:
            return orjson.dumps(rows)
        except orjson.JSONEncodeError:
            limits = self.service.settings.limits
            raise limits.exceeded("max_json_depth", "The nesting of a row") from None

    async def on_version(
        self, kind: JobKind, ref: str, body: DatasetJobCreate | EvaluationCreate
    ) -> JobRead:
        """Queue an evaluation or a scoring with the version that `ref` names."""
        return await self._submit(body, lambda session: model_job(session, kind, ref, body))

    async def _submit(self, body: BaseModel, plan: Callable[[Session], JobRecord]) -> JobRead:
        return await self._reply(await run_in_threadpool(self._add, body, plan))

    def _add(self, body: BaseModel, plan: Callable[[Session], JobRecord]) -> str:
        idempotency = None
        if self.idempotency_key:
            content = self.context.scope["path"], body.model_dump(mode="json")
            idempotency = Idempotency(_digest(self.idempotency_key), _digest(content))
        queue = self.service.queue
        with self.service.database.exclusive() as session:
            duplicate = queue.find_duplicate(session, idempotency)
            return (duplicate or queue.add(session, plan(session), idempotency)).id

    async def _reply(self, job_id: str) -> JobRead:
        job = await wait_for_job(self.context, job_id, self.wait)
        self.response.status_code = 202 if job.status in UNFINISHED else 200
        self.response.headers["Location"] = self.context.link(f"/v1/jobs/{job_id}")
        return job


def _digest(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


CurrentSubmission = Annotated[Submission, Depends()]
