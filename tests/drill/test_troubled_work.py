"""Faults of single jobs and requests. One cluster on each database meets them all."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
import sqlalchemy as sa

from app.registry.blobs import Blob
from app.registry.records import ChunkRecord
from app.registry.refs import resolve
from tests.app.fruit import QUESTION, problem, train_fruit
from tests.conftest import DATABASES, new_database
from tests.drill.audit import audit, orphaned_chunks
from tests.drill.cluster import PATIENCE_SECONDS, Cluster, compute_children
from tests.drill.load import Load
from tests.drill.workload import ENDLESS, LARGE_FILE, SMALL_FILE, Workload
from tests.harness.service import eventually, is_running

JOB_MEMORY_BYTES = 600 << 20


@pytest.fixture(scope="module", params=DATABASES)
def cluster(request):
    # With one slot, the worker's one child is that of the running job.
    url = new_database(request, request.param)
    with Cluster(url, slots=1, job_memory_bytes=JOB_MEMORY_BYTES) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def workload(cluster):
    workload = Workload(cluster.api)
    with Load(cluster, workload) as load:
        yield workload
    audit(cluster, workload, load)


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def endless(api, workload):
    return lambda **body: api.job("knn", wait=0, **{"dataset": workload.noise, **ENDLESS, **body})


def check_failure(cluster, job, code):
    job = cluster.job(job, wait=PATIENCE_SECONDS)
    assert (job["status"], job["error"]["code"]) == ("failed", code)
    problem(cluster.api.get(f"/v1/models/{job['model']}@latest"), 404)


def test_a_job_passes_its_time_limit(cluster, endless):
    check_failure(cluster, endless(time_limit_seconds=1), "time_limit")


def test_a_job_passes_its_memory_limit(cluster, api, endless):
    header, rows = ",".join(f"x{n}" for n in range(100)), f"{'2,' * 100}a\n{'3,' * 100}b\n"
    dataset = api.upload(f"{header},y\n{rows * 200_000}")["id"]
    check_failure(cluster, endless(dataset=dataset), "memory_limit")
    api.ok("DELETE", f"/v1/datasets/{dataset}")


def test_a_job_crashes_every_time(cluster, endless):
    job, (worker,) = cluster.under_way(endless()), cluster.workers

    def deaths():
        return worker.output.count(f'died","job":"{job["id"]}"')

    for earlier in range(3):
        (child,) = eventually(lambda: compute_children(worker))
        child.kill()
        eventually(lambda earlier=earlier: deaths() > earlier)
    check_failure(cluster, job, "crashed")
    assert deaths() == 3


def test_cancelling_frees_the_processor_within_two_seconds(cluster, api, endless):
    job = cluster.under_way(endless())
    (child,) = compute_children(cluster.workers[0])
    assert api.ok("POST", f"/v1/jobs/{job['id']}/cancel")["status"] == "cancelled"
    eventually(lambda: not is_running(child), 2)
    train_fruit(api)
    assert cluster.job(job)["status"] == "cancelled"
    problem(api.get(f"/v1/models/{job['model']}@latest"), 404)


def test_fifty_jobs_at_once_for_one_name(api, workload):
    with ThreadPoolExecutor(50) as pool:
        jobs = pool.map(lambda _: train_fruit(api, model="crowded"), range(50))
        assert sorted(job["version"] for job in jobs) == list(range(1, 51))


def test_a_dataset_is_deleted_while_a_job_uses_it(cluster, api, endless):
    dataset = api.upload(SMALL_FILE)["id"]
    job = endless(dataset=dataset)
    refusal = problem(api.delete(f"/v1/datasets/{dataset}"), 409, "dataset_in_use")
    assert job["id"] in refusal["detail"]
    api.ok("POST", f"/v1/jobs/{job['id']}/cancel")
    api.ok("DELETE", f"/v1/datasets/{dataset}")
    assert cluster.job(job)["status"] == "cancelled"


def test_a_job_races_with_the_deletion_of_its_dataset(cluster, api, workload):
    for _ in range(5):
        dataset = api.upload(SMALL_FILE)["id"]
        body = {"model": "raced", "dataset": dataset, "target": "y"}
        with ThreadPoolExecutor(1) as pool:
            deletion = pool.submit(api.delete, f"/v1/datasets/{dataset}")
            reply = api.post("/v1/naive-bayes/jobs?wait=600", json=body)
        if reply.status_code == 200:
            assert reply.json()["status"] == "succeeded"
        else:
            problem(reply, 422, "dataset_not_found")
            assert deletion.result().status_code == 204


def test_a_client_hangs_up_halfway_through_an_upload(cluster, workload):
    head = (
        "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer drill\r\n"
        f"Content-Length: {len(LARGE_FILE)}\r\n\r\n"
    )

    def large_scratch_files():
        with suppress(FileNotFoundError):
            return [f for f in cluster.temporary.glob("*/*") if f.stat().st_size > len(SMALL_FILE)]

    with socket.create_connection(("127.0.0.1", cluster.server.port)) as connection:
        connection.sendall(head.encode() + LARGE_FILE[: len(LARGE_FILE) // 2])
        (half,) = eventually(large_scratch_files)
    eventually(lambda: not half.exists())


def test_an_upload_that_is_refused_near_its_end_leaves_nothing(cluster, api, workload):
    problem(api.post("/v1/datasets", content=LARGE_FILE * 2 + b"1,2,3,4,5,6,7\n"), 422)
    eventually(lambda: not orphaned_chunks(cluster), PATIENCE_SECONDS)


@contextmanager
def one_bit_flipped(cluster, blob_id, position):
    whole = Blob(cluster.database, blob_id).get(position)
    middle = len(whole) // 2

    def store(data):
        with cluster.database.transaction() as session:
            chunk = sa.update(ChunkRecord).filter_by(blob_id=blob_id, position=position)
            session.execute(chunk.values(data=data))

    store(whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
    try:
        yield
    finally:
        store(whole)


def test_a_damaged_model_never_predicts(cluster, api, workload):
    model = train_fruit(api)["model"]
    with cluster.database.transaction() as session:
        blob_id = resolve(session, model).blob_id
    with one_bit_flipped(cluster, blob_id, 0):
        prediction = api.post(f"/v1/models/{model}/predict", json={"rows": [QUESTION]})
        for reply in (prediction, api.get(f"/v1/models/{model}/file")):
            problem(reply, 500, "stored_data_damaged")
    assert api.labels(model, QUESTION) == ["lemon"]


def test_a_damaged_dataset_is_neither_learnt_from_nor_downloaded_as_if_whole(
    cluster, api, workload
):
    with one_bit_flipped(cluster, workload.large, 1):
        job = api.job("kmeans", dataset=workload.large, features=["grams"])
        check_failure(cluster, job, "stored_data_damaged")
        with pytest.raises(httpx.RemoteProtocolError):
            workload.checksum(workload.large)
