"""What must hold after every fault."""

from collections import Counter

import sqlalchemy as sa

from app.registry.blob_files import open_file
from app.registry.blobs import Blob
from app.registry.jobs import UNFINISHED
from app.registry.records import (
    ChunkRecord,
    DatasetRecord,
    JobRecord,
    PredictionRecord,
    VersionRecord,
)
from models.core.model_file import load_model
from tests.drill.cluster import PATIENCE_SECONDS
from tests.drill.load import HUNG_UP
from tests.harness.service import eventually


def select(cluster, query):
    with cluster.database.transaction() as session:
        return session.scalars(query).all()


def orphaned_chunks(cluster):
    held = sa.select(DatasetRecord.id).union_all(sa.select(VersionRecord.blob_id))
    return select(cluster, sa.select(ChunkRecord.blob_id).where(ChunkRecord.blob_id.not_in(held)))


def audit(cluster, workload, load, excused=()):
    """`excused` are the error codes that the load's jobs may have failed with."""
    unfinished = sa.select(JobRecord.id).where(JobRecord.status.in_(UNFINISHED))
    eventually(lambda: not select(cluster, unfinished), 3 * PATIENCE_SECONDS)
    _check_jobs(cluster, workload, load, excused)
    _check_versions(cluster)
    _check_datasets(cluster, workload, load)
    _check_monitoring(cluster, workload, load)
    _check_nothing_is_left_behind(cluster)
    assert "\nTraceback" not in cluster.output


def _check_jobs(cluster, workload, load, excused):
    jobs = [cluster.job(job) for job in (*load.jobs, *load.large_jobs)]
    outcomes = Counter(job["error"]["code"] if job["error"] else job["status"] for job in jobs)
    print(f"Replies: {dict(load.replies)}\nJobs: {dict(outcomes)}")
    assert outcomes.keys() - {*excused} == {"succeeded"}
    for job in jobs[len(load.jobs) :]:
        if job["status"] == "succeeded":
            assert workload.result_of(job) in (workload.search_result, workload.scoring_result)


def _check_versions(cluster):
    successes = select(cluster, sa.select(JobRecord).filter_by(kind="training", status="succeeded"))
    versions = select(cluster, sa.select(VersionRecord))
    assert sorted((job.id, job.model, job.version) for job in successes) == sorted(
        (version.job_id, version.name, version.version) for version in versions
    )
    for version in versions:
        load_model(open_file(Blob(cluster.database, version.blob_id), version.size_bytes))


def _check_datasets(cluster, workload, load):
    datasets = select(cluster, sa.select(DatasetRecord.id))
    assert {*load.uploads} <= {*datasets}
    assert {workload.checksum(dataset) for dataset in datasets} <= workload.checksums


def _check_monitoring(cluster, workload, load):
    """Only a kill of the API may lose a row, and nothing may lose an acknowledged outcome."""
    counted = cluster.api.ok("GET", f"/v1/models/{workload.watched}/monitoring")["rows"]
    ids = sa.select(PredictionRecord.id).filter_by(name=workload.watched)
    kept, answered = {*select(cluster, ids)}, {*load.answered_ids}
    print(f"Of {len(answered)} rows, {len(answered & kept)} were kept and {counted} counted")
    with_outcome = select(cluster, ids.where(PredictionRecord.actual.is_not(None)))
    assert {*load.acknowledged_ids} <= {*with_outcome}
    if HUNG_UP not in load.tolerated:
        assert answered <= kept
        assert counted >= len(kept)


def _check_nothing_is_left_behind(cluster):
    eventually(lambda: not orphaned_chunks(cluster), PATIENCE_SECONDS)
    eventually(lambda: not cluster.workflows(), PATIENCE_SECONDS)
    assert not cluster.orphans()
    (scratch,) = cluster.temporary.glob("tellwhy-*")
    assert not [*scratch.iterdir()]
